import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from autoimprove.execute import process
from tests.support.scripted import cost, light_project, project, run

# Prints the command's peak memory in MiB, itself included.
PEAK = """
import resource, sys
from autoimprove.__main__ import main
try:
    main()
finally:
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10))
"""


def test_floods_and_huge_files_get_a_verdict_in_bounded_memory(repo):
    in_bench = "import os, sys\nif 'bench' in sys.argv[0]:\n    {}\n".format
    limits = {
        cost(1, extra=in_bench("os.system('yes')")): ("error", "too much output"),
        cost(2, extra=in_bench("os.system('head -c 20M /dev/zero')")): ("error", "more than 8 MiB"),
        cost(3, extra="import os\nos.system('cat /dev/zero')\n"): ("test_failed", "too much output"),
        "yes": ("error", "too much output"),
        "truncate -s 20G lib.py": ("rejected", "exceed 50 MiB"),
        "mkdir many; cd many; touch $(seq 2100)": ("rejected", "more than 2000 files"),
        "mkfifo pipe; rm lib.py; mkdir lib.py; touch lib.py/a": ("test_failed", "status 1"),
        cost(90, extra=in_bench("os.write(1, bytes(range(256)) * 99 + b'\\n')")): ("kept", ""),
    }
    project(repo, list(limits), scope=".", check="coverage: off")
    # By way of a shell, since a process starts with the peak of the one that it was forked from.
    argv = ["bash", "-c", '"$@"; exit', "-", sys.executable, "-c", PEAK, "--yes"]
    done = subprocess.run(argv, cwd=repo.path, capture_output=True, text=True)
    log = json.loads(repo.cli("log", "--json").stdout)
    for each, (status, words) in zip(log, limits.values(), strict=True):
        assert each["status"] == status and words in each["reason"], (each["id"], each["reason"])
    assert int(done.stdout.split()[-1]) < 200


def test_a_regex_that_backtracks_for_ever_is_cut_off(repo):
    bench = "import lib\nprint('a' * lib.MEMORY + '!' * (lib.MEMORY > 10), lib.COST)"
    light_project(
        repo,
        [cost(1, memory=200)],
        test=None,
        run="python3 bench.py",
        files={"bench.py": bench},
        score=r"^(?:a|aa|a{1,3})+ (\d+)",
    )
    _, log = run(repo)
    assert log[0]["status"] == "error" and "no score" in log[0]["reason"]


@pytest.mark.slow
def test_a_daemon_that_is_still_starting_is_ended_too(tmp_path):
    argv = process.bash("setsid env sleep 603 >/dev/null 2>&1 & echo $!")
    # Several at once, so that some are caught between their fork and their exec.
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda _: process.run(argv, cwd=tmp_path, timeout_s=30), range(200)))
    time.sleep(0.2)
    assert end_daemons([int(done.stdout) for done in results], tmp_path) == 0

    # Left to itself, the same command does leave a daemon that this test can see.
    unsupervised = subprocess.run(argv, cwd=tmp_path, capture_output=True, check=True)
    assert end_daemons([int(unsupervised.stdout)], tmp_path) == 1


def end_daemons(pids, folder):
    """Kill those that are alive, and count them. The folder tells ours from one that took over the id."""
    ended = 0
    for pid in pids:
        with suppress(psutil.Error):
            if (daemon := psutil.Process(pid)).cwd() == str(folder.resolve()):
                daemon.kill()
                ended += 1
    return ended
