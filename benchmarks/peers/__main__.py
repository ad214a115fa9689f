"""The same scripted model and number of calls for every tool. What each returns is judged by its true score.

Usage: make bench-peers    (about half an hour on two cores)
"""

import argparse
import itertools
import math
import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean, stdev

from benchmarks.peers.play import PROBLEMS, play_apart
from benchmarks.peers.tools import TOOLS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--first", type=int, default=0, help="the first seed; report from 0, and tune on others"
    )
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.seeds)
    plans = [(tool, problem, seed) for seed, problem, tool in itertools.product(seeds, PROBLEMS, TOOLS)]
    multiprocessing.set_forkserver_preload(["benchmarks.peers.play"])
    # More than there are cores, since ShinkaEvolve mostly sleeps between polls.
    with ThreadPoolExecutor(6) as pool:
        results = dict(zip(plans, pool.map(play_apart, plans), strict=True))
    print("| Problem | Tool | True score | Evaluations |")
    missed = []
    for problem in PROBLEMS:
        found, digits = {}, 4 if problem == "circles" else 1
        for tool in TOOLS:
            scores, evaluations = zip(*(results[tool, problem, seed] for seed in seeds), strict=True)
            mean, error = found[tool] = fmean(scores), 2 * stdev(scores) / math.sqrt(len(scores))
            print(
                f"| {problem} | {tool} | {mean:.{digits}f} ± {error:.{digits}f} | {fmean(evaluations):.0f} |"
            )
        ours, theirs = found.pop("autoimprove"), max(found.values())
        lead = (ours[0] - theirs[0]) / math.hypot(ours[1], theirs[1])
        missed += [problem] * (lead < (1 if problem == "noisy" else -1))
    if missed:
        print("Missed on:", *missed)
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
