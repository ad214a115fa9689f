"""How `status` and `report` grow with the number of experiments. Exits 1 if either is far from linear.

Run: python -m benchmarks.report_scale
The runs are synthetic, but each experiment has its own real commit. Every time is the least of
several, taken in turn so that a busy spell falls on all of them alike.
"""

import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from autoimprove.journal import records
from autoimprove.journal.baseline import Baseline
from autoimprove.journal.experiment import Experiment, timestamp
from autoimprove.journal.setup import Setup
from autoimprove.spec.goal import Stop
from autoimprove.stats.evidence import Noise, Pair
from autoimprove.system.checkout_config import CheckoutConfig
from autoimprove.system.store import Store

# The smallest run shows the cost of starting up, which would hide the growth if it were left in.
SIZES = EMPTY, SMALL, LARGE = 10, 2000, 10000
# How much more an experiment may cost in the large run than in the small one. Quadratic growth would give 5.
MOST_GROWTH = 2
REPEATS = 7
COMMANDS = ("status", "report")
AUTOIMPROVE = [sys.executable, "-m", "autoimprove"]


def make_commits(folder: Path, amount: int) -> list[str]:
    """A line of commits that each rewrite 20 lines of one file."""
    subprocess.run(["git", "init", "-q", "-b", "main", str(folder)], check=True)
    stream = []
    for index in range(amount + 1):
        text = "".join(f"value_{line} = compute({index if line < 20 else 0})\n" for line in range(200))
        stream.append(
            "commit refs/heads/main\ncommitter Bench <bench@example.invalid> 0 +0000\ndata 0\n"
            f"M 100644 inline code.py\ndata {len(text)}\n{text}\n"
        )
    subprocess.run(
        ["git", "fast-import", "--quiet"], cwd=folder, input="".join(stream), text=True, check=True
    )
    return subprocess.check_output(["git", "rev-list", "--reverse", "main"], cwd=folder, text=True).split()


def make_experiments(commits: list[str]) -> list[Experiment]:
    rng, best, made = random.Random(0), 100.0, []
    for id in range(1, len(commits)):
        kept = rng.random() < 0.02
        score = best * (0.99 if kept else rng.uniform(1.0, 1.1))
        made.append(
            Experiment(
                id,
                f"Try idea {id}",
                "kept" if kept else "discarded",
                commit=commits[id],
                parent=commits[id - 1],
                score=score,
                baseline_score=best,
                delta_pct=(score / best - 1) * 100,
                reasoning="Why this might help. " * 20,
                metrics={"peak_mb": rng.uniform(40, 50)},
                samples=tuple(Pair(seed, best, score) for seed in range(5)),
            )
        )
        best = score if kept else best
    return made


def make_run(folder: Path, amount: int) -> None:
    commits = make_commits(folder, amount)
    identity = dict.fromkeys(("run_id", "name", "branch", "backup_branch", "user_branch"), "main")
    noise = Noise(exact=False, relative=True, scale=0.01, run_s=1.0, spread_pct=1.0)
    written = [
        records.RunStarted(**identity, goal="lower", base_commit=commits[0], judged=False),
        records.Calibrated(
            Setup(commits[0], "improve.md", CheckoutConfig()), Baseline(score=100.0, noise=noise)
        ),
        records.SessionStarted("headless", Stop(rounds=amount)),
        *map(records.Decided, make_experiments(commits)),
    ]
    store = Store(folder)
    store.create()
    store.journal.write_text(
        "".join(json.dumps({**records.encode(each), "at": timestamp()}) + "\n" for each in written)
    )


def seconds(argv: list[str], folder: Path) -> float:
    # An installed package has its bytecode, so a checkout gets a cache too.
    env = {
        **os.environ,
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(folder.parent / "bytecode"),
    }
    started = time.perf_counter()
    subprocess.run(argv, cwd=folder, env=env, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def main() -> int:
    cases = list(itertools.product(COMMANDS, SIZES))
    with tempfile.TemporaryDirectory() as scratch:
        for size in SIZES:
            make_run(Path(scratch, str(size)), size)
        rounds = [
            {
                (command, size): seconds([*AUTOIMPROVE, command], Path(scratch, str(size)))
                for command, size in cases
            }
            for _ in range(REPEATS)
        ]
        page_bytes = Path(scratch, str(LARGE), ".autoimprove/report.html").stat().st_size
    missed = False
    for command in COMMANDS:
        empty, small, large = (min(each[command, size] for each in rounds) for size in SIZES)
        growth = (large - empty) / (LARGE - EMPTY) / ((small - empty) / (SMALL - EMPTY))
        missed |= not 0 < growth <= MOST_GROWTH
        print(
            f"{command}: {empty:.2f}s at {EMPTY}, {small:.2f}s at {SMALL}, {large:.2f}s at {LARGE}; "
            f"the cost of an experiment grows {growth:.1f}x"
        )
    print(f"page at {LARGE}: {page_bytes / 1e6:.1f} MB")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
