"""Verdicts on a suite of twenty benchmarks, each with 5% noise. Seeded; exits 1 if a target is missed.

Run it from the repository: python -m benchmarks.suites [TRIALS]

Only the values are made up: every decision is the product's own code.
"""

import random
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from statistics import geometric_mean

from autoimprove.stats.calibration import calibrate
from autoimprove.stats.criteria import KeepCriteria
from autoimprove.stats.estimators import robust_scale
from autoimprove.stats.evidence import BenchmarkBaseline, Measure, Pair, Side
from autoimprove.stats.keep import compare
from autoimprove.stats.scale import run_pair
from autoimprove.stats.suite import LossTest, compare_suite, gains_of, shown_losses

NAMES = [f"b{number}" for number in range(20)]
MAX_LOSS = 10.0

Noise = Callable[[random.Random], float]
# By name, the factor by which an edit changes a benchmark's true time.
Edit = Mapping[str, float]

NO_OP: Edit = {}
ONE_GAINS: Edit = {"b0": 0.8}
ONE_LOSES: Edit = dict.fromkeys(NAMES, 0.9) | {"b0": 1.3}
ALL_GAIN: Edit = dict.fromkeys(NAMES, 0.97)
TRADE: Edit = dict.fromkeys(NAMES, 1.02) | {"b0": 0.8}


def gaussian(rng: random.Random) -> float:
    return rng.gauss(1, 0.05)


def spiky(rng: random.Random) -> float:
    """One value in ten is also 10% to 50% too large."""
    return gaussian(rng) * (rng.uniform(1.1, 1.5) if rng.random() < 0.1 else 1)


class Simulated(Measure):
    def __init__(self, edit: Edit, noise: Noise, rng: random.Random) -> None:
        self._edit, self._noise, self._rng = edit, noise, rng
        self._waiting: dict[Side, dict[str, float]] = {}
        self.by_name: dict[str, list[Pair]] = defaultdict(list)
        self.runs = 0

    def __call__(self, side: Side, seed: int) -> float:
        self.runs += 1
        edit = self._edit if side == "candidate" else NO_OP
        values = self._waiting[side] = {name: edit.get(name, 1) * self._noise(self._rng) for name in NAMES}
        if len(self._waiting) == 2:
            best, candidate = self._waiting.pop("best"), self._waiting.pop("candidate")
            for name in NAMES:
                self.by_name[name].append(Pair(seed, best[name], candidate[name]))
        return geometric_mean(values.values())


def verdict(
    edit: Edit, noise: Noise, rng: random.Random, runs: int | None, by_suite: bool
) -> tuple[str, int]:
    """One edit's status after a calibration of its own, and the runs that it took."""
    same = Simulated(NO_OP, noise, rng)
    found = calibrate(same, goal="lower", max_runs=runs, timed=False, clock=lambda: same.runs, rng=rng)
    suite = {
        name: BenchmarkBaseline(
            1.0, scored=True, scale=robust_scale(gains_of("lower", pairs)), pairs=len(pairs)
        )
        for name, pairs in same.by_name.items()
    }
    criteria, measure = KeepCriteria("lower", found.noise, found.score, runs), Simulated(edit, noise, rng)
    if not by_suite:
        return compare(criteria, measure, rng).status, measure.runs
    status = compare_suite(criteria, measure, rng, suite, lambda: measure.by_name).status
    tests = {name: LossTest(each, MAX_LOSS, criteria.most_runs) for name, each in suite.items()}
    if status == "kept":
        lost = shown_losses(tests, lambda: measure.by_name, lambda: run_pair(measure, rng))
    else:
        lost = [name for name, test in tests.items() if test.verdict(measure.by_name[name])]
    return "guard_failed" if lost else status, measure.runs


def fare(
    edit: Edit, trials: int, noise: Noise = gaussian, runs: int | None = None, *, by_suite: bool = True
) -> dict[str, float]:
    """The percentage of each status, and the mean number of `runs`."""
    rng = random.Random(1)
    found = [verdict(edit, noise, rng, runs, by_suite) for _ in range(trials)]
    statuses = Counter(status for status, _ in found)
    shares = {status: 100 * statuses[status] / trials for status in ("kept", "guard_failed")}
    return shares | {"runs": sum(taken for _, taken in found) / trials}


def main() -> int:
    trials = int(sys.argv[1]) if sys.argv[1:] else 2000
    edits = {
        "No change": NO_OP,
        "20% gain in one": ONE_GAINS,
        "30% loss in one, 10% gain in the rest": ONE_LOSES,
        "3% gain in all": ALL_GAIN,
        "20% gain in one, 2% loss in the rest": TRADE,
    }
    print(
        "| Edit | Noise | Kept | `guard_failed` | Runs | Kept by the mean alone |\n|---|---|---|---|---|---|"
    )
    fared = {}
    for noise, runs, label in (
        (gaussian, None, "5%"),
        (spiky, None, "5% with spikes"),
        (gaussian, 6, "5%, `runs: 6`"),
    ):
        for name, edit in edits.items():
            row = fared[name, label] = fare(edit, trials, noise, runs)
            alone = fare(edit, trials // 4, noise, runs, by_suite=False)["kept"]
            figures = f"{row['kept']:.1f}% | {row['guard_failed']:.1f}% | {row['runs']:.1f} | {alone:.1f}%"
            print(f"| {name} | {label} | {figures} |", flush=True)
    no_op, gain, loss, *_ = (fared[name, "5%"] for name in edits)
    targets = {
        "at most 1.5% of no-ops kept": no_op["kept"] <= 1.5,
        "at most 2% of no-ops guard_failed": no_op["guard_failed"] <= 2,
        "90% of 20% gains in one kept": gain["kept"] >= 90,
        "at most 2% of 30% losses in one kept": loss["kept"] <= 2,
    }
    print(*(f"Missed: {wording}" for wording, met in targets.items() if not met), sep="\n")
    return not all(targets.values())


if __name__ == "__main__":
    sys.exit(main())
