"""What the writers of a `same` script share. A new one is a module with a function like `Writer`."""

import json
import random
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, TypeVar

from autoimprove.execute.completed import Completed
from autoimprove.measure.same import NO_ANSWER
from autoimprove.readiness.waiting import if_slow
from autoimprove.spec.model import Spec
from autoimprove.system.resources import bundled
from autoimprove.wizard.bootstrap.suite import put
from autoimprove.wizard.guide import Guide, ScratchCheckout

T = TypeVar("T")
_LONGEST_RECORDING_S, _MOST_WORDS = 60, 400


@dataclass
class Script:
    """A `same` script in the making, in a throwaway checkout. `folder` is from the project folder."""

    guide: Guide
    spec: Spec
    scratch: ScratchCheckout
    scope: Sequence[str]
    folder: str
    command: str = ""
    # For the user: what it does, in a few words.
    summary: str = ""
    files: dict[str, bytes] = field(default_factory=dict)
    # The project's own files that it reads, which no candidate may change.
    protected: list[str] = field(default_factory=list)

    def put(self, name: str, content: str | bytes) -> None:
        self.files[name] = content.encode(errors="backslashreplace") if isinstance(content, str) else content
        put(self.scratch, f"{self.folder}/{name}", self.files[name])

    def put_bundled(self, *paths: str) -> None:
        for path in paths:
            self.put(path.rpartition("/")[2], bundled(f"protocols/same/{path}").read_bytes())

    def put_settings(self, **settings: Any) -> None:
        self.put("settings.json", json.dumps(settings, indent=2) + "\n")

    def start_with(self, program: str, name: str) -> None:
        self.command = f"{program} {shlex.quote(f'{self.folder}/{name}')}"

    def sources(self, endings: str | tuple[str, ...]) -> dict[str, bytes]:
        files = {path: self.scratch.path / path for path in self.scope if path.endswith(endings)}
        return {path: file.read_bytes() for path, file in files.items() if file.is_file()}

    def record(self, instrumented: dict[str, bytes], recorder: Path) -> list[str]:
        """Run the tests and the benchmark with these files in place. Returns the lines logged in `recorder`."""
        folder = self.scratch.path
        real = {path: (folder / path).read_bytes() for path in instrumented if (folder / path).exists()}
        for path, content in instrumented.items():
            put(self.scratch, path, content)
        check, checkout = self.spec.check, self.scratch.checkout
        if check.build:
            self.scratch.run(check.build)
        usual = checkout.config
        checkout.config = replace(usual, timeout_s=min(usual.timeout_s, _LONGEST_RECORDING_S))
        # Recording can upset a test, or be cut short. The calls are worth having all the same.
        for command in filter(None, (check.test, check.run)):
            with if_slow(self.guide.dialog, f"Recording the calls that `{command}` makes"):
                self.scratch.run(command)
        checkout.config = usual
        for path in instrumented:
            if path in real:
                put(self.scratch, path, real[path])
            else:
                (folder / path).unlink(missing_ok=True)
        log = recorder / "recorded.jsonl"
        # What follows the last newline is a line that was cut short.
        return log.read_text("utf-8").split("\n")[:-1] if log.exists() else []

    def unsteady_lines(self, seed: int, *options: str) -> tuple[Completed, set[int]]:
        """One run's output, and the lines that other runs with the same seed print differently."""
        # With the order of sets fixed, as the engine runs it.
        command = " ".join(["export PYTHONHASHSEED=0;", self.command, *options])
        first, *others = (self.scratch.run(command, seed=seed) for _ in range(3))
        lines, unsteady = first.stdout.splitlines(), set()
        for other in others:
            again = other.stdout.splitlines() + [""] * len(lines)
            unsteady |= {
                at for at, line in enumerate(lines) if line != again[at] and not line.endswith(NO_ANSWER)
            }
        return first, unsteady


class Writer(Protocol):
    def __call__(self, script: Script) -> bool:
        """Fill in the script. False if this writer finds nothing to go by."""


def shortest_words(words: Iterable[str]) -> list[str]:
    """Of the source's own strings, those to vary arguments with."""
    return sorted(set(words), key=lambda word: (len(word), word))[:_MOST_WORDS]


def spread(cases: Iterable[T], group: Callable[[T], str], most: int) -> list[T]:
    """At most so many, taken from each group in turn, so that a function called once is not crowded out."""
    groups: dict[str, list[T]] = defaultdict(list)
    for case in cases:
        groups[group(case)].append(case)
    rng = random.Random(0)
    ranked = [
        (rank, case)
        for members in groups.values()
        for rank, case in enumerate(rng.sample(members, len(members)))
    ]
    return [case for _, case in sorted(ranked, key=lambda pair: pair[0])[:most]]
