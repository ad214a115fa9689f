"""How long a run of 5,000 experiments takes to resume, against `status` on the same run.

Usage: python -m benchmarks.resuming [EXPERIMENTS]

A resume is timed from the command until the agent starts. The journal is a real run's, with one of its experiments
repeated. The same figures for a run of 10 show how much is a fixed cost.
"""

import json
import statistics
import sys
import time

from benchmarks.scratch import scratch_repo
from tests.support.repo import Repo
from tests.support.scripted import improve_md

TIMES, MOST_RATIO = 5, 2.0


def long_run(repo: Repo, experiments: int) -> None:
    started = repo.path.parent / "started"
    agent = f"touch {started}; n=$AUTOIMPROVE_EXPERIMENT; echo $((n == 1 ? 90 : 100 + n)) > cost"
    spec = improve_md(agent, scope="cost", test=None, run="cat cost", check=f"allow: write {started.parent}")
    repo.commit({"improve.md": spec, "cost": "100\n"})
    repo.cli("--yes", "--rounds", "2")
    journal = repo.path / ".autoimprove/journal.jsonl"
    lines = journal.read_text().splitlines()
    place = max(index for index, line in enumerate(lines) if json.loads(line)["type"] == "experiment")
    record = json.loads(lines[place])
    more = [
        json.dumps({**record, "experiment": {**record["experiment"], "id": number, "commit": None}})
        for number in range(3, experiments)
    ]
    journal.write_text("\n".join([*lines[: place + 1], *more, *lines[place + 1 :]]) + "\n")
    # This writes the files that such a run would have left.
    repo.cli("--yes", "--rounds", str(experiments), timeout_s=3600)


def seconds(experiments: int) -> tuple[float, float]:
    """For `status`, and for a resume. They take turns, so that a busy spell slows both."""
    status, resume = [], []
    with scratch_repo() as repo:
        long_run(repo, experiments)
        for turn in range(1, TIMES + 1):
            began = time.time()
            repo.cli("status")
            status.append(time.time() - began)
            began = time.time()
            repo.cli("--yes", "--rounds", str(experiments + turn))
            resume.append((repo.path.parent / "started").stat().st_mtime - began)
    return statistics.median(status), statistics.median(resume)


def main() -> None:
    for experiments in (10, int(sys.argv[1]) if sys.argv[1:] else 5000):
        status, resume = seconds(experiments)
        print(
            f"{experiments} experiments: status {status:.2f} s, resume {resume:.2f} s, {resume / status:.2f}x"
        )
    print(f"The last may be {MOST_RATIO}x at the most.")
    sys.exit(0 if resume / status <= MOST_RATIO else 1)


if __name__ == "__main__":
    main()
