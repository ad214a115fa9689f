"""What eval-init hands back."""

from dataclasses import asdict, dataclass

import msgspec

from autoimprove.spec.goal import Goal
from autoimprove.system import confirmations
from autoimprove.system.project import Project


@dataclass(frozen=True)
class EvalSetup:
    """The fields of improve.md that say how to measure."""

    run: str
    score: str | None
    goal: Goal
    holdout: str | None = None
    holdout_files: tuple[str, ...] = ()
    guards: tuple[str, ...] = ()
    # The harness and its cases, which belong under test-files.
    files: tuple[str, ...] = ()
    # Git-ignored files that the code needs.
    link: tuple[str, ...] = ()
    # What training makes.
    artifacts: tuple[str, ...] = ()

    def fields(self) -> dict[str, str | tuple[str, ...]]:
        """Those that are set, by their keys in improve.md."""
        fields: dict[str, str | tuple[str, ...] | None] = {
            "run": self.run,
            "score": self.score,
            "goal": self.goal,
            "guard": self.guards,
            "test-files": self.files,
            "link": self.link,
            "artifacts": self.artifacts,
            "holdout": self.holdout,
            "holdout-files": self.holdout_files,
        }
        return {key: value for key, value in fields.items() if value}


def keep_for_init(project: Project, kind: str, setup: EvalSetup) -> None:
    """The files alone do not say which of them hold the holdout's answers."""
    confirmations.remember(project, "eval", {"kind": kind, "setup": asdict(setup)})


def kept_for_init(project: Project) -> tuple[str, EvalSetup] | None:
    """The type and the fields of the last eval that was made, while its files are there."""
    if not (kept := confirmations.recall(project, "eval")):
        return None
    setup = msgspec.convert(kept["setup"], EvalSetup)
    there = all((project.folder / path).exists() for path in setup.files)
    return (kept["kind"], setup) if there else None
