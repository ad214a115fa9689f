"""What a candidate that has won on the score still has to pass."""

import random
from contextlib import suppress
from dataclasses import dataclass, field, replace
from statistics import median

from autoimprove.journal.setup import Setup
from autoimprove.journal.verdict import KEPT, Verdict
from autoimprove.measure.pairing import TIME_WORDS
from autoimprove.measure.sample import Failure
from autoimprove.measure.together import NotComparable
from autoimprove.objectives.false_gains import first_calls
from autoimprove.objectives.false_gains.answers import Answers, answers_of
from autoimprove.objectives.false_gains.meters import missing_saving
from autoimprove.objectives.false_gains.rare_runs import RareRuns, rare_bad_runs
from autoimprove.objectives.sampling import Sampler
from autoimprove.spec.conversion import is_speed
from autoimprove.spec.model import Check, Spec
from autoimprove.stats.criteria import KeepCriteria
from autoimprove.stats.evidence import Noise
from autoimprove.stats.scale import SLOW_S
from autoimprove.system.project import Project

# A benchmark that waits for more than this share of its CPU time is traced by the wall clock.
_WAITING = 0.3


@dataclass(frozen=True)
class Scrutiny:
    """It travels with a job, so it holds all that it needs of the scope."""

    answers: Answers = field(default_factory=Answers)
    # The scope's Python files. None where no run is to be traced.
    traced: tuple[str, ...] | None = None

    def applied(self, verdict: Verdict, sampler: Sampler, criteria: KeepCriteria) -> Verdict:
        """The verdict on a candidate that scored better, as it stands afterwards. Raises Failure."""
        self.answers.require_unread(sampler)
        if verdict.status not in KEPT or criteria.max_runs == 1:
            return verdict
        noise = criteria.noise
        if (rare := self.rare_bad_runs(sampler, noise)) and not rare.gain.holds:
            reason = f"A typical run is better, but {rare.text}, so the mean is not."
            return replace(verdict, status="discarded", reason=reason, evidence="unclear", refuted=True)
        self.require_real_speed(sampler, noise, verdict.baseline_score, verdict.score)
        return verdict

    def require_real_speed(
        self, sampler: Sampler, noise: Noise, before: float | None, after: float | None
    ) -> None:
        """Raises Failure if the score's move from `before` to `after` is no speed-up of the software."""
        check, setup = sampler.checkouts.check, sampler.checkouts.setup
        if (
            not (before and after)
            or min(before, after) < 0
            or (noise.exact and check.score != "instructions")
        ):
            return
        saved = 1 - min(before, after) / max(before, after)
        traces = None
        if tracer := self._tracer(sampler):
            traces = tracer.pair()
            known = _is_speed(check, setup)
            if reason := first_calls.false_gain(traces, tracer.pair, saved, known_speed=known):
                raise Failure("rejected", reason)
        fixed_time = traces and first_calls.runs_for_a_fixed_time(*traces)
        if check.goal == "lower" and not (check.metered or noise.exact or fixed_time):
            with suppress(NotComparable):
                if reason := missing_saving(sampler, noise.run_s, random.SystemRandom()):
                    raise Failure("rejected", reason)

    def rare_bad_runs(self, sampler: Sampler, noise: Noise) -> RareRuns | None:
        with suppress(NotComparable):
            return rare_bad_runs(
                sampler,
                sampler.score_pairs(),
                sampler.checkouts.check.goal,
                noise.run_s,
                random.SystemRandom(),
            )
        return None

    def _tracer(self, sampler: Sampler) -> first_calls.Tracer | None:
        checkouts = sampler.checkouts
        if self.traced is None or checkouts.holdout:
            return None
        changes = checkouts.project.repo.changes(checkouts.commit("best"), checkouts.commit("candidate"))
        if not (changed := [each.path for each in changes if each.path.endswith(".py")]):
            return None
        usages = [each.usage for each in sampler.best_samples or sampler.samples]
        waits = bool(usages) and median(each.waiting_s - _WAITING * each.cpu_s for each in usages) > 0
        return first_calls.Tracer(checkouts, [*self.traced, *changed], waits)


def scrutiny_for(
    project: Project, spec: Spec, setup: Setup, noise: Noise | None, *, spends: bool
) -> Scrutiny:
    """Where a run `spends` money, none is made only to be traced."""
    if not noise:
        return Scrutiny()
    check = spec.check
    scope, speed = setup.scope(project, spec), _is_speed(check, setup)
    answers = answers_of(project, check, setup, scope, speed=speed)
    # A bare number that varies may be a time too, but that is not worth a long run to find out.
    may_be_a_speed = speed or not (check.metered or setup.follows_seed or noise.run_s >= SLOW_S)
    if setup.cases or spends or not may_be_a_speed:
        return Scrutiny(answers)
    traced = tuple(project.to_root(path) for path in scope.files if path.endswith(".py"))
    return Scrutiny(answers, traced)


def _is_speed(check: Check, setup: Setup) -> bool:
    if check.metered:
        return check.score != "peak-memory"
    named = is_speed(setup.score.unit or "") or TIME_WORDS.search(f"{check.score} {setup.score.form}")
    return bool(named or setup.sharing)
