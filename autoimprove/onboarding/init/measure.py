"""Settling which command measures the project, and which number in its output counts."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from autoimprove.core.dialog import NeedsAnswer, Question
from autoimprove.core.errors import NotReady, UsageError
from autoimprove.core.text import number
from autoimprove.onboarding.evals.guided import eval_init
from autoimprove.onboarding.evals.kinds import GRADED
from autoimprove.onboarding.guide import Guide
from autoimprove.onboarding.init.benchmarks import with_command
from autoimprove.onboarding.init.draft import Draft, draft_spec, draft_text
from autoimprove.onboarding.init.layout import source_files
from autoimprove.onboarding.init.pick_score import likely_goal, pick_number
from autoimprove.onboarding.init.stack import python_command
from autoimprove.onboarding.init.survey import Survey

NEW = "new"
_TIMED_TESTS = (
    "The score is the time that the tests take, start-up included, so small gains will not show. "
    "A benchmark of the code that you care about would serve better as `run`."
)


class NoScore(NotReady):
    """A command was tried, and gave nothing to go by."""


@dataclass(frozen=True)
class Measurer:
    guide: Guide
    kind: str
    survey: Survey

    def ask(self, draft: Draft) -> Draft:
        """The draft with its `run`, `score` and `goal`. A suggestion that fails gives way to the next."""
        dialog = self.guide.dialog
        defaults = [*([draft.run] if draft.run else []), *self._fallbacks(draft)]
        dialog.say(
            "Next, the command that prints the number to improve. It may be tried once, in a throwaway copy.\n"
            f"  `time COMMAND` times any command, and `{NEW}` writes an eval for you."
        )
        while True:
            default = defaults[0] if defaults else None
            answer = dialog.ask(Question("run", "Which command?", default)).strip()
            try:
                return self._measured_by(answer, draft)
            except (NoScore, UsageError) as error:
                if answer == default:
                    defaults.pop(0)
                if not dialog.interactive and not (answer == default and defaults):
                    raise
                dialog.warn(error.message)

    def read_score(self, draft: Draft) -> Draft:
        """Unless the score is known, run the command and have the user pick it from the output."""
        spec, dialog = draft_spec(self.kind, draft), self.guide.dialog
        if draft.goal:
            return draft
        dialog.say(f"Running `{draft.run}`" + (f" after `{draft.setup}`..." if draft.setup else "..."))
        with self.guide.trial(spec) as trial:
            done = trial.run(draft.run or "")
        if not done.ok:
            raise NoScore(
                f"`{draft.run}` {done.failure}.\n{done.tail(600)}".strip(), "Give a command that works."
            )
        if not (picked := pick_number(dialog, done)):
            raise NoScore("That command gives no score.", "Have it print a line such as `SCORE: 12.5`.")
        if picked.extractor == "wall-time":
            return replace(draft, score=picked.extractor, goal="lower")
        text = f"The score is {number(picked.value)} now. Which is better?"
        default = "higher" if self.kind in GRADED and not picked.label else likely_goal(picked.label)
        higher = dialog.ask(Question("goal", text, default, ("lower", "higher"))) == "higher"
        return replace(draft, score=picked.extractor, goal="higher" if higher else "lower")

    def _fallbacks(self, draft: Draft) -> list[str]:
        if self.kind != "perf":
            return [NEW] if self.kind in GRADED else []
        # The timing harness calls Python functions only.
        has_python = any(path.endswith(".py") for path in source_files(self.survey))
        return [f"time {draft.test}"] if draft.test and not has_python else [NEW]

    def _measured_by(self, answer: str, draft: Draft) -> Draft:
        if not answer:
            raise UsageError("The command is empty.", f"Give a command, or `{NEW}`.")
        if answer == NEW:
            return self._with_new_eval(replace(draft, run=None, score=None, goal=None, guards=()))
        if answer != draft.run or not draft.goal:
            draft = with_command(draft, answer, self.survey)
            if answer == f"time {draft.test}":
                # Go would answer from its cache of results.
                run = (draft.run or "").replace("go test ./", "go test -count=1 ./")
                draft = replace(draft, run=run, caution=_TIMED_TESTS)
        return self.read_score(draft)

    def _with_new_eval(self, draft: Draft) -> Draft:
        kind = self.kind if self.kind in ("perf", *GRADED) else None
        with tempfile.TemporaryDirectory() as folder:
            # eval-init reads the scope and the tests from improve.md, which must not exist half-finished.
            so_far = Path(folder, "improve.md")
            so_far.write_text(draft_text(self.kind, "draft", replace(draft, goal="lower")), encoding="utf-8")
            try:
                made = eval_init(replace(self.guide, spec_path=so_far), kind=kind)
            except NotReady as error:
                has_default = isinstance(error, NeedsAnswer) and error.question.default is not None
                if self.guide.dialog.interactive or has_default:
                    raise
                return self._with_eval_to_come(draft, error)
        return replace(
            draft,
            run=made.run,
            score=made.score,
            goal=made.goal,
            guards=made.guards,
            holdout=made.holdout,
            holdout_files=made.holdout_files,
            test_files=(*draft.test_files, *made.files),
            link=tuple(dict.fromkeys((*draft.link, *made.link))),
        )

    def _with_eval_to_come(self, draft: Draft, error: NotReady) -> Draft:
        """Defaults cannot make an eval here. The rest is worth keeping, and readiness takes it from there."""
        self.guide.dialog.warn(f"No eval was written. {error.message}")
        script = self.guide.free_path("bench.py" if self.kind == "perf" else "eval.py")
        return replace(
            draft,
            run=f"{python_command(self.survey)} {script}",
            score="SCORE: {value}",
            goal="higher" if self.kind in GRADED else "lower",
            caution=f"{script} does not exist yet. Write it, or run `autoimprove` in a terminal to have one written.",
        )
