"""Measuring the unchanged code: its score, its noise, and what its output normally looks like."""

import random
import statistics
from dataclasses import dataclass, field, replace

from autoimprove.journal.experiment import Resources
from autoimprove.journal.setup import CaseFormat, GuardBaseline, ScoreFormat, Setup, Sharing
from autoimprove.measure.checkout_pair import CheckoutPair, fresh_seed
from autoimprove.measure.job import Context, Job
from autoimprove.measure.method import Method, method_for
from autoimprove.measure.pairing import Alone, InTurnBecause, exponent_for_sharing
from autoimprove.measure.sample import (
    Failure,
    Sample,
    mean_cases,
    median_metrics,
    median_objectives,
    median_resources,
)
from autoimprove.measure.seeds import follows_seed
from autoimprove.measure.together import NotComparable
from autoimprove.measure.trial import try_run, try_test
from autoimprove.objectives.case_jobs import score_scale
from autoimprove.objectives.sampling import score_of
from autoimprove.spec.model import Check
from autoimprove.spec.reading import Notation
from autoimprove.stats.calibration import Calibration, calibrate
from autoimprove.stats.cases import worst_of
from autoimprove.stats.estimators import standard_deviation
from autoimprove.stats.evidence import Measure, Pair, ScoreFunction, Side
from autoimprove.stats.scale import SLOW_S
from autoimprove.system import clock, machine


@dataclass(frozen=True)
class Baseline:
    setup: Setup
    # None where there is no score.
    calibration: Calibration | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    resources: Resources | None = None
    test_s: float = 0.0
    machine: dict[str, object] = field(default_factory=machine.details)
    case_values: dict[str, float] = field(default_factory=dict)
    case_texts: dict[str, str] = field(default_factory=dict)
    objectives: dict[str, float] = field(default_factory=dict)
    # Why pairs are measured in turn, if they are.
    why_in_turn: str = ""
    # What one execution of `test` and one of `run` say they spend.
    test_usd: float = 0.0
    run_usd: float = 0.0


@dataclass(frozen=True, kw_only=True)
class MeasureBaseline(Job[Baseline | Failure]):
    """Compares the baseline with itself across both checkouts."""

    # A first guess at how long one execution takes.
    run_s: float

    def perform(self, checkouts: CheckoutPair, context: Context) -> Baseline:
        check, spending = self.check, checkouts.project.spending
        alone: Alone = []

        def measure(side: Side, seed: int) -> float:
            checkouts.prepare(side, seed)
            sample = checkouts.run(side, seed)
            assert sample.usage
            alone.append((sample, sample.usage))
            return sample.score.value if sample.score else 0.0

        paired = check.scored and check.runs != 1
        sides: tuple[Side, ...] = ("best", "candidate") if paired else ("candidate",)
        for side in sides:
            started, spent = clock.now(), spending.total
            checkouts.test(side, fresh_seed())
            test_s, test_usd = clock.now() - started, spending.total - spent
            if paired and (self.run_s < SLOW_S or checkouts.needs_warm_up(self.run_s)):
                checkouts.run(side, fresh_seed())
        spent = spending.total
        calibration = self._calibrate(ScoreFunction(measure)) if check.scored else None
        if check.run and not alone:
            measure("candidate", fresh_seed())
        samples = [sample for sample, _ in alone]
        setup = self._setup_from(samples, checkouts.reader.metric_units, calibration)
        baseline = Baseline(
            setup,
            calibration,
            median_metrics(samples),
            median_resources(samples),
            test_s,
            case_values=mean_cases(samples) if setup.cases else {},
            case_texts={
                name: text for each in samples for name, text in each.cases.texts.items() if setup.cases
            },
            objectives=median_objectives(samples),
            test_usd=test_usd,
            run_usd=(spending.total - spent) / max(1, len(samples)),
        )
        return self._choose_pairing(baseline, checkouts, context, alone) if paired else baseline

    def _calibrate(self, measure: Measure) -> Calibration:
        check = self.check
        inexact = check.metered and check.score != "instructions"
        return calibrate(
            measure,
            goal=check.goal,
            max_runs=check.runs,
            timed=inexact,
            clock=clock.now,
            rng=random.SystemRandom(),
        )

    def _setup_from(
        self, samples: list[Sample], metric_units: dict[str, str], calibration: Calibration | None
    ) -> Setup:
        scores, check = [sample.score for sample in samples if sample.score], self.check
        objectives = {each.text: [sample.objectives[each.text] for sample in samples] for each in check.also}
        return replace(
            self.setup,
            score=replace(ScoreFormat.seen_in(scores), cases=len(samples[0].cases.values) if samples else 0),
            whole_scores=all(float(score.value).is_integer() for score in scores),
            positive_scores=all(score.value > 0 for score in scores),
            metric_units=dict(metric_units),
            guards={guard.text: _guard_baseline(guard.text, samples) for guard in check.guards},
            cases=_case_format(samples, check),
            objective_notations={name: each[0].notation for name, each in objectives.items()},
            objective_noise={
                name: standard_deviation([one.value for one in each]) for name, each in objectives.items()
            },
            follows_seed=bool(calibration and not check.metered and follows_seed(calibration.noise)),
        )

    def _choose_pairing(
        self, baseline: Baseline, checkouts: CheckoutPair, context: Context, alone: Alone
    ) -> Baseline:
        assert baseline.calibration
        noise, earlier = baseline.calibration.noise, checkouts.setup
        try:
            checkouts.setup = baseline.setup
            setup = replace(
                baseline.setup, sharing=Sharing(exponent_for_sharing(checkouts, noise, alone), noise)
            )
            checkouts.setup = setup
            together = self._calibrate(_Unchecked(method_for(checkouts)))
        except (InTurnBecause, NotComparable) as why:
            return replace(baseline, why_in_turn=str(why))
        finally:
            checkouts.setup = earlier
        if self.check.pairing == "auto" and together.noise.scale > max(0.03, 1.5 * noise.scale):
            return replace(baseline, why_in_turn="sharing a core made the score noisier")
        return replace(baseline, setup=setup, calibration=together)

    def failed(self, failure: Failure) -> Failure:
        return failure


@dataclass(frozen=True, kw_only=True)
class TryHoldout(Job[ScoreFormat | Failure]):
    """A broken holdout should show now, not in the morning."""

    clean = True
    holdout: bool = True

    def perform(self, checkouts: CheckoutPair, context: Context) -> ScoreFormat:
        if self.setup.test_builds and (failure := try_test(checkouts, fresh_seed()).failure):
            raise failure
        trial = try_run(checkouts, fresh_seed())
        if not (sample := trial.sample):
            assert trial.failure
            raise trial.failure
        return replace(
            ScoreFormat.seen_in([sample.score] if sample.score else []), cases=len(sample.cases.values)
        )

    def failed(self, failure: Failure) -> Failure:
        return failure


@dataclass(frozen=True)
class _Unchecked(Measure):
    """A method's scores with no guard applied, since the unchanged code may fail one."""

    method: Method

    def __call__(self, side: Side, seed: int) -> float:
        return score_of(self.method.sample(side, seed))

    def pair(self, first: Side, seed: int) -> Pair:
        samples = self.method.pair(first, seed)
        return Pair(seed, score_of(samples["best"]), score_of(samples["candidate"]))


def _case_format(samples: list[Sample], check: Check) -> CaseFormat | None:
    if not samples or not all(len(each.cases.values) > 1 for each in samples):
        return None
    first, scale = samples[0].cases.values, score_scale(samples)
    values = [value for each in samples for value in each.cases.values.values()]
    # Marks for right and wrong, beside a score such as a latency, are not what that score is made of.
    if check.goal == "lower" and check.score and not scale and set(values) <= {0, 1} and any(values):
        return None
    return CaseFormat(
        tuple(first) if all(each.cases.values.keys() == first.keys() for each in samples) else (),
        worst_of(values, check.goal),
        scale,
        steady=all(each.cases.values == first for each in samples),
        duplicates=any(each.cases.repeated for each in samples),
    )


def _guard_baseline(text: str, samples: list[Sample]) -> GuardBaseline:
    readings = [sample.guards[text] for sample in samples if text in sample.guards]
    if not readings:
        return GuardBaseline(None)
    values = [reading.value for reading in readings]
    return GuardBaseline(
        statistics.median(values),
        max(each.matches for each in readings),
        len(set(values)) == 1,
        Notation.common_to(readings),
    )
