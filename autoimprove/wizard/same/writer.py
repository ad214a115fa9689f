"""What the writers of a `same` script share. A new one is a module with a function like `Writer`."""

import json
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from autoimprove.execute.completed import Completed
from autoimprove.measure.same import NO_ANSWER
from autoimprove.spec.model import Spec
from autoimprove.system.resources import bundled
from autoimprove.wizard.guide import Guide, ScratchCheckout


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
        self.scratch.put(f"{self.folder}/{name}", self.files[name])

    def put_bundled(self, *paths: str) -> None:
        for path in paths:
            self.put(path.rpartition("/")[2], bundled(f"protocols/same/{path}").read_bytes())

    def put_settings(self, **settings: Any) -> None:
        self.put("settings.json", json.dumps(settings, indent=2) + "\n")

    def start_with(self, program: str, name: str) -> None:
        self.command = f"{program} {shlex.quote(f'{self.folder}/{name}')}"

    def unsteady_lines(self, seed: int, *options: str) -> tuple[Completed, set[int]]:
        """One run's output, and the lines that other runs with the same seed print differently."""
        # With the order of sets fixed, as the engine runs it.
        command = " ".join(["export PYTHONHASHSEED=0;", self.command, *options])
        first, *others = (self.scratch.run(command, seed=seed) for _ in range(3))
        lines, unsteady = first.stdout.split("\n"), set()
        for other in others:
            again = other.stdout.split("\n") + [""] * len(lines)
            unsteady |= {
                at for at, line in enumerate(lines) if line != again[at] and not line.endswith(NO_ANSWER)
            }
        return first, unsteady


# Fills in the script. Returns False if it finds nothing to go by.
Writer = Callable[[Script], bool]
