"""A number decides: tests, then paired samples against the reference until the keep rule has an answer."""

import random
from dataclasses import dataclass, replace

from autoimprove.journal.state import RunState
from autoimprove.journal.verdict import KEPT, Fault
from autoimprove.measure.checkout_pair import CheckoutPair, fresh_seed
from autoimprove.measure.job import Context, Runner
from autoimprove.measure.sample import Failure
from autoimprove.measure.seeds import stops_following
from autoimprove.measure.together import NotComparable
from autoimprove.objectives.checks import CheckOnce, FindFault, VerdictJob
from autoimprove.objectives.evaluator import BestMoved, Evaluator, Verdict, Verification
from autoimprove.objectives.noise import criteria_for
from autoimprove.objectives.pasting import quotes_for
from autoimprove.objectives.sampling import Sampler
from autoimprove.objectives.verification import verifier_of
from autoimprove.spec.model import Spec
from autoimprove.stats.comparison import Comparison
from autoimprove.stats.criteria import KeepCriteria
from autoimprove.stats.keep import compare
from autoimprove.system.project import Project

_QUICK_RUNS = 6


@dataclass(frozen=True, kw_only=True)
class Compare(VerdictJob):
    criteria: KeepCriteria
    zero_is_suspect: bool = False

    @property
    def by_known_score(self) -> bool:
        """Whether the keep rule would take the reference's score from the record, and not sample it."""
        return self.criteria.noise.exact or self.criteria.max_runs == 1

    def perform(self, checkouts: CheckoutPair, context: Context) -> Verdict:
        criteria = self.criteria
        sampler = Sampler(
            checkouts, context, zero_is_suspect=self.zero_is_suspect, run_s=criteria.noise.run_s
        )
        try:
            sampler.test()
            # The user may have changed anything in their checkout since those scores were taken.
            if checkouts.in_place and self.by_known_score:
                criteria = replace(criteria, best_score=sampler("best", fresh_seed()))
            elif checkouts.in_place:
                criteria = replace(criteria, best_runs=(), spread_degrees=0)
            comparison = self._compare(criteria, sampler)
            sampler.check_noisy_guards()
        except Failure as failure:
            return sampler.verdict(failure)
        return replace(
            sampler.verdict(),
            status=comparison.status,
            reason=comparison.reason,
            score=comparison.score,
            baseline_score=comparison.best_score,
            confidence=comparison.confidence,
            runs=comparison.runs,
            samples=comparison.pairs,
            near_miss=comparison.near_miss,
            evidence=comparison.evidence,
            pairing=sampler.method.pairing,
        )

    def _compare(self, criteria: KeepCriteria, sampler: Sampler) -> Comparison:
        rng, sharing, why = random.SystemRandom(), self.setup.sharing, "processes cannot be pinned here"
        if not sharing:
            return compare(criteria, sampler, rng)
        criteria = replace(criteria, best_runs=(), spread_degrees=0)
        if sampler.method.pairing == "together":
            try:
                comparison = compare(criteria, sampler, rng)
                sampler.method.confirm(won=comparison.status in KEPT or comparison.evidence == "better")
                return comparison
            except NotComparable as error:
                why = str(error)
                sampler.go_on_in_turn()
        # Noise that was measured on another machine is no evidence.
        noise = sharing.in_turn_noise if criteria.noise.pairs else replace(sharing.in_turn_noise, pairs=0)
        comparison = compare(replace(criteria, noise=noise, record=None), sampler, rng)
        return replace(comparison, reason=f"{comparison.reason} Measured in turn, since {why}.")


@dataclass(frozen=True)
class Best:
    """What the journal said of the best at one moment. Another worker may replace it at any time."""

    commit: str
    criteria: KeepCriteria
    cases: dict[str, float]


class Scored(Evaluator):
    brief_template = "brief.md"

    def __init__(self, project: Project, spec: Spec, state: RunState, runner: Runner) -> None:
        self._project, self._spec, self._state, self._runner = project, spec, state, runner
        self._noisy = bool(state.noise and not state.noise.exact)
        self._setup = state.setup_for(spec)
        self._quotes = quotes_for(project, spec, state)
        self._failed_seeds: set[int] = set()

    @property
    def serial(self) -> bool:
        return self._runner.serial(self._noisy or self._setup.config.in_place)

    def evaluate(self, reference: str, candidate: str, context: Context) -> Verdict:
        best = self._best(reference)
        verdict = self._with_seed_check(self._compare(best, candidate, context), reference, candidate)
        if verdict.status != "kept_equal":
            return verdict
        # Losses too small to see one at a time show when they are measured together.
        if best.criteria.last_gain:
            job = self._job(best.criteria.last_gain, candidate, best.criteria.for_last_gain())
            if self._runner.submit(job, context).status not in KEPT:
                reason = (
                    "No worse than the best, but with the other equal changes it falls behind the last gain."
                )
                return replace(verdict, status="discarded", reason=reason)
        return verdict

    def estimate(self, reference: str, candidate: str, context: Context) -> Verdict:
        return self._compare(
            self._best(reference), candidate, replace(context, most_runs=self._spec.check.runs or _QUICK_RUNS)
        )

    def _best(self, commit: str) -> Best:
        with self._state.lock:
            if commit != self._state.best_commit:
                raise BestMoved
            return Best(commit, criteria_for(self._spec.check, self._state), self._state.best_cases)

    def _compare(self, best: Best, candidate: str, context: Context) -> Verdict:
        # A score that looked exact at the baseline can turn out not to be.
        self._noisy = not best.criteria.noise.exact
        criteria = replace(best.criteria, max_runs=context.most_runs or best.criteria.max_runs)
        return self._runner.submit(self._job(best.commit, candidate, criteria), context)

    def _job(self, reference: str, candidate: str, criteria: KeepCriteria) -> Compare:
        return Compare(
            check=self._spec.check,
            setup=self._setup,
            reference=reference,
            candidate=candidate,
            alone=self._noisy,
            criteria=criteria,
            zero_is_suspect=self._setup.zero_is_suspect(self._spec, criteria.best_score),
        )

    def _with_seed_check(self, verdict: Verdict, reference: str, candidate: str) -> Verdict:
        suspect = verdict.status in KEPT and self._setup.follows_seed
        if suspect and stops_following(verdict.samples, self._project.repo.diff(reference, candidate, "-U0")):
            reason = "the score no longer follows AUTOIMPROVE_SEED, so its gain may be one seed's luck"
            return replace(verdict, status="rejected", reason=reason, evidence="unclear")
        return verdict

    def check(self, commit: str, context: Context) -> Verdict:
        spec, noise = self._spec, self._state.noise
        job = CheckOnce(
            check=spec.check,
            setup=self._setup,
            reference=commit,
            candidate=commit,
            alone=self._noisy,
            run_s=noise.run_s if noise else 0.0,
        )
        return self._runner.submit(job, context)

    def verify(self, context: Context) -> Verification:
        verifier = verifier_of(self._project, self._spec, self._state, self._runner, context)
        return replace(verifier, seeds=(*verifier.seeds, *self._failed_seeds)).whole_run(self._state)

    def shows(self, fault: Fault, commit: str, context: Context) -> bool:
        seeds = () if fault.seed is None else (fault.seed,)
        # What is left once the change is withdrawn has to pass under this seed too.
        self._failed_seeds.update(seeds)
        job = FindFault(
            check=self._spec.check,
            setup=self._setup,
            reference=self._setup.base_commit,
            candidate=commit,
            seeds=seeds,
            afresh=True,
        )
        return self._runner.submit(job, context) is not None
