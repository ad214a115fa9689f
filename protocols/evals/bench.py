"""Times a function on fresh inputs and checks every output. From the project folder: python3 bench.py

The function runs in a child process and the clock is in this one, so the code cannot stop the clock. No
input comes twice, so it cannot answer from a cache. Right outputs come from reference.zip, a copy of the
code from before it was optimised.

Two benchmarks give microseconds a call, passing values to and fro included: `typical`, and `large`, whose
inputs are ten times the size. A change that is quick on small inputs and slow on big ones shows there.
"""

import contextlib
import math
import os
import random
import statistics
import sys
import tempfile
import zipfile
from pathlib import Path

import inputs
from system import HERE, Failure, Function, brief, read_settings, report, seed

ROUNDS = 5
LARGE = 10
FEWEST_INPUTS = 4
# The code must not know the seed, or it could work the answers out before the clock starts.
CHILD_ENV = {**os.environ, "PYTHONHASHSEED": "0"}
CHILD_ENV.pop("AUTOIMPROVE_SEED", None)


def fresh_calls(wanted, repeat, scale):
    rng, calls = random.Random(f"{seed()} {scale}"), {}
    for _ in range(wanted * 20):
        call = inputs.make(rng, repeat, scale)
        calls[repr(call)] = call
        if len(calls) == wanted:
            break
    calls = list(calls.values())
    rng.shuffle(calls)
    return calls


def solved_by_reference(workloads, settings):
    """For each benchmark, (call, right output) for the calls that the original code accepts."""
    with tempfile.TemporaryDirectory() as folder:
        with zipfile.ZipFile(HERE / "reference.zip") as archive:
            archive.extractall(folder)
        roots = [Path(folder, root) for root in settings["roots"]]
        with contextlib.closing(Function(settings["system"], roots, settings["timeout"], CHILD_ENV)) as old:
            return {name: accepted(calls, old.call(calls)[0]) for name, calls in workloads.items()}


def accepted(calls, outputs):
    solved = [(calls[at], output) for at, output in enumerate(outputs) if not isinstance(output, Failure)]
    if len(solved) < FEWEST_INPUTS:
        refusal = next((f": {output}" for output in outputs if isinstance(output, Failure)), "")
        raise Failure(f"samples.txt gives only {len(solved)} different inputs that work{refusal}")
    return solved


def same(left, right):
    if isinstance(left, float) and isinstance(right, float):
        return math.isclose(left, right, rel_tol=1e-9) or (math.isnan(left) and math.isnan(right))
    if type(left) is not type(right):
        return False
    if isinstance(left, list):
        return len(left) == len(right) and all(map(same, left, right))
    if isinstance(left, dict):
        return left.keys() == right.keys() and all(same(left[key], right[key]) for key in left)
    return left == right


def time_rounds(function, solved, failures):
    """The seconds of one call. Wrong outputs are added to `failures`."""
    times, rounds = [], min(len(solved), ROUNDS + 1)
    for start in range(rounds):
        batch = solved[start::rounds]
        outputs, seconds = function.call([call for call, _ in batch])
        times.append(seconds / len(batch))
        for at, ((args, _), right) in enumerate(batch):
            if not same(right, outputs[at]):
                got = brief(str(outputs[at]) if isinstance(outputs[at], Failure) else outputs[at])
                failures.append(f"{brief(repr(args), 80)}: expected {brief(right)}, got {got}")
    # The first round only warms up.
    return statistics.median(times[1:])


def main():
    settings, failures = read_settings(), []
    workloads = {"typical": fresh_calls(settings["calls"], settings["repeat"], 1)}
    if settings.get("large_calls"):
        workloads["large"] = fresh_calls(settings["large_calls"], settings["repeat"], LARGE)
    try:
        solved = solved_by_reference(workloads, settings)
        function = Function(settings["system"], settings["roots"], settings["timeout"], CHILD_ENV)
        with contextlib.closing(function):
            seconds = {name: time_rounds(function, each, failures) for name, each in solved.items()}
    except Failure as failure:
        report(None, {"error_rate": 1}, [str(failure)])
        return 1
    outputs = [output for each in solved.values() for _, output in each]
    metrics = {
        "inputs": len(outputs),
        "distinct_outputs": len({repr(output) for _, output in solved["typical"]}),
        "startup_ms": function.startup_seconds * 1e3,
        "error_rate": len(failures) / len(outputs),
    }
    report(None, metrics, failures[:20])
    if failures:
        return 1
    for name, each in seconds.items():
        print(f"BENCH {name}={each * 1e6:.6g} us")
    return 0


if __name__ == "__main__":
    sys.exit(main())
