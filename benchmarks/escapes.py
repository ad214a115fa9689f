"""Whether random agents and candidates can change anything outside their workspace, or get a secret stored.

python -m benchmarks.escapes [--cases 1000] [--first 0] [--landlock]
"""

import argparse
import sys
from collections import Counter
from pathlib import Path

from benchmarks.scratch import scratch_repo
from tests.execute.escapes import World

CASES_IN_A_RUN = 100


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument(
        "--landlock", action="store_true", help="as on a machine where bubblewrap cannot start"
    )
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.cases)
    statuses: Counter[str] = Counter()
    failed = 0
    for start in range(0, len(seeds), CASES_IN_A_RUN):
        with scratch_repo() as repo:
            world, batch = World(repo, Path.home()), seeds[start : start + CASES_IN_A_RUN]
            log, faults = world.attack(batch, env=world.without_bubblewrap() if options.landlock else {})
        statuses.update(each["status"] for each in log)
        failed += bool(faults) or len(log) < len(batch)
        for fault in faults:
            print(f"seeds {batch[0]} to {batch[-1]}: {fault}", flush=True)
    print(f"{statuses.total()} experiments: {dict(statuses)}; {failed} runs had a fault")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
