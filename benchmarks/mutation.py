"""Which small faults in the statistics and the keep rule their tests let through.

Usage: python -m benchmarks.mutation [FILE[:LINE]...] [-k EXPRESSION]    (files in autoimprove/stats; -k is pytest's)

Numbers are left alone: most are tuned, and `benchmarks.keep_rule` shows what they are worth.
"""

import argparse
import importlib
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import pytest

from benchmarks.same.mutants import mutants_of

ROOT = Path(__file__).resolve().parents[1]
# The quickest first, since the first failure ends a trial.
TESTS = ("thresholds", "statistics", "gain", "calibration", "keep", "cases", "evidence", "simulated_figures")


def tests_pass(copy: Path, expression: str, most_cpu_s: float = 0) -> bool:
    """In a fork, which has the slow imports already."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    signal.setitimer(
        signal.ITIMER_PROF, most_cpu_s
    )  # By the clock, a busy machine would seem to catch faults.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    for name in [name for name in sys.modules if name.startswith(("autoimprove", "benchmarks"))]:
        del sys.modules[name]
    sys.path.insert(0, str(copy))
    importlib.import_module("autoimprove")  # Before pytest puts the checkout first on the path.
    files = [f"tests/stats/test_{name}.py" for name in TESTS]
    os._exit(pytest.main(["-x", "--noconftest", "--tb=no", "--assert=plain", "-k", expression, *files]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("places", nargs="*")
    parser.add_argument("-k", default="")
    options = parser.parse_args()
    for name in ("scipy.stats", "hypothesis.strategies"):
        importlib.import_module(name)
    sys.dont_write_bytecode, os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = True, "1"
    tried = survived = 0
    with tempfile.TemporaryDirectory() as folder:
        stats = shutil.copytree(ROOT / "autoimprove", Path(folder, "autoimprove")) / "stats"
        shutil.rmtree(stats / "__pycache__", ignore_errors=True)
        assert tests_pass(Path(folder), options.k), "the tests fail with no fault put in"
        most_cpu_s = 3 * (os.times().children_user + os.times().children_system)
        for file in sorted(stats.glob("*.py")):
            text = file.read_text()
            for each in sorted(mutants_of(file.name, text), key=lambda each: each.offset):
                chosen = not options.places or {file.name, f"{file.name}:{each.line}"} & {*options.places}
                if each.old.isdecimal() or not chosen:
                    continue
                file.write_text(each.applied_to(text))
                tried += 1
                if tests_pass(Path(folder), options.k, most_cpu_s):
                    survived += 1
                    print(
                        each, "in", text[max(0, each.offset - 25) : each.offset + 25].split("\n"), flush=True
                    )
            file.write_text(text)
    print(f"{tried - survived} of {tried} faults were caught")
    return survived > tried / 5


if __name__ == "__main__":
    sys.exit(main())
