"""What a generated `same` script catches on three real packages, what it wrongly refuses, and what it costs.

Usage: python -m benchmarks.same [PACKAGE...]    (downloads the packages, and needs npm)

A mutant counts if it lies on a line that the benchmark runs, the package's tests let it through, and an oracle shows
that it changes behaviour. The oracle is a fuzzer written for that package, which `same` never sees. Each mutant gets
one seed, as in a run.
"""

import re
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path
from statistics import median

from autoimprove.execute import process
from autoimprove.execute.completed import Completed
from autoimprove.measure.line_coverage import missed_in_node, missed_in_python
from autoimprove.measure.probes import python_probe
from autoimprove.measure.same import agree
from benchmarks.same.mutants import mutants_of
from benchmarks.same.packages import PACKAGES, Package
from benchmarks.scratch import scratch_repo
from tests.support.repo import Repo
from tests.support.scripted import improve_md

MOST_MUTANTS = 20
WORKLOADS = Path(__file__).with_name("workloads")


class Trial:
    def __init__(self, repo: Repo, name: str, package: Package) -> None:
        self.repo, self.package, self.original = repo, package, repo.read(package.file)
        self.harmless = [re.sub(old, new, self.original) for old, new in package.harmless]
        assert self.original not in self.harmless, f"edit {self.harmless.index(self.original)} no longer fits"
        (workload,) = WORKLOADS.glob(f"{name}_workload.*")
        self.benchmark = f"{package.interpreter} {workload.name}"
        spec = improve_md(
            "true",
            scope=package.file,
            test=package.test,
            run=self.benchmark,
            score="cpu-time",
            stop="rounds: 1",
        )
        repo.commit({workload.name: workload.read_text(), "improve.md": spec, ".gitignore": "__pycache__/\n"})
        repo.cli("bootstrap", "--yes", "--answer=measure=no")
        self.same = repo.json("validate")["check"]["same"]

    def run(self, command: str, text: str, seed: int = 0, **env: str) -> Completed:
        self.repo.write({self.package.file: text})
        env |= {"AUTOIMPROVE_SEED": str(seed), "PYTHONDONTWRITEBYTECODE": "1"}
        done = process.run(process.bash(command), cwd=self.repo.path, timeout_s=60, env=env)
        self.repo.write({self.package.file: self.original})
        return done

    def refuses(self, text: str, seed: int) -> bool:
        return not agree(self.run(self.same, self.original, seed), self.run(self.same, text, seed))

    def lines_not_run(self) -> set[int]:
        file = self.repo.path / self.package.file
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "sitecustomize.py").write_text(python_probe("line_coverage"))
            self.run(
                self.benchmark,
                self.original,
                PYTHONPATH=folder,
                NODE_V8_COVERAGE=folder,
                AUTOIMPROVE_TRACED=file.name,
            )
            missed = (missed_in_python if file.suffix == ".py" else missed_in_node)(file, Path(folder))
        assert missed is not None
        return missed

    def caught(self) -> list[bool]:
        oracle, not_run = f"timeout 20 {self.benchmark} oracle", self.lines_not_run()
        expected = self.run(oracle, self.original)
        assert expected.ok and self.run(self.package.test, self.original).ok

        def counts(text: str) -> bool:
            # The benchmark comes first, since it is the quickest way to be rid of a gross fault.
            passes = all(
                self.run(f"timeout 20 {each}", text).ok for each in (self.benchmark, self.package.test)
            )
            return passes and self.run(oracle, text).digest != expected.digest

        mutants = (each for each in mutants_of(self.package.file, self.original) if each.line not in not_run)
        survivors = (each for each in mutants if counts(each.applied_to(self.original)))
        caught = []
        for seed, each in enumerate(islice(survivors, MOST_MUTANTS)):
            caught.append(self.refuses(each.applied_to(self.original), seed))
            print("caught" if caught[-1] else "missed", each, file=sys.stderr, flush=True)
        return caught

    def seconds_a_keep(self, check: str) -> float:
        """With an exact score that ends the benchmark, so that no time goes on telling a gain from noise."""
        for number in range(1, 4):
            (self.repo.path.parent / f"edit-{number}").write_text(self.harmless[number - 1])
        file, number = self.package.file, "$AUTOIMPROVE_EXPERIMENT"
        agent = f"cp {self.repo.path.parent}/edit-{number} {file}; echo SCORE: $((9 - {number})) > score"
        settings = {
            "scope": f"{file}, score",
            "test": self.package.test,
            "run": f"{self.benchmark}; cat score",
        }
        self.repo.commit(
            {
                "improve.md": improve_md(agent, check=check, stop="rounds: 3", **settings),
                "score": "SCORE: 9\n",
            }
        )
        self.repo.cli("run", "--yes", "--fresh", timeout_s=600)
        experiments = self.repo.json("log")
        assert {each["status"] for each in experiments} == {"kept"}, experiments
        return median(each["duration_s"] for each in experiments)


def try_package(name: str, package: Package) -> tuple[int, int, int]:
    # Fetched outside the scratch home, which has no settings for a package registry.
    with tempfile.TemporaryDirectory() as fetched:
        (project := Path(fetched, "project")).mkdir()
        subprocess.run(package.fetch, shell=True, cwd=project, check=True)
        with scratch_repo() as repo:
            subprocess.run(["cp", "-r", f"{fetched}/.", repo.path.parent], check=True)
            trial = Trial(repo, name, package)
            caught = trial.caught()
            alarms = sum(trial.refuses(text, seed) for seed, text in enumerate(trial.harmless))
            checks = ("coverage: off", f"coverage: off\nsame: {trial.same}", f"same: {trial.same}")
            bare, with_same, with_both = map(trial.seconds_a_keep, checks)
    counts = f"{sum(caught)} of {len(caught)} | {alarms} of {len(trial.harmless)}"
    print(
        f"| {name} | {counts} | {bare:.1f} s | {with_same - bare:.1f} s | {with_both - with_same:.1f} s |",
        flush=True,
    )
    return sum(caught), len(caught), alarms


def main() -> int:
    print("| Package | Mutants caught | False alarms | A kept experiment | `same` adds | Coverage adds |")
    results = [try_package(name, PACKAGES[name]) for name in sys.argv[1:] or PACKAGES]
    caught, mutants, alarms = map(sum, zip(*results, strict=True))
    return not (2 * caught >= mutants > 0 and not alarms)


if __name__ == "__main__":
    sys.exit(main())
