"""Ways to profile a command with no set-up. A new one is a class like `Profiler`, named in `profilers_for`."""

import json
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol
from urllib.parse import unquote

from autoimprove.execute import process
from autoimprove.measure import instructions
from autoimprove.measure.probes import with_node_probe, with_python_probe
from autoimprove.spec.languages import COMPILED, JAVASCRIPT


class Frame(NamedTuple):
    function: str
    file: str


_PYTHON_START = Frame("start-up", "<python>")
_NODE_WAITING = ("node:inspector", "node:internal/child_process")


class Cost(NamedTuple):
    """Time, or instructions, spent on one line itself and not in what it calls."""

    amount: float
    # From that line's function outwards. A profiler that sees no stacks gives that function alone.
    stack: tuple[Frame, ...]
    line: int
    starting_up: bool = False


class Profiler(Protocol):
    """It writes its findings in `folder`."""

    slowdown: float
    sees_stacks: bool

    def argv(self, command: str, folder: Path) -> list[str]: ...

    def costs(self, folder: Path) -> Iterator[Cost]: ...


class Interpreted:
    """Python and Node, and any of either that they start."""

    slowdown, sees_stacks = 2.0, True

    def argv(self, command: str, folder: Path) -> list[str]:
        return process.bash(with_node_probe(with_python_probe(command, "sampler", folder), "profile", folder))

    def costs(self, folder: Path) -> Iterator[Cost]:
        for log in folder.glob("python-samples-*"):
            with suppress(ValueError, LookupError):  # A killed process may leave half a row.
                yield from _python_costs(os.fsdecode(log.read_bytes()))
        for report in folder.glob("*.cpuprofile"):
            with suppress(ValueError, KeyError):
                yield from _v8_costs(json.loads(report.read_bytes()))


def _python_costs(log: str) -> Iterator[Cost]:
    """The rows are described in protocols/probes/sampler.py."""
    frames: list[Frame] = []
    for row in log.splitlines():
        kind, *fields = row.split("\t", 2 if row[0] == "f" else -1)
        if kind == "f":
            frames.append(Frame(*fields))
            continue
        seconds, line, *numbers = fields
        stack = [frames[int(each)] for each in numbers]
        own = tuple(frame for frame in stack if not frame.file.startswith("<frozen importlib"))
        importing = len(own) < len(stack) or stack == [_PYTHON_START]
        yield Cost(
            float(seconds), own or (_PYTHON_START,), int(line) if own[:1] == (stack[0],) else 0, importing
        )


def _v8_costs(profile: dict[str, Any]) -> Iterator[Cost]:
    tick_s = (profile["endTime"] - profile["startTime"]) / 1e6 / max(1, len(profile["samples"]))
    yield Cost(profile["startup"], (Frame("start-up", "<node>"),), 0, starting_up=True)
    nodes = {node["id"]: node for node in profile["nodes"]}
    waiting: list[tuple[int, tuple[Frame, ...], bool]] = [
        (each, (), False) for each in profile["nodes"][0].get("children", ())
    ]
    while waiting:
        number, callers, required = waiting.pop()
        node = nodes[number]
        called = node["callFrame"]
        frame = Frame(called["functionName"] or "(anonymous)", unquote(called["url"].removeprefix("file://")))
        is_loader = frame.file.startswith(("node:internal/modules", "node:internal/bootstrap"))
        # The main script runs inside the loader too, but not inside `require`.
        required |= is_loader and frame.function == "require"
        internal = frame.file.startswith("node:internal/")
        waiting += [
            (each, callers if internal else (frame, *callers), required) for each in node.get("children", ())
        ]
        if frame.function in ("(idle)", "(program)") or frame.file.startswith(_NODE_WAITING):
            continue
        for ticks in node.get("positionTicks") or [
            {"line": called["lineNumber"] + 1, "ticks": node["hitCount"]}
        ]:
            yield Cost(ticks["ticks"] * tick_s, (frame, *callers), ticks["line"], is_loader or required)


class Perf:
    slowdown, sees_stacks = 2.0, False

    def argv(self, command: str, folder: Path) -> list[str]:
        # The report is made at once, while the sandbox and the binaries are still there.
        data = shlex.quote(str(folder / "perf.data"))
        report = (
            f"perf report -i {data} --stdio -q -t '|' --full-source-path "
            "--percent-limit 0.3 -F overhead,sym,srcline"
        )
        script = f'perf record -q -N -e cpu-clock:u -F 2000 -o {data} -- "$@" && {report} > {data}.txt'
        return ["env", "DEBUGINFOD_URLS=", "bash", "-c", script, "perf", *process.bash(command)]

    def costs(self, folder: Path) -> Iterator[Cost]:
        text = (folder / "perf.data.txt").read_text(errors="replace")
        for share, function, place in re.findall(
            r"^\s*([\d.]+)%\s*\|\s*\[.\] (.*?)\s*\|\s*(.*?)\s*$", text, re.M
        ):
            file, _, line = place.rpartition(":")
            known = line.isdecimal() and file != "??"
            yield Cost(float(share), (Frame(function, file if known else ""),), int(line) if known else 0)


class Callgrind:
    slowdown, sees_stacks = float(instructions.SLOWDOWN), False

    def argv(self, command: str, folder: Path) -> list[str]:
        uncompressed = ("--compress-strings=no", "--compress-pos=no")
        return [*instructions.callgrind(folder), *uncompressed, *process.bash(command)]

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
                        float(fields[1]),
                        (Frame(names.get("fn", "").partition("'")[0], file),),
                        int(fields[0]),
                        loader,
                    )
                is_call = key == "calls"


def profilers_for(files: Sequence[str]) -> list[Profiler]:
    """In the order to try them, for a scope of these files."""
    interpreted = sum(path.endswith((".py", ".ts", *JAVASCRIPT)) for path in files)
    if sum(path.endswith(COMPILED) for path in files) <= interpreted:
        return [Interpreted()]
    native: list[Profiler] = [Perf()] if _perf_works() else []
    if shutil.which("valgrind"):
        native.append(Callgrind())
    return [*native, Interpreted()]


def _perf_works() -> bool:
    trial = ["perf", "stat", "-e", "cpu-clock:u", "true"]
    return bool(shutil.which("perf")) and not subprocess.run(trial, capture_output=True).returncode
