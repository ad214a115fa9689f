"""What stands between an improve.md and a run."""

from dataclasses import dataclass

from autoimprove.dialog import Question
from autoimprove.errors import AutoimproveError, NotReady
from autoimprove.measure.sample import Failure
from autoimprove.system.secrets import redact
from autoimprove.text import strip_escapes


@dataclass(frozen=True)
class Problem:
    step: str
    text: str
    remedy: str
    # Stable, so that a caller can choose a fix.
    kind: str = ""
    # A few words, for the line with the cross.
    brief: str = ""
    # Whether a hand-written improve.md may run in spite of it. A draft may not.
    advice: bool = False
    # The question whose answer is missing.
    question: Question | None = None
    # The files, grants or phrases that it is about.
    items: tuple[str, ...] = ()
    failure: Failure | None = None
    cause: AutoimproveError | None = None

    @classmethod
    def raised(cls, step: str, error: AutoimproveError, brief: str = "") -> "Problem":
        return cls(step, error.message, error.remedy, brief=brief, cause=error)

    def as_error(self) -> AutoimproveError:
        return self.cause or NotReady(self.text, self.remedy)

    def as_json(self) -> dict[str, str]:
        return {"step": self.step, "text": redact(self.text), "remedy": redact(self.remedy)}


def how_it_failed(failure: Failure, where: str = "In a clean checkout") -> str:
    output = "".join(f"\n    {line}" for line in strip_escapes(failure.output).splitlines()[-20:])
    return f"{where}, {failure.reason.rstrip('.')}.{output}"
