"""`search: branch` against `greedy`, with a scripted model that nudges whatever program it is shown.

Usage: python -m benchmarks.search [FIRST_SEED]    (report from 0, and tune on others)

The strategies and the keep rule are the product's own. No process is started, so many seeds are cheap.
"""

import math
import random
import sys
from statistics import fmean, stdev

from autoimprove.journal.baseline import Baseline
from autoimprove.journal.experiment import Experiment
from autoimprove.journal.state import RunState
from autoimprove.objectives.noise import criteria_for
from autoimprove.search.choose import STRATEGIES
from autoimprove.search.strategy import Task
from autoimprove.spec.model import Check
from autoimprove.stats.calibration import calibrate
from autoimprove.stats.keep import compare
from benchmarks.problems import DECEPTIVE, NOISY, SMOOTH, Problem, Program
from benchmarks.simulation import ScoreFunction

CALLS, SEEDS = 150, 100
PROBLEMS = {"smooth": SMOOTH, "deceptive": DECEPTIVE, "noisy": NOISY}


def bundled(task: Task, programs: dict[str, Program]) -> Program:
    """As a merge would join them: a member whose number has changed since is left out."""
    joined = list(programs[task.parent])
    for member in task.bundle:
        for at, (old, new) in enumerate(zip(programs[member.parent], programs[member.commit], strict=True)):
            joined[at] = new if joined[at] == old else joined[at]
    return joined


def night(strategy_name: str, problem: Problem, seed: int) -> float:
    """The true score of the best."""
    rng, programs, strategy = random.Random(seed), {"0": problem.start}, STRATEGIES[strategy_name]()

    def measure(**commits: str) -> ScoreFunction:
        return ScoreFunction(lambda side, _: problem.evaluate(programs[commits[side]], rng))

    unchanged = measure(best="0", candidate="0")
    found = calibrate(unchanged, goal="higher", max_runs=None, timed=False, clock=lambda: 0.0, rng=rng)
    state, calls = RunState.measured(Baseline(score=found.score, noise=found.noise), "0", goal="higher"), 0
    while calls < CALLS:
        task, best, number = strategy.next(state, [], rng), state.best_commit, len(state.experiments) + 1
        calls += not task.bundle
        programs[str(number)] = (
            bundled(task, programs) if task.bundle else problem.model(programs[task.parent], rng)
        )
        verdict = compare(
            criteria_for(Check(goal="higher"), state), measure(best=best, candidate=str(number)), rng
        )
        state.add(
            Experiment(
                number,
                "",
                verdict.status,
                commit=str(number),
                parent=task.parent,
                reference=best,
                score=verdict.score,
                baseline_score=verdict.best_score,
                confidence=verdict.confidence,
                runs=verdict.runs,
                samples=verdict.pairs,
                near_miss=verdict.near_miss,
                evidence=verdict.evidence,
                bundles=tuple(each.id for each in task.bundle),
            )
        )
    return problem.true_score(programs[state.best_commit])


def main() -> int:
    first = int(sys.argv[1]) if sys.argv[1:] else 0
    means = {}
    print("| Problem | Start | greedy | branch |")
    for name, problem in PROBLEMS.items():
        cells = [f"{problem.true_score(problem.start):g}"]
        for strategy in ("greedy", "branch"):
            scores = [night(strategy, problem, seed) for seed in range(first, first + SEEDS)]
            means[name, strategy] = fmean(scores)
            cells.append(f"{fmean(scores):.1f} ± {2 * stdev(scores) / math.sqrt(SEEDS):.1f}")
        print(f"| {name} | {' | '.join(cells)} |")
    ahead = {name: means[name, "branch"] - means[name, "greedy"] for name in PROBLEMS}
    return not (ahead["deceptive"] > 0 and min(ahead.values()) > -1.5)


if __name__ == "__main__":
    sys.exit(main())
