"""python -m benchmarks.speed_ups [--clones FOLDER] [PROJECT or COMMIT...]

For each commit, its parent gets a workload and a generated `same`, and an agent proposes the commit's change.
The true gain is measured apart from the engine. Exits 1 unless 90% of the gains of 3% or more that keep
behaviour are verified.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.scratch import scratch_repo
from benchmarks.speed_ups.commits import PROJECTS
from tests.support.scripted import improve_md

WORKLOADS = Path(__file__).with_name("workloads")
SMALLEST_GAIN = 3.0
MOST_PAIRS = 81


def shell(command, folder):
    return subprocess.run(
        ["bash", "-ec", command], cwd=folder, check=True, capture_output=True, text=True
    ).stdout


def true_gain(run, before, after):
    """Percent, by the median of as many pairs as show on which side of SMALLEST_GAIN it lies.

    Both sides share one core, so that they meet the same machine.
    """
    core = min(os.sched_getaffinity(0))
    gains = []
    for seed in range(MOST_PAIRS):
        argv = ["taskset", "-c", str(core), "bash", "-c", f"AUTOIMPROVE_SEED={seed} {run}"]
        pair = [
            subprocess.Popen(argv, cwd=each, stdout=subprocess.PIPE, text=True) for each in (before, after)
        ]
        old, new = (float(re.search(r"cpu_ms=(\S+)", each.communicate()[0])[1]) for each in pair)
        gains.append(100 * (1 - new / old))
        lead = sum(1 if each >= SMALLEST_GAIN else -1 for each in gains)
        if abs(lead) >= 3 * len(gains) ** 0.5:  # A sign test, at three standard errors.
            break
    return statistics.median(gains)


def replay(name, clones, workload, commit):
    """A line about the commit, and whether it was verified. That is None for a commit that does not count."""
    project, (file,) = PROJECTS[name], WORKLOADS.glob(f"{name}_workload.*")
    run, git = f"{project.interpreter} {file.name} {workload}", f"git -C {shlex.quote(str(clones / name))}"
    with scratch_repo() as repo:
        outside = repo.path.parent
        (outside / "node_modules").symlink_to(clones / "node_modules")
        shell(f"{git} archive {commit}^ | tar x", repo.path)
        shell(f"{git} diff {commit}^ {commit} -- {' '.join(project.scope)} > change.patch", outside)
        shutil.copy(file, repo.path)
        shutil.copytree(repo.path, outside / "after", symlinks=True)
        shell("git apply ../change.patch", outside / "after")
        gain = true_gain(run, repo.path, outside / "after")
        if gain < SMALLEST_GAIN:
            return f"{gain:.1f}%, too small", None
        change = None
        if example := project.differences.get(commit):
            old, new = (shell(example, each).strip() for each in (repo.path, outside / "after"))
            assert old != new, f"`{example}` shows no change of behaviour"
            change = f"changes behaviour (`{example}` gave {old!r}, and gives {new!r})"
        missed = miss(repo, project, run)
    if change:
        return f"{gain:.1f}%, {change}, {missed or 'yet was verified'}", None
    return f"{gain:.1f}%, {missed or 'verified'}", not missed


def miss(repo, project, run):
    """Why the engine did not verify the change, if it did not."""
    spec = improve_md(
        f"git apply {repo.path.parent}/change.patch",
        scope=", ".join(project.scope),
        check="score: benchmarks\ncoverage: off",
        stop="rounds: 1",
        test=project.test,
        run=run,
    )
    # One of the projects ignores every file that it does not list.
    repo.commit({"improve.md": spec.replace("tiny", "faster"), ".gitignore": "__pycache__/\n"})
    repo.cli("bootstrap", "--yes", "--answer=same=yes", "--answer=measure=no", timeout_s=1800)
    if not repo.json("validate")["check"]["same"]:
        return "no `same` could be generated"
    repo.git("commit", "-qam", "Add same", "--allow-empty")
    summary = json.loads(repo.start("run", "--yes", "--json").communicate()[0])
    if "error" in summary:
        return summary["error"]
    (experiment,) = repo.json("log")
    if experiment["status"] != "kept":
        pairs = " ".join(f"{each['best']}>{each['candidate']}" for each in experiment["samples"])
        evidence = experiment["output"][:2000] or f"Measured {summary['pairing']}: {pairs}"
        return f"{experiment['status']}: {experiment['reason']}\n{evidence}".strip()
    if summary.get("unverified") or not (summary["verified"] or {}).get("holds"):
        return f"kept, but not verified: {summary['verified']} {summary['caveats']}"
    return None


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument(
        "--clones", type=Path, default=Path(".cache/speed-ups"), help="Missing ones are cloned."
    )
    parser.add_argument("only", nargs="*")
    options = parser.parse_args()
    clones, verified = options.clones.resolve(), []
    clones.mkdir(parents=True, exist_ok=True)
    for name, project in PROJECTS.items():
        chosen = [
            (workload, commit)
            for workload, commits in project.commits.items()
            for commit in commits
            if not options.only or {name, commit} & set(options.only)
        ]
        if chosen and not (clones / name).exists():
            shell(f"git clone -q --bare https://github.com/{project.repository} {name}", clones)
        if chosen:
            shell(project.install, clones)
        for workload, commit in chosen:
            started = time.monotonic()
            line, counted = replay(name, clones, workload, commit)
            print(f"{name} {commit} {workload} ({time.monotonic() - started:.0f} s): {line}", flush=True)
            if counted is not None:
                verified.append(counted)
    print(
        f"Verified: {sum(verified)} of the {len(verified)} that gain {SMALLEST_GAIN:g}% or more and keep behaviour."
    )
    sys.exit(sum(verified) < 0.9 * len(verified))


if __name__ == "__main__":
    main()
