"""Experiments an hour with 8 workers against one, on an exact score and on a noisy one.

Usage: python -m benchmarks.parallel [exact] [noisy]

The agents only wait. Every second experiment is an independent gain, and the others are losses. A noisy score is
measured for one candidate at a time, so there the ratio depends on how long a verdict takes.
"""

import sys
from typing import NamedTuple

from benchmarks.scratch import scratch_repo
from tests.support.scripted import improve_md

TURNS, WORKERS = 6, 8
# Each part is a factor, so that a change is worth as much in a long run as in a short one.
SCORE = (
    "awk -v seed=$RANDOM 'BEGIN {{ srand(seed); score = 1000 * (1 + {noise} * (rand() + rand() + rand() - 1.5)) }} "
    '{{ score *= $1 / 100 }} END {{ print "SCORE:", score }}\' parts/*'
)


class Case(NamedTuple):
    agent_s: int
    run: str
    least_ratio: float
    # The share of the gains that must end in the final tree.
    least_kept: float


CASES = {
    "exact": Case(10, SCORE.format(noise=0), 6.5, 1.0),
    # A standard deviation of 3%, from a benchmark that takes a tenth of a second.
    "noisy": Case(30, f"sleep 0.1; {SCORE.format(noise=0.06)}", 6.0, 0.8),
}


def per_hour(case: Case, workers: int) -> float:
    rounds = TURNS * workers
    agent = f"sleep {case.agent_s}; n=$AUTOIMPROVE_EXPERIMENT; echo $((n % 2 ? 90 : 110)) > parts/$n"
    with scratch_repo() as repo:
        settings = {"stop": f"rounds: {rounds}", "agent": f"parallel: {workers}"}
        spec = improve_md(
            agent, scope="parts/", test="! grep -qvx '[0-9]*' parts/*", run=case.run, **settings
        )
        repo.commit({"improve.md": spec, **{f"parts/{number}": "100\n" for number in range(1, rounds + 1)}})
        summary = repo.json("--yes", timeout_s=3600)
        values = [repo.git("show", f"autoimprove/tiny:parts/{number}") for number in range(1, rounds + 1)]
    rate, gains = 3600 * rounds / summary["duration_s"], values.count("90")
    print(f"  parallel: {workers}: {rate:.0f} an hour; {gains} of {rounds // 2} gains in the final tree")
    assert gains >= case.least_kept * rounds / 2 and "110" not in values
    return rate


def main() -> None:
    met = True
    for name in sys.argv[1:] or CASES:
        case = CASES[name]
        print(f"{name} score, agents that take {case.agent_s} s")
        alone = per_hour(case, 1)
        ratio = per_hour(case, WORKERS) / alone
        print(f"  {ratio:.2f}x (at least {case.least_ratio}x)")
        met &= ratio >= case.least_ratio
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
