"""Experiments per hour with 8 workers against one, when agents take 10 s and the score is fast and exact.

Usage: python -m benchmarks.parallel

Every second experiment is an independent gain, and each of them must be in the final tree.
"""

import sys

from benchmarks.scratch import scratch_repo
from tests.support.crashes import SUM
from tests.support.scripted import improve_md

TURNS = 6
WORKERS, LEAST_RATIO = 8, 6.5
AGENT = "sleep 10; n=$AUTOIMPROVE_EXPERIMENT; echo $((n % 2 ? 90 : 110)) > parts/$n"


def per_hour(workers: int) -> float:
    rounds = TURNS * workers
    with scratch_repo() as repo:
        settings = {"stop": f"rounds: {rounds}", "agent": f"parallel: {workers}"}
        spec = improve_md(AGENT, scope="parts/", test="! grep -qvx '[0-9]*' parts/*", run=SUM, **settings)
        repo.commit({"improve.md": spec, **{f"parts/{number}": "100\n" for number in range(1, rounds + 1)}})
        summary = repo.json("--yes")
    gains = (summary["baseline_score"] - summary["best_score"]) / 10
    rate = 3600 * rounds / summary["duration_s"]
    print(
        f"parallel: {workers}: {rate:.0f} experiments an hour; {gains:.0f} of {rounds // 2} gains in the final tree"
    )
    assert gains == rounds // 2
    return rate


def main() -> None:
    alone = per_hour(1)
    ratio = per_hour(WORKERS) / alone
    print(f"{ratio:.2f}x (at least {LEAST_RATIO}x)")
    sys.exit(0 if ratio >= LEAST_RATIO else 1)


if __name__ == "__main__":
    main()
