"""The conversation with the user, whoever holds the other end: a terminal, flags or an agent."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from autoimprove.errors import NotReady

YES_NO = ("yes", "no")


@dataclass(frozen=True)
class Question:
    # Stable, since `--answer ID=VALUE` names it.
    id: str
    text: str
    # What `--yes` answers. With None, only a person can.
    default: str | None = None
    choices: tuple[str, ...] = ()


class NeedsAnswer(NotReady):
    """A question came up and nobody is there to answer it."""

    def __init__(self, question: Question, context: str = "") -> None:
        flag = f"--answer {question.id}={'|'.join(question.choices) or 'TEXT'}"
        accept = "" if question.default is None else f", or take the default ({question.default}) with --yes"
        super().__init__(
            f"This needs an answer: {question.text}", f"Run it in a terminal, or pass {flag}{accept}."
        )
        self.question = question
        # What the user was shown just before the question.
        self.context = context


class Reporter(ABC):
    """The half of the conversation that only tells."""

    @abstractmethod
    def say(self, text: str) -> None: ...

    @abstractmethod
    def warn(self, text: str) -> None: ...

    @abstractmethod
    def step(self, name: str, ok: bool, detail: str = "") -> None:
        """Show a tick or a cross."""


class Silent(Reporter):
    def say(self, text: str) -> None:
        pass

    def warn(self, text: str) -> None:
        pass

    def step(self, name: str, ok: bool, detail: str = "") -> None:
        pass


SILENT = Silent()


class Dialog(Reporter):
    # Whether a person can be asked again. When False, one question always gets the same answer.
    interactive: bool = False

    @abstractmethod
    def ask(self, question: Question) -> str:
        """Return the answer, one of `choices` if there are any. Raises NeedsAnswer."""

    def given(self, question_id: str) -> str | None:
        """The answer that was passed in advance, for a question that is otherwise not asked."""
        return None

    def confirm(self, question_id: str, text: str, default: bool = True) -> bool:
        return self.ask(Question(question_id, text, "yes" if default else "no", YES_NO)) == "yes"
