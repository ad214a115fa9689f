"""Settling which command measures the project, and which number in its output counts."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from autoimprove.dialog import NeedsAnswer, Question
from autoimprove.errors import NotReady, UsageError
from autoimprove.execute.completed import Completed
from autoimprove.spec.extract import ScoreError, extract
from autoimprove.wizard.evals.commands import picked_number, working
from autoimprove.wizard.evals.guided import eval_init
from autoimprove.wizard.evals.harness import DoesNotWork
from autoimprove.wizard.evals.kinds import GRADED
from autoimprove.wizard.evals.setup import EvalSetup, keep_for_init
from autoimprove.wizard.evals.timing import names_function, suggest_functions, time_function
from autoimprove.wizard.guide import Guide, ScratchCheckout
from autoimprove.wizard.init import placeholder
from autoimprove.wizard.init.draft import Draft, draft_spec, draft_text
from autoimprove.wizard.init.numbers import Number, find_numbers
from autoimprove.wizard.init.pick_score import likeliest_of, pick_goal
from autoimprove.wizard.init.stacks.python import python_command
from autoimprove.wizard.init.survey import Survey
from autoimprove.wizard.init.tools import direct_report

NEW = "new"
# Unlike make, these compile everything again each time, which every sample would wait for.
_COMPILING = re.compile(
    r"(time +)?((?:g?cc|[cg]\+\+|clang(?:\+\+)?|rustc|javac|gfortran) [^&|;'\"`$()]*?) *&& *(?P<then>[^ ].*)"
)
_BY_HAND = "Name one with typical arguments, as in --answer eval-system=\"module:name('some text')\"."
_TIMED_TESTS = (
    "The score is the time that the tests take, start-up included, so small gains will not show. "
    "A benchmark of the code that you care about would serve better as `run`."
)


@dataclass(frozen=True)
class Measurer:
    guide: Guide
    kind: str
    survey: Survey

    def ask(self, draft: Draft) -> Draft:
        """The draft with its `run`, `score` and `goal`. A suggestion that fails gives way to the next."""
        dialog = self.guide.dialog
        dialog.say(
            "Next, the command that prints the number to improve. It may be tried once, in a throwaway copy.\n"
            f"  `time COMMAND` times any command, and `{NEW}` writes an eval for you."
        )
        suggestions = self._suggestions(draft)
        default, answer = next(suggestions, None), ""
        while True:
            text = "Which command or function?" if names_function(default or answer) else "Which command?"
            answer = dialog.ask(Question("run", text, default)).strip()
            try:
                return self._measured_by(answer, draft)
            except (DoesNotWork, UsageError) as error:
                # With nobody to ask, only a new suggestion can change the answer.
                if not dialog.interactive and answer != default:
                    raise
                dialog.warn(str(error) if dialog.interactive else error.message)
                if answer == default:
                    default = next(suggestions, None)
                if dialog.interactive or default not in (None, answer):
                    continue
                if names_function(answer):
                    return self._with_eval_to_come(draft, NotReady("No function could be timed.", _BY_HAND))
                raise

    def read_score(self, draft: Draft) -> Draft:
        """Unless the score is known, run the command and have the user pick it from the output."""
        spec, dialog = draft_spec(self.kind, draft), self.guide.dialog
        if draft.goal:
            return draft
        before = " && ".join(filter(None, (draft.setup, draft.build)))
        dialog.say(f"Running `{draft.run}`" + (f" after `{before}`..." if before else "..."))
        with self.guide.scratch_checkout(spec) as scratch:
            if draft.build:
                working(self.guide, scratch, draft.build)
            done = working(self.guide, scratch, draft.run or "")
            run, report = self._tools_report(scratch, draft.run or "", done)
        picked = picked_number(dialog, done, report, speed=self.kind == "perf")
        return replace(
            draft,
            run=run if picked is report else draft.run,
            score=picked.extractor,
            goal=pick_goal(dialog, picked, quality=self.kind in GRADED),
            caution=(picked.tool and picked.tool.caution) or draft.caution,
        )

    def _tools_report(
        self, scratch: ScratchCheckout, command: str, done: Completed
    ) -> tuple[str, Number | None]:
        """If the output is a known tool's, the command that reports on all its benchmarks, and its score."""
        likeliest = likeliest_of(find_numbers(done.stdout, done.stderr))
        tool = likeliest.tool if likeliest else None
        if not (tool and tool.wrapped and (report := tool.wrapped(command))):
            return command, None
        self.guide.dialog.say(f"That is {tool.name}. Running it once more, for a report in a fixed unit...")
        try:
            again = working(self.guide, scratch, report.run)
            reading = extract(report.score, again.stdout, again.stderr)
        except (DoesNotWork, ScoreError):
            return command, None
        # Of several reports, only the last would count.
        if reading.matches > 1:
            return command, None
        line = "the geometric mean of every benchmark's time"
        return report.run, Number(reading.value, "", line, report.score, tool)

    def _suggestions(self, draft: Draft) -> Iterator[str]:
        """Best first. Functions are looked for only once the project's own benchmark is out of the way."""
        if draft.run:
            yield draft.run
        if self.kind == "perf":
            with self._guide_so_far(draft) as guide:
                functions = suggest_functions(guide)
            yield from functions
            if draft.test or not functions:
                yield f"time {draft.test}" if draft.test else NEW
        elif self.kind in GRADED:
            yield NEW

    def _measured_by(self, answer: str, draft: Draft) -> Draft:
        if not answer:
            raise UsageError("The command is empty.", f"Give a command, or `{NEW}`.")
        if answer == NEW:
            return self._with_new_eval(draft)
        if names_function(answer):
            with self._guide_so_far(draft) as guide:
                made = time_function(guide, answer)
            keep_for_init(guide.project, "perf", made)
            return with_eval(draft, made)
        if compiling := self.kind == "perf" and _COMPILING.fullmatch(answer):
            answer, draft = (compiling[1] or "") + compiling["then"], replace(draft, build=compiling[2])
        if answer != draft.run or not draft.goal:
            run, score = direct_report(answer, self.survey) or (answer, None)
            draft = replace(
                draft, run=run, score=score, goal="lower" if score else None, guards=(), caution=None
            )
            if answer == f"time {draft.test}":
                # Go would answer from its cache of results.
                run = (draft.run or "").replace("go test ./", "go test -count=1 ./")
                draft = replace(draft, run=run, caution=_TIMED_TESTS)
        return self.read_score(draft)

    def _with_new_eval(self, draft: Draft) -> Draft:
        kind = self.kind if self.kind in ("perf", *GRADED) else None
        try:
            with self._guide_so_far(draft) as guide:
                return with_eval(draft, eval_init(guide, kind=kind))
        except NotReady as error:
            has_default = isinstance(error, NeedsAnswer) and error.question.default is not None
            if self.guide.dialog.interactive or has_default:
                raise
            return self._with_eval_to_come(draft, error)

    @contextmanager
    def _guide_so_far(self, draft: Draft) -> Iterator[Guide]:
        """eval-init reads the scope and the tests from improve.md, which must not exist half-finished."""
        unmeasured = replace(draft, run=None, score=None, goal="lower", guards=())
        with tempfile.TemporaryDirectory() as folder:
            so_far = Path(folder, "improve.md")
            so_far.write_text(draft_text(self.kind, "draft", unmeasured), encoding="utf-8")
            yield replace(self.guide, spec_path=so_far)

    def _with_eval_to_come(self, draft: Draft, why: NotReady) -> Draft:
        """Defaults cannot make an eval here. The rest is worth keeping, and readiness takes it from there."""
        self.guide.dialog.warn(f"No eval was written. {why.message}")
        if why.remedy:
            self.guide.dialog.say(f"  For `autoimprove eval-init`: {why.remedy}")
        script = self.guide.free_path("bench.py" if self.kind == "perf" else "eval.py")
        return replace(
            draft,
            run=f"{python_command(self.survey)} {script}",
            score="SCORE: {value}",
            guards=(),
            goal="higher" if self.kind in GRADED else "lower",
            caution=placeholder.caution(script),
        )


def with_eval(draft: Draft, made: EvalSetup) -> Draft:
    return replace(
        draft,
        run=made.run,
        score=made.score,
        goal=made.goal,
        guards=made.guards,
        holdout=made.holdout,
        artifacts=made.artifacts,
        holdout_files=made.holdout_files,
        test_files=(*draft.test_files, *made.files),
        link=tuple(dict.fromkeys((*draft.link, *made.link))),
    )
