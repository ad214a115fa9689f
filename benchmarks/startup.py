"""How long the commands that agents call at every turn take to start, against a bare Python.

    python -m benchmarks.startup

Exits 1 if a ratio is over its limit. The commands take turns, so that a busy spell slows them all alike.
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 30
AUTOIMPROVE = str(Path(sys.executable).with_name("autoimprove"))
BARE = "python -c pass"
# The arguments, and the most that each may take in bare starts.
LIMITS = {"hook stop": 3, "hook sessionstart": 3, "hook pre-tool": 3, "--help": 8, "status": 8}
IMPROVE_MD = """\
## Change
scope: cost
## Check
run: cat cost
goal: lower
## Stop
rounds: 10
## Agent
provider: command
command: echo $((100 - AUTOIMPROVE_EXPERIMENT)) > cost
"""


def finished_run(folder: Path, env: dict[str, str]) -> None:
    """So that `status` has a journal to read, and the hooks have no open run."""
    folder.mkdir()
    (folder / "cost").write_text("100\n")
    (folder / "improve.md").write_text(IMPROVE_MD)
    commit = [
        "git",
        "-c",
        "user.name=Benchmark",
        "-c",
        "user.email=b@example.invalid",
        "commit",
        "-m",
        "Start",
    ]
    for argv in (["git", "init"], ["git", "add", "."], commit, [AUTOIMPROVE, "--yes"]):
        subprocess.run(argv, cwd=folder, env=env, check=True, capture_output=True)


def seconds(argv: list[str], folder: Path, env: dict[str, str]) -> float:
    started = time.perf_counter()
    subprocess.run(argv, cwd=folder, env=env, input=b'{"session_id": "a"}', check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> int:
    commands = {BARE: [sys.executable, "-c", "pass"]} | {
        name: [AUTOIMPROVE, *name.split()] for name in LIMITS
    }
    times: dict[str, list[float]] = {name: [] for name in commands}
    with tempfile.TemporaryDirectory() as scratch:
        env = {"PATH": os.environ["PATH"], "HOME": scratch, "LANG": "C.UTF-8"}
        folder, order = Path(scratch, "project"), random.Random(0)
        finished_run(folder, env)
        for _ in range(ROUNDS):
            for name in order.sample(list(commands), len(commands)):
                times[name].append(seconds(commands[name], folder, env))
    bare = statistics.median(times[BARE])
    print(f"{BARE:<32}{1000 * bare:6.1f} ms   (medians of {ROUNDS})")
    missed = False
    for name, limit in LIMITS.items():
        taken = statistics.median(times[name])
        over = taken > limit * bare
        missed |= over
        verdict = f"{'OVER' if over else 'within'} {limit}x"
        print(f"{'autoimprove ' + name:<32}{1000 * taken:6.1f} ms  {taken / bare:4.1f}x  {verdict}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
