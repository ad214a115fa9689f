"""Simulated machines and runs. Only the scores are made up: every decision is the product's own code."""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from pathlib import Path
from statistics import fmean

from autoimprove.journal.baseline import Baseline
from autoimprove.journal.experiment import Experiment
from autoimprove.journal.state import RunState
from autoimprove.objectives.noise import criteria_for
from autoimprove.search.bundles import next_bundle
from autoimprove.spec.model import Check
from autoimprove.stats.calibration import calibrate
from autoimprove.stats.evidence import Gain, Measure, Side
from autoimprove.stats.gain import measure_gain
from autoimprove.stats.keep import compare

TRACE = Path(__file__).parent.parent / "tests" / "data" / "busy-machine-ms.txt"
SD = 0.03
SLOW_RUN_S = 300.0

# A machine gives the factor by which each run in turn misses the true score.
Machine = Callable[[], float]
NoiseKind = Callable[[random.Random], Machine]


def gaussian(rng: random.Random) -> Machine:
    return lambda: rng.gauss(1, SD)


def spiky(rng: random.Random) -> Machine:
    """2% noise, and one run in ten takes 10% to 50% longer."""
    return lambda: rng.gauss(1, 0.02) * (rng.uniform(1.1, 1.5) if rng.random() < 0.1 else 1)


def drifting(rng: random.Random) -> Machine:
    """1% noise on a wave of 15% either way, 200 runs long."""
    runs = count(rng.randrange(200))
    return lambda: rng.gauss(1, 0.01) * (1 + 0.15 * math.sin(next(runs) * math.tau / 200))


def busy(rng: random.Random) -> Machine:
    """Consecutive timings of one unchanged script on a busy machine, from a random start."""
    trace = _trace()
    runs = count(rng.randrange(len(trace)))
    return lambda: trace[next(runs) % len(trace)] / 60


def together(pair_sd: float) -> NoiseKind:
    """What is left when both sides run at once: Gaussian noise, stated for a pair's log ratio."""
    return lambda rng: lambda: rng.gauss(1, pair_sd / math.sqrt(2))


def exact(_rng: random.Random) -> Machine:
    return lambda: 1.0


@cache
def _trace() -> list[float]:
    return [float(line) for line in TRACE.read_text().split()]


NOISE_KINDS: dict[str, NoiseKind] = {
    "Gaussian, 3%": gaussian,
    "2% with spikes": spiky,
    "1% on a 15% drift": drifting,
    "Busy machine": busy,
}


@dataclass(frozen=True)
class ScoreFunction(Measure):
    score: Callable[[Side, int], float]

    def __call__(self, side: Side, seed: int) -> float:
        return self.score(side, seed)


@dataclass(frozen=True)
class Edit:
    """Takes `gain` of the score off it, and adds Gaussian noise of its own."""

    gain: float = 0.0
    noise: float = 0.0


NO_OP = Edit()


@dataclass
class Tally:
    kept: list[bool] = field(default_factory=list)
    # Of both sides together.
    runs: list[int] = field(default_factory=list)

    @property
    def kept_pct(self) -> float:
        return 100 * fmean(self.kept)

    @property
    def mean_runs(self) -> float:
        return fmean(self.runs)

    def within_pct(self, runs: int) -> float:
        return 100 * fmean(each <= runs for each in self.runs)


class Night:
    """One run under `goal: lower`, from its calibration on. The true score starts at 100, and names a commit."""

    def __init__(self, kind: NoiseKind, rng: random.Random, check: Check, run_s: float = 1.0) -> None:
        self.rng, self.check, self.run_s = rng, check, run_s
        self.machine = kind(rng)
        self.runs = 0
        self.true_score = 100.0
        found = calibrate(
            self._measure(100.0, 100.0),
            goal="lower",
            max_runs=check.runs,
            timed=False,
            clock=self._clock,
            rng=rng,
        )
        self.state = RunState.measured(Baseline(score=found.score, noise=found.noise), "100.0")

    def attempt(self, edit: Edit, bundles: tuple[int, ...] = ()) -> Experiment:
        candidate = self.true_score * (1 - edit.gain)
        measure = self._measure(self.true_score, candidate, edit.noise)
        criteria = criteria_for(self.check, self.state)
        decision = compare(criteria, measure, self.rng)
        status = decision.status
        if status == "kept_equal" and criteria.last_gain:
            measure = self._measure(float(criteria.last_gain), candidate, edit.noise)
            if compare(criteria.for_last_gain(), measure, self.rng).status == "discarded":
                status = "discarded"
        experiment = Experiment(
            id=len(self.state.experiments) + 1,
            title="",
            status=status,
            commit=repr(candidate),
            score=decision.score,
            baseline_score=decision.best_score,
            confidence=decision.confidence,
            samples=decision.pairs,
            near_miss=decision.near_miss,
            bundles=bundles,
        )
        self.state.add(experiment)
        if experiment.kept:
            self.true_score = candidate
        return experiment

    def verify(self, true_score: float) -> Gain:
        assert self.state.noise
        measure = self._measure(100.0, true_score)
        return measure_gain(measure, goal="lower", noise=self.state.noise, rng=self.rng, clock=self._clock)

    def _clock(self) -> float:
        return self.runs * self.run_s

    def _measure(self, best: float, candidate: float, noise: float = 0.0) -> ScoreFunction:
        def measure(side: Side, _seed: int) -> float:
            self.runs += 1
            if side == "best":
                return best * self.machine()
            return candidate * self.machine() * (self.rng.gauss(1, noise) if noise else 1)

        return ScoreFunction(measure)


def verdicts(
    kind: NoiseKind, edits: Sequence[Edit], nights: int, *, runs: int | None = None, run_s: float = 1.0
) -> dict[Edit, Tally]:
    """How each edit fares over many nights, each of which tries them all in a new order."""
    rng = random.Random(1)
    tallies: dict[Edit, Tally] = defaultdict(Tally)
    for _ in range(nights):
        night = Night(kind, rng, Check(runs=runs), run_s)
        for edit in rng.sample(edits, len(edits)):
            before = night.runs
            tallies[edit].kept.append(night.attempt(edit).kept)
            tallies[edit].runs.append(night.runs - before)
    return tallies


def verifications(kind: NoiseKind, gain: float, nights: int, run_s: float = 1.0) -> list[Gain]:
    rng = random.Random(2)
    return [Night(kind, rng, Check(), run_s).verify(100 * (1 - gain)) for _ in range(nights)]


def coverage_pct(gains: Sequence[Gain], gain: float) -> float:
    return 100 * fmean(each.low_pct <= 100 * gain <= each.high_pct for each in gains)


@dataclass
class Recovery:
    """Per night: the true gain in percent and the bundles judged. Per verdict on no real gain: kept or not."""

    gain_pct: list[float] = field(default_factory=list)
    bundles: list[int] = field(default_factory=list)
    false_keeps: list[bool] = field(default_factory=list)


def recovery(edits: Sequence[Edit], nights: int, *, bundling: bool) -> Recovery:
    """What nights of these edits gain at 3% Gaussian noise, with or without judging near misses together."""
    rng, result = random.Random(3), Recovery()
    for _ in range(nights):
        night, tried = Night(gaussian, rng, Check()), {}
        for edit in rng.sample(edits, len(edits)):
            tried[night.attempt(edit).id] = edit
            if bundling and (members := next_bundle(night.state)):
                joined = Edit(1 - math.prod(1 - tried[each.id].gain for each in members))
                tried[night.attempt(joined, tuple(each.id for each in members)).id] = joined
        result.gain_pct.append(100 - night.true_score)
        result.bundles.append(len(tried) - len(edits))
        result.false_keeps += [each.kept for each in night.state.experiments if tried[each.id].gain <= 0]
    return result


def slide(
    kind: NoiseKind, loss: float, edits: int, nights: int, run_s: float = 1.0
) -> tuple[float, list[float]]:
    """Under `keep_if_equal`: the share of edits kept that each lose `loss`, and each night's true loss."""
    rng, kept, lost = random.Random(4), [], []
    for _ in range(nights):
        night = Night(kind, rng, Check(keep_if_equal=True), run_s)
        kept += [night.attempt(Edit(-loss)).kept for _ in range(edits)]
        lost.append(night.true_score - 100)
    return 100 * fmean(kept), lost
