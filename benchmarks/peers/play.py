"""One tool on one problem and seed."""

import multiprocessing
import os
import random
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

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
