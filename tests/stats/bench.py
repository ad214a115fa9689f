"""A scripted `Measure` that records its calls, and a run to judge candidates in."""

import random

from autoimprove.journal.baseline import Baseline
from autoimprove.journal.experiment import Experiment
from autoimprove.journal.state import RunState
from autoimprove.objectives.noise import criteria_for
from autoimprove.spec.model import Check
from autoimprove.stats.calibration import calibrate
from autoimprove.stats.evidence import Measure
from autoimprove.stats.keep import compare


class Bench(Measure):
    """Each side is a number, or a function of the seed."""

    def __init__(self, best, candidate=None, run_s=1.0):
        self.sides = {"best": best, "candidate": best if candidate is None else candidate}
        self.run_s = run_s
        self.calls = []

    def __call__(self, side, seed):
        self.calls.append((side, seed))
        score = self.sides[side]
        return score(seed) if callable(score) else score

    def clock(self):
        return len(self.calls) * self.run_s

    def calibrate(self, goal="lower", max_runs=None, timed=False):
        return calibrate(
            self, goal=goal, max_runs=max_runs, timed=timed, clock=self.clock, rng=random.Random(0)
        )


def noisy(mean, sd):
    rng = random.Random(f"{mean} {sd}")
    return lambda seed: rng.gauss(mean, sd)


def seeded(mean, sd, stream=""):
    """Varies with the seed alone. Another `stream` is the same code drawing its random numbers differently."""
    return lambda seed: random.Random(f"{stream}{seed}").gauss(mean, sd)


def in_turn(*scores):
    left = list(scores)
    return lambda seed: left.pop(0) if len(left) > 1 else left[0]


def around(turn, decides):
    """The answers just below and just above a value."""
    return decides(turn - 1e-4), decides(turn + 1e-4)


class Run:
    def __init__(self, baseline, run_s=1.0, **check):
        self.check, self.best, self.rng = Check(**check), baseline, random.Random(1)
        found = Bench(baseline, run_s=run_s).calibrate(self.check.goal, self.check.runs)
        self.state = RunState.measured(Baseline(score=found.score, noise=found.noise), goal=self.check.goal)

    @property
    def criteria(self):
        return criteria_for(self.check, self.state)

    def judge(self, candidate):
        """The decision, which the run then forgets."""
        self.bench = Bench(self.best, candidate)
        return compare(self.criteria, self.bench, self.rng)

    def share_kept(self, candidate, times=200):
        return sum(self.judge(candidate).status != "discarded" for _ in range(times)) / times

    def record(self, candidate):
        decision = self.judge(candidate)
        self.state.add(
            Experiment(
                len(self.state.experiments) + 1,
                "edit",
                decision.status,
                score=decision.score,
                baseline_score=decision.best_score,
                samples=decision.pairs,
            )
        )
        if decision.status != "discarded":
            self.best = candidate
        return decision
