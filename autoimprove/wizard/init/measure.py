"""Settling which command measures the project, and which number in its output counts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from autoimprove.dialog import NeedsAnswer, Question
from autoimprove.errors import NotReady, UsageError
from autoimprove.wizard.evals.commands import picked_number
from autoimprove.wizard.evals.guided import eval_init
from autoimprove.wizard.evals.kinds import GRADED
from autoimprove.wizard.evals.setup import EvalSetup, keep_for_init
from autoimprove.wizard.evals.timing import names_function, suggest_functions, time_function
from autoimprove.wizard.guide import Guide, SetupBroken
from autoimprove.wizard.init.draft import Draft, draft_spec
from autoimprove.wizard.init.pick_score import SUITE, WALL_TIME, pick_goal
from autoimprove.wizard.init.proving import PATIENCE_S, require_a_place_to_try, without_measure
from autoimprove.wizard.init.survey import Survey
from autoimprove.wizard.trial import DoesNotWork, working

NEW = "new"
# Unlike make, these compile everything again each time, which every sample would wait for.
_COMPILING = re.compile(
    r"(time +)?((?:g?cc|[cg]\+\+|clang(?:\+\+)?|rustc|javac|gfortran) [^&|;'\"`$()]*?) *&& *(?P<then>[^ ].*)"
)
_KNOWN_TOOL = re.compile(
    r"\bgo test\b.* -bench|cargo bench|--benchmark-only|asv run|\bhyperfine |vitest bench"
)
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
        """The draft with its `run`, `score` and `goal`. A suggestion that fails gives way to the next.

        With nobody to ask and none left, the draft has a `fault`.
        """
        dialog = self.guide.dialog
        dialog.say(
            "Next, the command that prints the number to improve. It is tried in a throwaway copy.\n"
            f"  `time COMMAND` times any command, and `{NEW}` writes an eval for you."
        )
        suggestions = self._suggestions(draft)
        default, first_failure = next(suggestions, NEW), None
        while True:
            text = "Which command or function?" if names_function(default) else "Which command?"
            answer = dialog.ask(Question("run", text, default)).strip()
            try:
                return self._measured_by(answer, draft, found=answer == default)
            except SetupBroken as error:
                dialog.warn(str(error))
                return self._not_working(draft, answer, error)
            except UsageError as error:
                if not dialog.interactive:
                    raise
                dialog.warn(str(error))
            except DoesNotWork as error:
                dialog.warn(str(error))
                first_failure = first_failure or self._not_working(draft, answer, error)
                following = next(suggestions, None) if answer == default else None
                if not (following or dialog.interactive):
                    return first_failure
                default = following or (NEW if answer == default else default)

    def adopt(self, draft: Draft) -> Draft:
        """The same for a command that another tool's set-up has settled."""
        try:
            return self._read_score(draft)
        except (DoesNotWork, SetupBroken) as error:
            self.guide.dialog.warn(str(error))
            return self._not_working(draft, draft.run or NEW, error)

    def _read_score(self, draft: Draft, *, limit_s: float | None = None) -> Draft:
        """Unless the score is known, run the command and have the user pick it from the output."""
        guide = replace(self.guide, draft=draft_spec(self.kind, draft))
        dialog, run = guide.dialog, draft.run or ""
        if draft.goal:
            return draft
        require_a_place_to_try(self.guide)
        before = " && ".join(filter(None, (draft.setup, draft.build)))
        dialog.say(f"Running `{run}`" + (f" after `{before}`..." if before else "..."))
        done = working(guide, run, limit_s)
        picked = picked_number(dialog, done, run, self.survey.own_names(), speed=self.kind == "perf")
        return replace(
            draft,
            score=picked.extractor,
            goal=pick_goal(dialog, picked, quality=self.kind in GRADED),
            caution=(picked.tool and picked.tool.caution) or draft.caution,
        )

    def _suggestions(self, draft: Draft) -> Iterator[str]:
        """The project's own command, and then the one function that its source recommends."""
        if draft.run:
            yield draft.run
        if self.kind == "perf":
            yield from suggest_functions(self._guide_so_far(draft))[:1]

    def _measured_by(self, answer: str, draft: Draft, *, found: bool) -> Draft:
        if not answer:
            raise UsageError("The command is empty.", f"Give a command, or `{NEW}`.")
        if answer == NEW:
            return self._with_new_eval(draft)
        if names_function(answer):
            require_a_place_to_try(self.guide)
            made = time_function(self._guide_so_far(draft), answer)
            keep_for_init(self.guide.project, "perf", made)
            return with_eval(draft, made)
        if compiling := self.kind == "perf" and _COMPILING.fullmatch(answer):
            answer, draft = (compiling[1] or "") + compiling["then"], replace(draft, build=compiling[2])
        if answer != draft.run:
            draft = replace(draft, run=answer, score=None, goal=None, guards=(), caution=None)
        if timed := re.match(r"time +(?!-)(.+)", answer, re.DOTALL):
            # Go would answer from its cache of results.
            run = timed[1].replace("go test ./", "go test -count=1 ./")
            caution = _TIMED_TESTS if timed[1] == draft.test else None
            return replace(draft, run=run, score=WALL_TIME, goal="lower", caution=caution)
        # Go and Cargo compile within the command, and a graded eval is slow by nature.
        limited = found and self.kind in ("perf", "ml") and not answer.startswith(("go ", "cargo "))
        return self._read_score(draft, limit_s=PATIENCE_S if limited else None)

    def _with_new_eval(self, draft: Draft) -> Draft:
        kind = self.kind if self.kind in ("perf", *GRADED) else None
        try:
            return with_eval(draft, eval_init(self._guide_so_far(draft), kind=kind))
        except NotReady as error:
            has_default = isinstance(error, NeedsAnswer) and error.question.default is not None
            if self.guide.dialog.interactive or has_default:
                raise
            if not isinstance(error, NeedsAnswer):
                self.guide.dialog.warn(f"No eval was written. {error}")
            return self._not_working(draft, NEW, error)

    def _guide_so_far(self, draft: Draft) -> Guide:
        """eval-init reads the scope and the tests from it."""
        unmeasured = replace(draft, run=None, score=None, guards=())
        return replace(self.guide, draft=draft_spec(self.kind, unmeasured))

    def _not_working(self, draft: Draft, answer: str, error: NotReady) -> Draft:
        """The rest of the draft is worth keeping, and so is a command, which may lack only a tool or a score."""
        draft = replace(draft, guards=(), caution=None, goal="higher" if self.kind in GRADED else "lower")
        fault = error.message.partition("\n")[0]
        if answer != NEW and not names_function(answer):
            score = SUITE if _KNOWN_TOOL.search(answer) else None
            return replace(draft, run=answer, score=score, fault=fault)
        script = "bench.py" if self.kind == "perf" else "eval.py"
        fault = fault if isinstance(error, SetupBroken) else "No way to measure was found."
        return without_measure(self.guide, draft, fault, script)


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
