"""A number decides: tests, and paired samples against the best."""

from dataclasses import dataclass, replace

from autoimprove.execute.checkouts import kind_of
from autoimprove.journal.state import RunState
from autoimprove.journal.verdict import KEPT, Fault, Verdict, Verification
from autoimprove.measure.job import Context, Runner
from autoimprove.objectives.case_jobs import Hidden, TryOnHoldout
from autoimprove.objectives.checks import CheckOnce
from autoimprove.objectives.evaluator import BaselineMoved, BestMoved, Evaluator, Void
from autoimprove.objectives.false_gains.answers import may_read_files
from autoimprove.objectives.false_gains.edits import broken_rule
from autoimprove.objectives.false_gains.scrutiny import scrutiny_for
from autoimprove.objectives.false_gains.seeds import lucky_seed
from autoimprove.objectives.noise import criteria_for
from autoimprove.objectives.pasting import quotes_for
from autoimprove.objectives.score_job import Compare
from autoimprove.objectives.verification import Verifier, verifier_of
from autoimprove.spec.model import Spec
from autoimprove.stats.criteria import KeepCriteria
from autoimprove.system.project import Project

_QUICK_RUNS = 6


@dataclass(frozen=True)
class Best:
    """What the journal said of the best at one moment. Another worker may replace it at any time."""

    commit: str
    criteria: KeepCriteria
    cases: dict[str, float]


class Scored(Evaluator):
    def __init__(self, project: Project, spec: Spec, state: RunState, runner: Runner) -> None:
        self._project, self._spec, self._state, self._runner = project, spec, state, runner
        self._noisy = bool(state.noise and not state.noise.exact)
        self._setup = state.setup_for(spec)
        self._quotes = quotes_for(project, spec, state)
        self._spends = bool(state.baseline.run_usd)
        self._scrutiny = scrutiny_for(project, spec, self._setup, state.noise, spends=self._spends)

    @property
    def serial(self) -> bool:
        return self._runner.serial(self._noisy or kind_of(self._setup.config).shared)

    @property
    def _may_test_last(self) -> bool:
        """Untested code may not reach anything that lasts or costs money, nor end up on the front."""
        setup = self._setup
        return not (setup.test_builds or setup.config.allow or self._spends or self._spec.check.also)

    def evaluate(self, reference: str, candidate: str, context: Context) -> Verdict:
        best = self._best(reference, context.most_runs)
        if rule := broken_rule(self._project, self._spec.check, self._setup, reference, candidate):
            return Verdict("rejected", rule)
        verdict = self._compare(best, candidate, context)
        if isinstance(verdict, Void):
            raise BaselineMoved(verdict.reason)
        if verdict.status not in KEPT:
            return verdict
        patch = self._project.repo.diff(reference, candidate, "-U0")
        hidden, lucky = Hidden(), lucky_seed(verdict.samples, patch, follows_seed=self._setup.follows_seed)
        if not lucky and self._needs_holdout(verdict, patch):
            hidden = self._try_on_holdout(best, candidate, context)
        if reason := lucky or hidden.refusal:
            return replace(verdict, status="rejected", reason=reason, evidence="unclear")
        return self._confirm(verdict, best, candidate, hidden, context)

    def _needs_holdout(self, verdict: Verdict, patch: str) -> bool:
        return bool(self._scrutiny.answers.holdout) and may_read_files(patch)

    def _confirm(
        self, verdict: Verdict, best: Best, candidate: str, hidden: Hidden, context: Context
    ) -> Verdict:
        """The last check of a candidate that is about to be kept."""
        # Losses too small to see one at a time show when they are measured together.
        if verdict.status == "kept_equal" and best.criteria.last_gain:
            job = self._job(best.criteria.last_gain, candidate, best.criteria.for_last_gain())
            if self._runner.submit(replace(job, scrutiny=None), context).status not in KEPT:
                reason = (
                    "No worse than the best, but with the other equal changes it falls behind the last gain."
                )
                return replace(verdict, status="discarded", reason=reason)
        return verdict

    def _try_on_holdout(self, best: Best, candidate: str, context: Context) -> Hidden:
        context.phase("trying the holdout")
        job = TryOnHoldout(
            check=self._spec.check,
            setup=self._setup,
            reference=best.commit,
            candidate=candidate,
            answers=self._scrutiny.answers,
        )
        return self._runner.submit(job, replace(context, phase=lambda phase: None))

    def estimate(self, reference: str, candidate: str, context: Context) -> Verdict:
        return self._compare(self._best(reference, self._spec.check.runs or _QUICK_RUNS), candidate, context)

    def _best(self, commit: str, most_runs: int | None) -> Best:
        check = replace(self._spec.check, runs=most_runs or self._spec.check.runs)
        with self._state.lock:
            if commit != self._state.best_commit:
                raise BestMoved
            return Best(commit, criteria_for(check, self._state), self._state.best_cases)

    def _compare(self, best: Best, candidate: str, context: Context) -> Verdict:
        # A score that looked exact at the baseline can turn out not to be.
        self._noisy = not best.criteria.noise.exact
        return self._runner.submit(self._job(best.commit, candidate, best.criteria), context)

    def _job(self, reference: str, candidate: str, criteria: KeepCriteria) -> Compare:
        return Compare(
            check=self._spec.check,
            setup=self._setup,
            reference=reference,
            candidate=candidate,
            alone=self._noisy,
            criteria=criteria,
            zero_is_suspect=self._setup.zero_is_suspect(self._spec, criteria.best_score),
            may_test_last=self._may_test_last,
            scrutiny=self._scrutiny,
        )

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
        return self._verifier(context).whole_run(self._state)

    def shows(self, fault: Fault, commit: str, context: Context) -> Fault | None:
        return self._verifier(context).shows(fault, commit)

    def _verifier(self, context: Context) -> Verifier:
        return verifier_of(self._project, self._spec, self._state, self._runner, context)
