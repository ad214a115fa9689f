"""What the wizard offers once readiness has found no problem. A run needs none of it."""

from contextlib import suppress

from autoimprove.dialog import NeedsAnswer, Question
from autoimprove.readiness.check import Readiness
from autoimprove.readiness.doubts import trains_a_model
from autoimprove.readiness.try_out import Tried
from autoimprove.spec.paths import matches
from autoimprove.spec.values import split_list
from autoimprove.system import confirmations
from autoimprove.text import some
from autoimprove.wizard import fixes
from autoimprove.wizard.fixes_seed import offer_to_pass_the_seed
from autoimprove.wizard.guide import Guide


class Offers:
    """Each is made once."""

    def __init__(self, guide: Guide) -> None:
        self._guide, self._dialog = guide, guide.dialog
        self._left = [self._cache, self._tests, self._scorer, self._seed]

    def change_something(self, readiness: Readiness) -> bool:
        """Whether one was taken up, so that the check has to be repeated."""
        while self._left and readiness.tried.trials and not readiness.tried.subject.may_fail:
            if self._left.pop(0)(readiness):
                return True
        return False

    def _cache(self, readiness: Readiness) -> bool:
        project, check = readiness.project, readiness.spec.check
        if not (written := self._left_behind(readiness.tried)):
            return False
        self._dialog.say(
            f"  `run` creates {some(written, 8)}. "
            "That is removed after each sample, so that no change can gain from it."
        )
        if check.cache or confirmations.recall(project, "cache") == written[:50]:
            return False
        question = Question("cache", "Which may stay, such as a download that no change affects?", "none")
        with suppress(NeedsAnswer):
            if (answer := self._dialog.ask(question)).lower() not in ("none", "no", "n"):
                chosen = written if answer.lower() in ("all", "yes", "y") else split_list(answer)
                self._guide.set_field("cache", chosen)
                return True
            confirmations.remember(project, "cache", written[:50])
        return False

    def _left_behind(self, tried: Tried) -> list[str]:
        written = [tried.subject.project.from_root(path) for path in tried.written]
        if written and tried.subject.shares_files:
            self._dialog.warn(
                f"`run` leaves {some(written)} in your checkout. "
                "In place nothing is deleted, so a later sample can read that."
            )
            return []
        wanted = set(matches(tried.subject.check.artifacts, written))
        return [path for path in written if path not in wanted]

    def _tests(self, readiness: Readiness) -> bool:
        if readiness.spec.check.test or not self._dialog.interactive:
            return False
        if wanted := self._dialog.confirm("bootstrap", "There is no `test`. Set one up now?"):
            fixes.work_on_tests(self._guide, readiness.spec)
        return wanted

    # These two edit the project's code, which only a start from HEAD can take up.

    def _scorer(self, readiness: Readiness) -> bool:
        subject = readiness.tried.subject
        possible = (
            not readiness.commit
            and self._dialog.interactive
            and trains_a_model(subject, subject.setup.scorers)
        )
        wanted = possible and self._dialog.confirm("scorer", "Write that scorer now?")
        return wanted and fixes.write_eval(self._guide, "ml")

    def _seed(self, readiness: Readiness) -> bool:
        seeded = [readiness.project.to_root(path) for path in readiness.tried.subject.setup.seeded]
        return bool(seeded) and not readiness.commit and offer_to_pass_the_seed(self._guide, seeded)
