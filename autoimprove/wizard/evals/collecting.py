"""Gets cases from a file, a person or a model, and has the person settle the right answers."""

import contextlib
import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from autoimprove.dialog import Question
from autoimprove.errors import NotReady
from autoimprove.system.files import write_atomically
from autoimprove.text import count
from autoimprove.wizard.evals.cases import (
    CONFIRMED,
    MODEL_LABELLED,
    Case,
    expected_value,
    shown,
    to_jsonl,
    without_repeats,
)
from autoimprove.wizard.evals.importing import import_cases
from autoimprove.wizard.evals.kinds import Kind
from autoimprove.wizard.evals.proposals import propose
from autoimprove.wizard.guide import Guide
from autoimprove.wizard.trial import DoesNotWork, until_it_works

FEWEST_WISE, MOST_BY_HAND = 20, 50
DONE, SKIP = "/done", "/skip"
_LIKELY_FILE = r"(^|/)(cases|golden|gold|eval|valid|queries|questions|qa|labell?ed)[\w-]*\.(csv|tsv|jsonl)$"
_BRING_A_FILE = "Pass --from FILE: CSV or JSONL, with the columns input and expected."

# What the system answers to a case, or None if it fails.
AskSystem = Callable[[Case], Any]


class Collection:
    """The cases so far. What a person types is saved at once, so that an interruption loses none of it."""

    def __init__(self, guide: Guide, kind: Kind) -> None:
        self.cases: list[Case] = []
        # The file that the cases came from.
        self.origin: Path | None = None
        self._guide, self._dialog, self._kind = guide, guide.dialog, kind
        self._typing = False
        # Unattended, `init` calls no agent unless an answer says so.
        self._may_ask_model = not guide.draft
        self._draft = guide.project.home / "workspaces" / guide.project.key / f"{kind.name}-cases.jsonl"

    def start(self, source: Path | None) -> None:
        if self._resume():
            return
        if source:
            self._import(source, str(source))
        else:
            until_it_works(self._dialog, lambda: self._start_from(self._ask_for_source()))

    def complete(self, ask_system: AskSystem) -> None:
        """Leave only cases that have a right answer."""
        if self._dialog.interactive:
            self._review(ask_system)
            if self._typing:
                self._type_more(ask_system)
        elif self._may_ask_model and (unlabelled := [case for case in self.cases if case.expected is None]):
            labels = {case.key: case for case in propose(self._guide, self._kind, unlabelled[:MOST_BY_HAND])}
            self.cases = [labels.get(c.key, c) if c.expected is None else c for c in self.cases]
        labelled = [case for case in self.cases if case.expected is not None]
        if not labelled:
            raise NotReady("No case has a right answer.", f"Give them in a terminal. Or: {_BRING_A_FILE}")
        if len(labelled) < len(self.cases):
            self._dialog.warn(
                f"Left out {count(len(self.cases) - len(labelled), 'case')} with no right answer."
            )
        self.cases = labelled

    def forget_draft(self) -> None:
        self._draft.unlink(missing_ok=True)

    def _resume(self) -> bool:
        if not self._dialog.interactive or not self._draft.is_file():
            return False
        origin, *rows = map(json.loads, self._draft.read_text(encoding="utf-8").split("\n")[:-1])
        if not self._dialog.confirm(
            "eval-resume", f"Go on with the {count(len(rows), 'case')} from last time?"
        ):
            return False
        self.cases = [Case(**row) for row in rows]
        self.origin, self._typing = Path(origin) if origin else None, not origin
        return True

    def _save(self) -> None:
        write_atomically(self._draft, json.dumps(str(self.origin or "")) + "\n" + to_jsonl(self.cases))

    def _ask_for_source(self) -> str:
        found = (path for path in self._guide.project.files() if re.search(_LIKELY_FILE, path))
        unattended = "model" if self._may_ask_model else None
        default = next(found, "type" if self._dialog.interactive else unattended)
        text = "Where are the cases? A CSV or JSONL file, `type` to enter them, or `model` to ask one."
        return self._dialog.ask(Question("eval-cases", text, default))

    def _start_from(self, answer: str) -> None:
        if answer == "type":
            if not self._dialog.interactive:
                raise NotReady("Typing cases needs a terminal, and no --yes.", _BRING_A_FILE)
            self._typing = True
        elif answer == "model":
            self.cases = propose(self._guide, self._kind)
            if not self.cases:
                raise DoesNotWork("There are no cases, and no model proposed any.", _BRING_A_FILE)
            self._save()
        else:
            self._import(self._guide.project.folder / Path(answer.strip("'\"")).expanduser(), answer)

    def _import(self, path: Path, name: str) -> None:
        cases = import_cases(self._dialog, self._kind.name, path, name)
        self.cases, self.origin = without_repeats(self._kind.name, cases), path.resolve()
        if len(self.cases) < len(cases):
            self._dialog.say(f"Merged {count(len(cases) - len(self.cases), 'row')} whose input came before.")

    def _review(self, ask_system: AskSystem) -> None:
        open_ones = [
            at for at, c in enumerate(self.cases) if c.expected is None or c.source == MODEL_LABELLED
        ]
        if open_ones:
            self._dialog.say(f"{count(len(open_ones), 'case')} to settle. {self._how_to_answer()}")
        for done, at in enumerate(open_ones, 1):
            self._dialog.say(f"{done}/{len(open_ones)}  {shown(self.cases[at].input)}")
            settled = self._complete(self.cases[at], ask_system)
            if settled is None:
                return
            self.cases[at] = settled
            self._save()

    def _type_more(self, ask_system: AskSystem) -> None:
        self._dialog.say(f"Aim at {FEWEST_WISE} to {MOST_BY_HAND} cases. {self._how_to_answer()}")
        while True:
            default = DONE if self.cases else None
            given: Any = self._dialog.ask(Question("eval-case", f"Input {len(self.cases) + 1}:", default))
            if given == DONE:
                return
            with contextlib.suppress(ValueError):
                given = json.loads(given) if given.startswith("{") else given
            if any(Case(given).key == case.key for case in self.cases):
                self._dialog.warn("That input is there already.")
            elif (settled := self._complete(Case(given), ask_system)) is None:
                return
            elif settled.expected is not None:
                self.cases.append(settled)
                self._save()

    def _how_to_answer(self) -> str:
        return f"For each, give {self._kind.expected}.\nEnter accepts, {SKIP} drops it, {DONE} ends."

    def _complete(self, case: Case, ask_system: AskSystem) -> Case | None:
        """The case with the person's answer, with none if they skip it, or None if they have had enough."""
        if (suggestion := case.expected) is not None:
            self._dialog.say(f"  A model suggests: {_as_typed(suggestion)}")
        elif (suggestion := expected_value(self._kind.name, ask_system(case))) is not None:
            self._dialog.say(f"  The system says: {_as_typed(suggestion)}")
            if self._kind.name == "rag":  # A whole ranking is seldom all relevant.
                suggestion = suggestion[:1]
        default = SKIP if suggestion is None else _as_typed(suggestion)
        answer = self._dialog.ask(Question("eval-answer", "Right answer:", default))
        if answer in (DONE, SKIP):
            return None if answer == DONE else Case(case.input)
        expected = suggestion if answer == default else expected_value(self._kind.name, answer)
        return Case(case.input, expected, CONFIRMED)


def _as_typed(value: Any) -> str:
    is_list = isinstance(value, Sequence) and not isinstance(value, str)
    return shown(", ".join(map(str, value)) if is_list else value, 400)
