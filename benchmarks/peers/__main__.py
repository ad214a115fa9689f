"""The same scripted model and number of calls for every tool. What each returns is judged by its true score.

Usage: make bench-peers    (about half an hour on two cores)
"""

import argparse
import itertools
import math
import multiprocessing
import os
import random
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from statistics import fmean, stdev

import numpy as np

from benchmarks.peers.circles import CIRCLES
from benchmarks.peers.server import CALLS, Trial, serving
from benchmarks.peers.tools import TOOLS
from benchmarks.problems import DECEPTIVE, NOISY

PROBLEMS = {"circles": CIRCLES, "deceptive": DECEPTIVE, "noisy": NOISY}


def play(tool: str, problem: str, seed: int) -> tuple[float, int]:
    """The true score, and the evaluations spent."""
    trial = Trial(PROBLEMS[problem], seed)
    random.seed(seed)
    np.random.seed(seed)
    with tempfile.TemporaryDirectory() as folder, serving(trial):
        with open(log := Path(folder, "log"), "w") as file:
            for descriptor in (1, 2):
                os.dup2(file.fileno(), descriptor)
        os.environ["AUTOIMPROVE_HOME"] = f"{folder}/home"
        os.chdir(tempfile.mkdtemp(dir=folder))
        try:
            best = TOOLS[tool](trial)
            assert trial.calls == CALLS, f"{trial.calls} calls"
        except Exception as error:
            raise RuntimeError(f"{tool} on {problem}, seed {seed}:\n{log.read_text()[-3000:]}") from error
    return trial.problem.true_score(trial.program_in(best)), trial.evaluations


def play_apart(plan: tuple[str, str, int]) -> tuple[float, int]:
    """In a new process, since the tools keep global state."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        result = pool.submit(play, *plan).result()
    print(*plan, *result, file=sys.stderr, flush=True)
    return result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--first", type=int, default=0, help="the first seed; report from 0, and tune on others"
    )
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.seeds)
    plans = [(tool, problem, seed) for seed, problem, tool in itertools.product(seeds, PROBLEMS, TOOLS)]
    multiprocessing.set_forkserver_preload(["benchmarks.peers.tools"])
    with ThreadPoolExecutor(3) as pool:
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
