"""Times a workload in a child process, or checks that its output is that of the original package.

Usage: harness.py time|compare WORKLOAD

A workload is a module with `results(rng)`. The score is the child's CPU time, start-up and imports included.
"""

import hashlib
import importlib
import os
import random
import resource
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def digest_from(package_folder, workload):
    argv = [sys.executable, __file__, "child", workload, str(package_folder)]
    return subprocess.run(argv, stdout=subprocess.PIPE, check=True).stdout


def children_cpu_s():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def main(mode, workload, package_folder=None):
    if mode == "child":
        sys.path.insert(0, package_folder)
        rng = random.Random(os.environ.get("AUTOIMPROVE_SEED", "0"))
        results = importlib.import_module(workload).results(rng)
        print(hashlib.sha256(repr(list(results)).encode()).hexdigest())
    elif mode == "compare":
        if digest_from(HERE.parent, workload) != digest_from(HERE / "original", workload):
            sys.exit("The output differs from the original package's.")
    else:
        # Not 0 at the start: a shell that hands its process over also hands over its children's time.
        before = children_cpu_s()
        digest_from(HERE.parent, workload)
        print(f"METRIC cpu_ms={1000 * (children_cpu_s() - before):.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
