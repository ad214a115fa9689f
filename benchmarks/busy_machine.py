"""Verdicts on real processes, beside a neighbour that burns CPU and memory at random: `auto` against `in-turn`.

Usage: python -m benchmarks.busy_machine [SCALE]    (1 takes about half an hour)
       python -m benchmarks.busy_machine crowd [N]    (6% gains in a printed time beside N busy processes; 8)

`min-gain: 99%` holds the best still, so that every edit has the gain that it is meant to
have; an edit counts as kept if its evidence is `better`. Runs are counted on both sides, warm-ups included.
"""

import json
import random
import subprocess
import sys
from collections import defaultdict
from statistics import fmean

from benchmarks.scratch import scratch_repo
from tests.support.scripted import improve_md

NEIGHBOUR = """
import random, time
while True:
    end, block = time.time() + random.uniform(0.02, 0.5), bytearray(random.choice((1, 16, 64)) << 20)
    while time.time() < end:
        block[:] = block[::-1]
    time.sleep(random.uniform(0.02, 0.8))
"""
PYTHON = """
import os, time
def work(steps):
    table = {}
    for n in range(steps):
        table[n & 1023] = table.get(n & 511, 0) + 1
share, sleep_ms, threads, _ = map(int, open("plan").read().split())
started = time.perf_counter()
child = os.fork() if threads > 1 else None
work(1000 * share // threads)
if child is not None:
    os.wait() if child else os._exit(0)
time.sleep(sleep_ms / 1000)
print(f"SCORE: {(time.perf_counter() - started) * 1000} ms")
"""
C = """
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
static unsigned next[1 << 16];
static void *work(void *steps) {
    volatile unsigned at = 1;
    for (long n = 0; n < (long)steps; n++) at = next[(at + n) & 0xffff];
    return 0;
}
int main(void) {
    long share, sleep_ms, threads;
    pthread_t other;
    if (fscanf(fopen("plan", "r"), "%ld %ld %ld", &share, &sleep_ms, &threads) != 3) return 1;
    for (unsigned n = 0; n < 1 << 16; n++) next[n] = n * 2654435761u;
    void *steps = (void *)(30000 * share / threads);
    if (threads > 1) pthread_create(&other, 0, work, steps);
    work(steps);
    if (threads > 1) pthread_join(other, 0);
    return usleep(1000 * sleep_ms);
}
"""
NODE = """
const { Worker, isMainThread } = require("worker_threads");
const [share, sleepMs, threads] = require("fs").readFileSync("plan", "utf8").split(" ").map(Number);
if (!(share > 0)) process.exit(1);
const started = performance.now();
if (isMainThread && threads > 1) new Worker(__filename);
let hash = 1;
for (let n = 0; n < (100000 * share) / threads; n++) hash = Math.imul(hash ^ n, 16777619) >>> 3;
Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, hash - hash, sleepMs);
if (isMainThread) process.on("exit", () => console.log(`SCORE: ${performance.now() - started} ms`));
"""
WORKLOADS = {
    "Python": ({"work.py": PYTHON}, {"run": "python3 -S work.py"}),
    "C": (
        {"work.c": C},
        {"run": "./a.out", "build": "[ -e a.out ] || cc -O1 -pthread work.c", "score": "wall-time"},
    ),
    "Node": ({"work.js": NODE}, {"run": "node work.js"}),
}
# Thousandths of the work, milliseconds of sleep, and threads.
NO_OP, SMALL, LARGE, WAITING, THREADS = "1000 0 1", "970 0 1", "700 0 1", "500 600 1", "1000 0 2"

Results = dict[str, list[tuple[bool, float]]]


def night(workload: str, pairing: str, edits: list[str]) -> tuple[str, Results]:
    """The pairing that was used, and for each edit whether it was kept and how many runs it took."""
    files, commands = WORKLOADS[workload]
    random.Random(0).shuffle(edits)
    with scratch_repo() as repo:
        (listing := repo.path.parent / "edits").write_text(
            "".join(f"{edit} {at}\n" for at, edit in enumerate(edits, 1))
        )
        # Each run says that it spent a dollar, so that the journal counts the runs.
        settings = {**commands, "run": f"echo AUTOIMPROVE_SPENT=1; exec {commands['run']}", "test": None}
        agent = f'sed -n "${{AUTOIMPROVE_EXPERIMENT}}p" {listing} > plan'
        spec = improve_md(
            agent,
            scope="plan",
            check=f"min-gain: 99%\npairing: {pairing}",
            stop=f"rounds: {len(edits)}",
            **settings,
        )
        repo.commit({**files, "plan": f"{NO_OP} 0\n", "improve.md": spec, ".gitignore": "a.out\n"})
        said = subprocess.run(
            ["autoimprove", "--yes"], cwd=repo.path, capture_output=True, text=True, check=True
        ).stdout
        print(
            workload,
            *(
                line
                for line in said.splitlines()
                if "Pairing" in line or "Baseline" in line or " in turn" in line
            ),
            file=sys.stderr,
        )
        results, runs = defaultdict(list), 0.0
        for record in map(json.loads, repo.read(".autoimprove/journal.jsonl").splitlines()):
            runs = (
                runs + record["cost_usd"]
                if record["type"] == "spent"
                else runs * (record["type"] != "session_started")
            )
            if (experiment := record.get("experiment")) and record["type"] == "experiment":
                if not experiment["bundles"]:
                    results[edits[experiment["id"] - 1]].append((experiment["evidence"] == "better", runs))
                runs = 0.0
        return repo.json("status")["pairing"], results


def crowd(neighbours: int) -> int:
    gain = "940 0 1"
    busy = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(neighbours)]
    try:
        used, results = night("Python", "auto", [gain] * 4 + [NO_OP] * 2)
    finally:
        for each in busy:
            each.kill()
    gains, no_ops = (sum(kept for kept, _ in results[edit]) for edit in (gain, NO_OP))
    print(f"Measured {used}: {gains} of 4 gains of 6% kept, and {no_ops} of 2 no-ops.")
    return gains < 4 or no_ops > 0


def main() -> int:
    if sys.argv[1:2] == ["crowd"]:
        return crowd(int(sys.argv[2]) if sys.argv[2:] else 8)
    scale = float(sys.argv[1]) if sys.argv[1:] else 1.0
    mixes = {
        "auto": {NO_OP: 70, SMALL: 16, LARGE: 6, WAITING: 6},
        "in-turn": {NO_OP: 12, SMALL: 8, LARGE: 4, WAITING: 2},
    }
    plans = [
        (name, pairing, [edit for edit, times in mix.items() for _ in range(max(1, round(times * scale)))])
        for pairing, mix in mixes.items()
        for name in WORKLOADS
    ]
    totals: Results = defaultdict(list)
    print(
        "| Workload | Pairing | No-ops kept | 3% gains kept | 30% gains kept | Waiting kept | Runs: no-op | 30% gain |"
    )
    neighbour = subprocess.Popen([sys.executable, "-c", NEIGHBOUR])
    try:
        for name, pairing, edits in plans:
            used, results = night(name, pairing, edits)
            kept = [
                f"{sum(each for each, _ in results[edit])} of {len(results[edit])}"
                for edit in (NO_OP, SMALL, LARGE, WAITING)
            ]
            runs = [f"{fmean(each for _, each in results[edit]):.1f}" for edit in (NO_OP, LARGE)]
            print(f"| {name} | {used} | {' | '.join(kept + runs)} |", flush=True)
            for edit in results if pairing == "auto" else ():
                totals[edit] += results[edit]
    finally:
        neighbour.kill()
    for name in WORKLOADS:
        threaded = night(name, "auto", [THREADS] * max(1, round(7 * scale)))[1][THREADS]
        print(
            f"{name}, two threads, with no neighbour: {sum(each for each, _ in threaded)} of {len(threaded)} kept"
        )
        totals[THREADS] += threaded
    share, cost = (
        {edit: fmean(each[place] for each in found) for edit, found in totals.items()} for place in (0, 1)
    )
    targets = {
        "90% of 3% gains kept": share[SMALL] >= 0.9,
        "at most 1.5% of no-ops kept": share[NO_OP] <= 0.015,
        "no edit that waits kept": share[WAITING] == 0,
        "90% of gains from two threads kept": share[THREADS] >= 0.9,
        "at most 8 runs for a 30% gain": cost[LARGE] <= 8,
        "at most 12 runs for a no-op": cost[NO_OP] <= 12,
    }
    print(*(f"Missed: {wording}" for wording, met in targets.items() if not met), sep="\n")
    return not all(targets.values())


if __name__ == "__main__":
    sys.exit(main())
