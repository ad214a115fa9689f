"""How long readiness takes on a project with a slow suite, here and at the release.

    python -m benchmarks.readiness

The suite imports the code and then waits, so the figure counts the suites that readiness waits for, and not the
machine's speed. The benchmark is a time.
"""

import argparse
import subprocess
import time

from benchmarks.release import versions
from benchmarks.scratch import scratch_repo

FILES = {
    ".gitignore": "__pycache__/\n",
    "lib.py": "def total(n):\n    return sum(i * i for i in range(n))\n",
    "bench.py": "import time, lib\nt = time.process_time()\nlib.total(600_000)\n"
    "print('SCORE:', time.process_time() - t, 's')\n",
    "same.py": "import lib\nprint(lib.total(9))\n",
}
SUITE = """\
import time, unittest, lib
class Total(unittest.TestCase):
    def test_slowly(self):
        time.sleep({seconds})
        assert lib.total(3) == 5
"""
SPEC = """\
## Change
scope: lib.py

## Check
test: python3 -m unittest
run: python3 bench.py
goal: lower
{more}

## Agent
provider: command
command: sleep 600
"""
SET_UPS = {"test and run": "", "with same and a holdout": "same: python3 same.py\nholdout: python3 bench.py"}


def seconds_until_ready(program: list[str], more: str, suite_s: float) -> float:
    """A run makes its journal once readiness is over."""
    with scratch_repo() as repo:
        repo.commit(
            {**FILES, "test_lib.py": SUITE.format(seconds=suite_s), "improve.md": SPEC.format(more=more)}
        )
        started = time.monotonic()
        with subprocess.Popen(
            [*program, "run", "--yes"],
            cwd=repo.path,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as run:
            while not (repo.path / ".autoimprove/journal.jsonl").exists():
                if run.poll() is not None:
                    raise SystemExit(f"Readiness failed with status {run.returncode}.")
                time.sleep(0.1)
            seconds = time.monotonic() - started
            run.terminate()
        return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", type=float, default=60, help="seconds that the suite takes")
    options = parser.parse_args()
    print("| Set-up | Release | Now | Ratio |\n|---|--:|--:|--:|")
    with versions() as programs:
        for name, more in SET_UPS.items():
            before, now = (seconds_until_ready(each, more, options.suite) for each in programs.values())
            print(f"| {name} | {before:.0f} s | {now:.0f} s | {now / before:.2f} |", flush=True)


if __name__ == "__main__":
    main()
