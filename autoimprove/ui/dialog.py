"""The dialog on a terminal, or on stderr with answers taken from flags."""

import shutil
import sys
import textwrap
from collections.abc import Mapping

import click

from autoimprove.dialog import YES_NO, Dialog, NeedsAnswer, Question
from autoimprove.errors import NotReady, UsageError
from autoimprove.system.secrets import redact
from autoimprove.text import printable, some
from autoimprove.ui.output import echo


class TerminalDialog(Dialog):
    def __init__(
        self,
        *,
        yes: bool = False,
        headless: bool = False,
        answers: Mapping[str, str] | None = None,
        to_stderr: bool = False,
    ) -> None:
        self.has_terminal = not headless and sys.stdin is not None and sys.stdin.isatty()
        self.interactive = self.has_terminal and not yes
        self._yes = yes
        self._answers = dict(answers or {})
        self._asked: set[str] = set()
        self._defaulted: set[str] = set()
        self._to_stderr = to_stderr
        self._since_last_question: list[str] = []

    def ask(self, question: Question) -> str:
        context, self._since_last_question = "\n".join(self._since_last_question), []
        self._asked.add(question.id)
        if question.id in self._answers:
            given = self._answers.pop(question.id) if self.interactive else self._answers[question.id]
            answer = _choose(question, given)
            if answer is None:
                raise UsageError(
                    f"--answer {question.id}={given} is not one of the choices.",
                    f"Choose from: {', '.join(question.choices)}.",
                )
        elif self._yes and question.default is not None:
            answer = question.default
            self._defaulted.add(question.id)
        elif self.has_terminal:
            return self._prompt(question)
        else:
            raise NeedsAnswer(question, context)
        self._show(f"{click.style('?', fg='cyan')} {_safe(question.text)} {_safe(answer)}")
        return answer

    def given(self, question_id: str) -> str | None:
        self._asked.add(question_id)
        return self._answers.get(question_id)

    def mention_unused_answers(self) -> None:
        """Under --yes, a mistyped id would otherwise give the default without a word."""
        unused = sorted(set(self._answers) - self._asked)
        if unused and self._defaulted:
            self.warn(
                f"No question took --answer {some(unused)}. "
                f"These took their defaults: {some(sorted(self._defaulted), 20)}."
            )

    def say(self, text: str) -> None:
        self._since_last_question.append(_safe(text))
        self._show(_safe(text))

    def warn(self, text: str) -> None:
        self._since_last_question.append(f"Warning: {_safe(text)}")
        self._show(f"{click.style('!', fg='yellow', bold=True)} {self._wrapped(text, 2)}")

    def step(self, name: str, ok: bool, detail: str = "") -> None:
        mark = click.style("✓", fg="green") if ok else click.style("✗", fg="red")
        self._show(f"{mark} {click.style(f'{name:<10}', bold=True)} {self._wrapped(detail, 13)}".rstrip())

    def _wrapped(self, text: str, indent: int) -> str:
        """On a terminal, broken between words and hung under its first line."""
        if not (sys.stderr if self._to_stderr else sys.stdout).isatty():
            return _safe(text)
        width = max(40, shutil.get_terminal_size().columns - indent - 1)
        wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
        lines = (piece for line in _safe(text).splitlines() for piece in wrapper.wrap(line))
        return ("\n" + " " * indent).join(lines)

    def _prompt(self, question: Question) -> str:
        while True:
            prompt = f"{click.style('?', fg='cyan')} {_safe(question.text)}{_safe(_hint(question))} "
            echo(prompt, err=self._to_stderr, newline=False)
            line = sys.stdin.readline()
            if not line:
                self._show("")
                raise NotReady("The input ended before the question was answered.", "Run it again to go on.")
            typed = line.strip()
            if not typed and question.default is not None:
                return question.default
            if typed and (answer := _choose(question, typed)) is not None:
                return answer
            self._show(f"  Please answer {' or '.join(question.choices) or 'with some text'}.")

    def _show(self, line: str) -> None:
        echo(line, err=self._to_stderr)


def _safe(text: str) -> str:
    return printable(redact(text))


def _hint(question: Question) -> str:
    if question.choices == YES_NO:
        return {"yes": " [Y/n]", "no": " [y/N]"}.get(question.default or "", " [y/n]")
    choices = f" ({'/'.join(question.choices)})" if 0 < len(question.choices) <= 5 else ""
    return choices + (f" [{question.default}]" if question.default else "")


def _choose(question: Question, typed: str) -> str | None:
    """The choice that was typed in full or by an unambiguous start."""
    if not question.choices:
        return typed
    typed = typed.lower()
    matches = [choice for choice in question.choices if choice.lower() == typed]
    matches = matches or [choice for choice in question.choices if choice.lower().startswith(typed)]
    return matches[0] if len(matches) == 1 else None
