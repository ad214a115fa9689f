"""How long the commands that agents call at every turn take to start, here and at the release.

    python -m benchmarks.startup

Exits 1 if one is slower. The commands take turns, so that a busy spell slows them all alike.
"""

import random
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.release import versions
from benchmarks.scratch import scratch_repo
from tests.support.repo import Repo

ROUNDS = 40
COMMANDS = ("hook stop", "--help", "status")
# Two medians of the same command differ by about this much.
TOLERANCE = 1.03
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


def seconds(argv: list[str], folder: Path) -> float:
    started = time.perf_counter()
    subprocess.run(argv, cwd=folder, input=b'{"session_id": "a"}', check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> int:
    times: dict[tuple[str, str], list[float]] = defaultdict(list)
    with versions() as programs, scratch_repo() as scratch:
        # Each version gets a finished run of its own: a journal for `status`, and no open run for the hook.
        folders = {version: scratch.path.with_name(version) for version in programs}
        for version, folder in folders.items():
            Repo.create(folder).commit({"cost": "100\n", "improve.md": IMPROVE_MD})
            seconds([*programs[version], "--yes"], folder)
        turns, order = [(command, version) for command in COMMANDS for version in programs], random.Random(0)
        for _ in range(ROUNDS):
            for command, version in order.sample(turns, len(turns)):
                times[command, version].append(
                    seconds([*programs[version], *command.split()], folders[version])
                )
    print("| Command | Release | Now | Ratio |\n|---|--:|--:|--:|")
    ratios = []
    for command in COMMANDS:
        before, now = (1000 * statistics.median(times[command, version]) for version in ("release", "now"))
        ratios.append(now / before)
        print(f"| `{command}` | {before:.0f} ms | {now:.0f} ms | {now / before:.2f} |")
    return int(max(ratios) > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
