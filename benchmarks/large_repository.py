"""A short night on sqlglot, here and at the release: the time of readiness, and experiments an hour.

    python -m benchmarks.large_repository [--rounds N]

The parser starts with a planted waste of time. The agent takes no time; it cuts the waste with every fifth edit, and
adds to it with the others.
"""

import argparse
import json
import subprocess
import time

from benchmarks.release import versions
from benchmarks.scratch import scratch_repo
from tests.support.scripted import improve_md, write_agent

FETCH = (
    "pip download -q --no-deps --no-binary sqlglot -d .. sqlglot==27.0.0 && "
    "tar xf ../sqlglot-*.tar.gz --strip-components 1"
)
# The tests that need no other package.
TEST = "python -m unittest -q tests.test_parser tests.test_transpile tests.test_build"
DIALECTS = (
    "clickhouse",
    "dialect",
    "duckdb",
    "hive",
    "mysql",
    "postgres",
    "presto",
    "snowflake",
    "tsql",
)
BENCH = """\
import os, random, time
import sqlglot

rng = random.Random(os.environ["AUTOIMPROVE_SEED"])
queries = [f"SELECT a + {rng.random()}, count(*) FROM t JOIN u USING (id) GROUP BY 1" for _ in range(60)]
start = time.perf_counter()
for query in queries:
    sqlglot.parse_one(query)
print(f"SCORE: {1000 * (time.perf_counter() - start):.2f} ms")
"""
PARSER = "sqlglot/parser.py"
FIRST_WASTE = 20_000


def edits(rounds):
    best = FIRST_WASTE
    for number in range(1, rounds + 1):
        best = best // 2 if number % 5 == 0 else best
        waste = best if number % 5 == 0 else best + FIRST_WASTE + number
        yield f"sed -i 's/^WASTE = .*/WASTE = {waste}/' {PARSER}"


def seconds(command, folder):
    started = time.monotonic()
    subprocess.run(f"AUTOIMPROVE_SEED=1 {command}", shell=True, cwd=folder, check=True, capture_output=True)
    return time.monotonic() - started


def night(program, rounds):
    with scratch_repo() as repo:
        subprocess.run(f"python -m {FETCH}", shell=True, cwd=repo.path, check=True)
        start = '        self.reset()\n        self.sql = sql or ""\n'
        parser = repo.read(PARSER).replace(start, f"{start}        sum(range(WASTE))\n")
        assert "sum(range(WASTE))" in parser
        (repo.path / PARSER).write_text(f"{parser}\n\nWASTE = {FIRST_WASTE}\n")
        test = " ".join([TEST, *(f"tests.dialects.test_{each}" for each in DIALECTS)])
        agent = write_agent(repo, list(edits(rounds)))
        spec = improve_md(agent, scope="sqlglot/", test=test, run="python bench.py", stop=f"rounds: {rounds}")
        repo.commit({"bench.py": BENCH, "improve.md": spec, ".gitignore": "__pycache__/\n"})
        slower = seconds(test, repo.path) / seconds("python bench.py", repo.path)

        started = time.monotonic()
        with subprocess.Popen([*program, "run", "--yes"], cwd=repo.path, stdout=subprocess.DEVNULL) as run:
            while not (repo.path / ".autoimprove/journal.jsonl").exists() and run.poll() is None:
                time.sleep(0.1)
            readiness_s = time.monotonic() - started
        log = json.loads(subprocess.check_output([*program, "log", "--json"], cwd=repo.path))
        per_hour = 3600 * len(log) / sum(each["duration_s"] for each in log)
        return slower, readiness_s, per_hour, [each["status"] for each in log]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=10)
    rounds = parser.parse_args().rounds
    print(
        "| Version | Suite against benchmark | Readiness | Experiments an hour | Kept |\n|---|--:|--:|--:|---|"
    )
    with versions() as programs:
        for version, program in programs.items():
            slower, readiness_s, per_hour, statuses = night(program, rounds)
            kept = [number for number, status in enumerate(statuses, 1) if status == "kept"]
            print(
                f"| {version} | {slower:.0f}x | {readiness_s:.0f} s | {per_hour:.0f} | {kept} |", flush=True
            )


if __name__ == "__main__":
    main()
