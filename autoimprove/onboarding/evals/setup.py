"""What eval-init hands back."""

from dataclasses import dataclass

from autoimprove.core.config import Goal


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

    def fields(self) -> dict[str, str | tuple[str, ...]]:
        """Those that are set, by their keys in improve.md."""
        fields: dict[str, str | tuple[str, ...] | None] = {
            "run": self.run,
            "score": self.score,
            "goal": self.goal,
            "guard": self.guards,
            "test-files": self.files,
            "link": self.link,
            "holdout": self.holdout,
            "holdout-files": self.holdout_files,
        }
        return {key: value for key, value in fields.items() if value}
