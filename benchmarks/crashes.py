"""Kill the engine at random moments and at every write, and check that the same command resumes it whole.

Usage: python -m benchmarks.crashes [KILLS]
"""

import itertools
import random
import signal
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from benchmarks.scratch import scratch_repo
from tests.support import crashes
from tests.support.forked import ForkedRepo

ROUNDS = 6
# Each of three experiments pins a commit and is journalled, with a kill before and after.
FEWEST_BOUNDARIES = 12
SIGNALS = (signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGTERM, signal.SIGKILL, signal.SIGHUP)


def at_every_boundary(workers: int) -> int:
    for boundary in itertools.count(1):
        with scratch_repo() as repo:
            before = crashes.crash_project(repo, 3, workers)
            if not crashes.killed_at_boundary(repo, boundary):
                assert boundary > FEWEST_BOUNDARIES, "the writes that this kills at have moved"
                return boundary - 1
            crashes.assert_resumes_whole(repo, 3, before)
    raise AssertionError


def on_a_second_night() -> str:
    for boundary in itertools.count(1):
        with scratch_repo() as repo:
            before = crashes.second_night(repo)
            if not crashes.killed_at_boundary(repo, boundary, "--again"):
                return f"--again on a moved main: resumed whole after {boundary - 1} boundary kills"
            crashes.assert_second_night_whole(repo, before)
    raise AssertionError


def at_random_moments(workers: int, wanted: int) -> int:
    with scratch_repo() as repo:
        crashes.crash_project(repo, ROUNDS, workers)
        forked = ForkedRepo(repo.path)
        forked.cli("--version")  # The fork server's start is no part of a run's time.
        started = time.monotonic()
        forked.cli("--yes")
        whole_s = time.monotonic() - started
    rng, kills = random.Random(workers), 0
    while kills < wanted:
        with scratch_repo() as repo:
            before = crashes.crash_project(repo, ROUNDS, workers)
            kills += crashes.killed_after(repo, rng.uniform(0.1, 1) * whole_s, SIGNALS[kills % len(SIGNALS)])
            crashes.assert_resumes_whole(repo, ROUNDS, before)
    return kills


def kill_and_resume(workers: int, wanted: int) -> str:
    boundaries, moments = at_every_boundary(workers), at_random_moments(workers, wanted)
    return (
        f"parallel: {workers}: resumed whole after {boundaries} boundary kills and {moments} random signals"
    )


def main() -> None:
    each = (int(sys.argv[1]) if sys.argv[1:] else 200) // 2
    with ProcessPoolExecutor(2) as pool:
        for line in pool.map(kill_and_resume, (1, 3), (each, each)):
            print(line)
    print(on_a_second_night())


if __name__ == "__main__":
    main()
