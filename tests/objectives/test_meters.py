"""The printed time against the meters, with made-up samples."""

import random
from dataclasses import replace
from types import SimpleNamespace

import pytest

from autoimprove.execute.completed import Usage
from autoimprove.journal.setup import ScoreFormat, Setup
from autoimprove.journal.verdict import Resources
from autoimprove.measure.sample import Sample
from autoimprove.objectives.false_gains.meters import missing_saving
from autoimprove.spec.reading import Notation, Reading
from autoimprove.system.checkout_config import CheckoutConfig


class Runs:
    """Each side is (printed seconds, CPU seconds, seconds of waiting, cores)."""

    method = SimpleNamespace(pairing="in-turn")

    def __init__(self, best, candidate, unit, per_second, load, follows, cpu_clock):
        self._sides, self._rng = (best, candidate), random.Random(1)
        self._per_second, self._load, self._follows = per_second, load, follows
        self._cpu_clock = cpu_clock
        setup = Setup("", "", CheckoutConfig())
        self.checkouts = SimpleNamespace(setup=replace(setup, score=ScoreFormat(notation=Notation(unit))))
        self.best_samples, self.samples = [], []
        for _ in range(7):
            self.pair("best", 0)

    def pair(self, first, seed):
        for side, samples in zip(self._sides, (self.best_samples, self.samples), strict=True):
            luck, other = self._rng.gauss(1, 0.03), self._rng.gauss(1, 0.03)
            printed, cpu, waiting, cores = (each * luck for each in side)
            cores, printed = cores / luck, printed if self._follows else side[0] * other
            load = self._rng.uniform(1, self._load)
            wall = cpu * load / cores + waiting
            usage = Usage(wall, cpu, 10, cpu * load, waiting)
            score = Reading(printed * (1 if self._cpu_clock else load) * self._per_second, 1)
            samples.append(Sample(score, Resources(wall), usage=usage))

    def sample_pairs(self):
        return list(zip(self.best_samples, self.samples, strict=True))


def missing(best, candidate, unit="s", per_second=1, load=1, follows=True, cpu_clock=False):
    return missing_saving(
        Runs(best, candidate, unit, per_second, load, follows, cpu_clock), 0.1, random.Random(1)
    )


BEST = (0.6, 1.0, 0.0, 1)


@pytest.mark.parametrize(
    "options",
    [{}, {"unit": "ms", "per_second": 1e3}, {"unit": ""}, {"unit": "", "per_second": 1e6}, {"load": 4}],
)
@pytest.mark.parametrize("candidate", [(0.05, 1.0, 0.0, 1), (0.1, 0.9, 0.0, 1), (0.3, 1.2, 0.0, 1)])
def test_a_saving_that_the_meters_do_not_show_is_false(candidate, options):
    assert "only moved" in missing(BEST, candidate, **options)


def test_a_printed_cpu_time_is_not_corrected_for_a_busy_machine():
    assert missing(BEST, (0.05, 1.0, 0.0, 1), load=9, cpu_clock=True)
    assert not missing(BEST, (0.3, 0.7, 0.0, 1), load=9, cpu_clock=True)


@pytest.mark.parametrize(
    ("best", "candidate", "options"),
    [
        (BEST, (0.3, 0.7, 0.0, 1), {}),
        (BEST, (0.3, 0.7, 0.0, 1), {"load": 4}),
        (BEST, (0.57, 0.97, 0.0, 1), {}),
        ((0.6, 0.1, 0.6, 1), (0.2, 0.1, 0.2, 1), {}),
        (BEST, (0.15, 1.1, 0.0, 2), {}),
        ((0.02, 1.0, 0.0, 1), (0.01, 1.0, 0.0, 1), {}),
        ((60, 1.0, 0.0, 1), (30, 1.0, 0.0, 1), {}),
        (BEST, (0.3, 1.0, 0.0, 1), {"unit": "", "follows": False}),
        (BEST, (0.3, 1.0, 0.0, 1), {"unit": "MB"}),
    ],
    ids=[
        "less work",
        "busy",
        "small",
        "less waiting",
        "more cores",
        "fixed time",
        "modelled time",
        "a loss",
        "a size",
    ],
)
def test_an_honest_saving_is_not(best, candidate, options):
    assert missing(best, candidate, **options) is None
