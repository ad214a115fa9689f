"""Ways to profile a command with no set-up. A new one is a class like `Profiler`, named in `profilers_for`."""

import json
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol
from urllib.parse import unquote

from autoimprove.measure import instructions
from autoimprove.measure.probes import python_probe, with_probe
from autoimprove.spec.languages import COMPILED, JAVASCRIPT
from autoimprove.system.checkout import Checkout
from autoimprove.system.in_place import InPlace
from autoimprove.system.resources import bundled


class Cost(NamedTuple):
    """Time, or instructions, spent on one line itself and not in what it calls."""

    amount: float
    function: str
    file: str
    line: int
    starting_up: bool = False


class Profiler(Protocol):
    """It writes its findings in `folder`."""

    @property
    def slowdown(self) -> float: ...

    def command(
        self, argv: list[str], folder: Path, checkout: Checkout | InPlace
    ) -> tuple[list[str], dict[str, str]]:
        """What to run, and the variables to add."""

    def costs(self, folder: Path) -> Iterator[Cost]: ...


@dataclass(frozen=True)
class Interpreted:
    """Python and Node, and any of either that they start."""

    python: str
    node: str
    slowdown: float = 2

    def command(
        self, argv: list[str], folder: Path, checkout: Checkout | InPlace
    ) -> tuple[list[str], dict[str, str]]:
        (folder / "profile.cjs").write_text(self.node, encoding="utf-8")
        options = f"{os.environ.get('NODE_OPTIONS', '')} --require {json.dumps(str(folder / 'profile.cjs'))}"
        return argv, with_probe(self.python, folder, checkout) | {"NODE_OPTIONS": options.strip()}

    def costs(self, folder: Path) -> Iterator[Cost]:
        log = folder / "python-samples"
        for row in os.fsdecode(log.read_bytes()).splitlines() if log.exists() else ():
            with suppress(ValueError):
                seconds, importing, line, function, file = row.split("\t", 4)
                yield Cost(float(seconds), function, file, int(line), importing == "1")
        for report in folder.glob("*.cpuprofile"):
            with suppress(ValueError, KeyError):
                yield from _v8_costs(json.loads(report.read_bytes()))


def _v8_costs(profile: dict[str, Any]) -> Iterator[Cost]:
    tick_s = (profile["endTime"] - profile["startTime"]) / 1e6 / max(1, len(profile["samples"]))
    yield Cost(profile["startup"], "start-up", "<node>", 0, starting_up=True)
    for node in profile["nodes"]:
        frame = node["callFrame"]
        file, function = unquote(frame["url"].removeprefix("file://")), frame["functionName"] or "(anonymous)"
        ticks = node.get("positionTicks") or [{"line": frame["lineNumber"] + 1, "ticks": node["hitCount"]}]
        loading = file.startswith(("node:internal/modules", "node:internal/bootstrap"))
        if function not in ("(idle)", "(program)") and not file.startswith(
            ("node:inspector", "node:internal/child_process")
        ):
            yield from (Cost(each["ticks"] * tick_s, function, file, each["line"], loading) for each in ticks)


class Perf:
    slowdown = 2.0

    def command(
        self, argv: list[str], folder: Path, checkout: Checkout | InPlace
    ) -> tuple[list[str], dict[str, str]]:
        # The report is made at once, while the sandbox and the binaries are still there.
        data = shlex.quote(str(folder / "perf.data"))
        report = (
            f"perf report -i {data} --stdio -q -t '|' --full-source-path "
            "--percent-limit 0.3 -F overhead,sym,srcline"
        )
        script = f'perf record -q -N -e cpu-clock:u -F 2000 -o {data} -- "$@" && {report} > {data}.txt'
        return ["bash", "-c", script, "perf", *argv], {"DEBUGINFOD_URLS": ""}

    def costs(self, folder: Path) -> Iterator[Cost]:
        text = (folder / "perf.data.txt").read_text(errors="replace")
        for share, function, place in re.findall(
            r"^\s*([\d.]+)%\s*\|\s*\[.\] (.*?)\s*\|\s*(.*?)\s*$", text, re.M
        ):
            file, _, line = place.rpartition(":")
            known = line.isdecimal() and file != "??"
            yield Cost(float(share), function, file if known else "", int(line) if known else 0)


class Callgrind:
    slowdown = float(instructions.SLOWDOWN)

    def command(
        self, argv: list[str], folder: Path, checkout: Checkout | InPlace
    ) -> tuple[list[str], dict[str, str]]:
        return [*instructions.callgrind(folder), "--compress-strings=no", "--compress-pos=no", *argv], {}

    def costs(self, folder: Path) -> Iterator[Cost]:
        for report in folder.glob("counts*"):
            names, is_call = {}, False
            for row in report.read_text(errors="replace").splitlines():
                key, _, value = row.partition("=")
                if key in ("fl", "fi", "fe", "fn", "ob"):
                    names["fn" if key == "fn" else "ob" if key == "ob" else "file"] = value
                # The row after `calls=` holds the cost of the whole call.
                elif row[:1].isdecimal() and not is_call and len(fields := row.split()) > 1:
                    file, loader = names.get("file", "").replace("???", ""), "/ld-" in names.get("ob", "")
                    yield Cost(
                        float(fields[1]), names.get("fn", "").partition("'")[0], file, int(fields[0]), loader
                    )
                is_call = key == "calls"


def profilers_for(files: Sequence[str]) -> list[Profiler]:
    """In the order to try them, for a scope of these files."""
    interpreted = sum(path.endswith((".py", ".ts", *JAVASCRIPT)) for path in files)
    found: list[Profiler] = []
    if (
        shutil.which("perf")
        and not subprocess.run(["perf", "stat", "-e", "cpu-clock:u", "true"], capture_output=True).returncode
    ):
        found.append(Perf())
    found += [Callgrind()] if shutil.which("valgrind") else []
    compiled = sum(path.endswith(COMPILED) for path in files)
    own = Interpreted(
        python_probe("sampler"), bundled("protocols/probes/profile.cjs").read_text(encoding="utf-8")
    )
    return [*found, own] if compiled > interpreted else [own]
