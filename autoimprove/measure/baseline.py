"""Measuring the unchanged code: its score, its noise, and what its output normally looks like."""

import random
import statistics
from dataclasses import dataclass, replace

from autoimprove.journal.baseline import Baseline
from autoimprove.journal.setup import CaseFormat, GuardBaseline, ScoreFormat, Setup, Sharing
from autoimprove.measure.benchmarks import suite_of, with_noise
from autoimprove.measure.checkout_pair import CheckoutPair, fresh_seed
from autoimprove.measure.in_turn import InTurn
from autoimprove.measure.job import CheckJob, Context
from autoimprove.measure.method import method_for
from autoimprove.measure.pairing import exponent_for_sharing
from autoimprove.measure.recorder import Recorder
from autoimprove.measure.sample import (
    Sample,
    mean_cases,
    median_metrics,
    median_objectives,
    median_resources,
    score_scale,
)
from autoimprove.measure.seeds import follows_seed
from autoimprove.measure.together import NotComparable
from autoimprove.measure.trial import try_run, try_test
from autoimprove.spec.model import Check
from autoimprove.spec.reading import Notation
from autoimprove.stats.calibration import Calibration, calibrate
from autoimprove.stats.cases import worst_of
from autoimprove.stats.estimators import standard_deviation
from autoimprove.stats.evidence import Measure, Side
from autoimprove.stats.scale import SLOW_S
from autoimprove.system import clock, machine


@dataclass(frozen=True)
class MeasuredBaseline:
    setup: Setup
    baseline: Baseline
    # Why pairs are measured in turn, if they are.
    why_in_turn: str = ""


@dataclass(frozen=True, kw_only=True)
class MeasureBaseline(CheckJob[MeasuredBaseline]):
    """Compares the baseline with itself across both checkouts."""

    # A first guess at how long one execution takes.
    run_s: float

    def perform(self, checkouts: CheckoutPair, context: Context) -> MeasuredBaseline:
        check, spending = self.check, checkouts.project.spending
        paired = check.scored and check.runs != 1
        checkouts.test("candidate", fresh_seed())
        sides: tuple[Side, ...] = ("best", "candidate") if paired else ("candidate",)
        for side in sides:
            checkouts.prepare(side, fresh_seed())
            if paired and (self.run_s < SLOW_S or checkouts.needs_warm_up(self.run_s)):
                checkouts.run(side, fresh_seed())
        spent, alone = spending.total, Recorder(InTurn(checkouts, self.run_s, cold=()))
        calibration = self._calibrate(alone) if check.scored else None
        if check.run and not calibration:
            alone.take("candidate", fresh_seed())
        samples, tests = alone.samples + alone.best_samples, checkouts.tester.baseline
        setup = self._setup_from(alone, checkouts.reader.metric_units, calibration)
        baseline = Baseline(
            one_shot=check.scored and check.runs == 1,
            metrics=median_metrics(samples),
            resources=median_resources(samples),
            machine=machine.details(),
            case_values=mean_cases(samples) if setup.cases else {},
            case_texts={
                name: text for each in samples for name, text in each.cases.texts.items() if setup.cases
            },
            objectives=median_objectives(samples),
            test_s=tests.seconds if tests else 0.0,
            test_usd=tests.usd if tests else 0.0,
            run_usd=(spending.total - spent) / max(1, len(samples)),
        )
        measured = MeasuredBaseline(setup, _scored(baseline, calibration) if calibration else baseline)
        return self._choose_pairing(measured, checkouts, samples) if paired else measured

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
        self, taken: Recorder, metric_units: dict[str, str], calibration: Calibration | None
    ) -> Setup:
        samples, check = taken.samples + taken.best_samples, self.check
        scores, printed = [sample.score for sample in samples if sample.score], _score_format(check, samples)
        objectives = {each.text: [sample.objectives[each.text] for sample in samples] for each in check.also}
        return replace(
            self.setup,
            score=with_noise(printed, taken.benchmark_pairs()),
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
        self, measured: MeasuredBaseline, checkouts: CheckoutPair, alone: list[Sample]
    ) -> MeasuredBaseline:
        noise, earlier = measured.baseline.noise, checkouts.setup
        assert noise
        try:
            checkouts.setup = measured.setup
            sharing = Sharing(exponent_for_sharing(checkouts, noise, alone), noise)
            setup = checkouts.setup = replace(measured.setup, sharing=sharing)
            calibration = self._calibrate(together := Recorder(method_for(checkouts)))
        except NotComparable as why:
            return replace(measured, why_in_turn=str(why))
        finally:
            checkouts.setup = earlier
        if self.check.pairing == "auto" and calibration.noise.scale > max(0.03, 1.5 * noise.scale):
            return replace(measured, why_in_turn="sharing a core made the score noisier")
        setup = replace(setup, score=with_noise(setup.score, together.benchmark_pairs()))
        return MeasuredBaseline(setup, _scored(measured.baseline, calibration))


@dataclass(frozen=True, kw_only=True)
class TryHoldout(CheckJob[ScoreFormat]):
    """A broken holdout should show now, not in the morning."""

    clean = True
    holdout: bool = True

    def perform(self, checkouts: CheckoutPair, context: Context) -> ScoreFormat:
        if self.setup.test_builds and (failure := try_test(checkouts, fresh_seed()).failure):
            raise failure
        samples = [_tried(checkouts)]
        if samples[0].benchmarks:  # Their names may change with the seed.
            samples.append(_tried(checkouts))
        printed = _score_format(self.check, samples)
        # So few samples cannot show that a value, or a number of lines, stays the same.
        suite = {name: replace(each, steady=False, prints=0) for name, each in printed.benchmarks.items()}
        return replace(printed, fewest=0, benchmarks=suite)


def _tried(checkouts: CheckoutPair) -> Sample:
    trial = try_run(checkouts, fresh_seed())
    if trial.failure:
        raise trial.failure
    assert trial.sample
    return trial.sample


def _scored(baseline: Baseline, calibration: Calibration) -> Baseline:
    return replace(baseline, score=calibration.score, noise=calibration.noise, samples=calibration.pairs)


def _score_format(check: Check, samples: list[Sample]) -> ScoreFormat:
    scores = [sample.score for sample in samples if sample.score]
    prints = {score.pinned_matches or score.matches for score in scores}
    return replace(
        ScoreFormat.seen_in(scores),
        cases=len(samples[0].cases.values) if samples else 0,
        # A number of lines that varies says nothing.
        fewest=prints.pop() if len(prints) == 1 else 0,
        benchmarks=suite_of(check, samples),
    )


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
