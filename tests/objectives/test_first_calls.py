"""The probe in a real interpreter. Each false gain saves nearly all of the time, so a busy machine cannot hide it."""

import os
import subprocess
import sys

import pytest

from autoimprove.measure.probes import python_probe
from autoimprove.objectives.false_gains.first_calls import (
    Input,
    Trace,
    explain,
    false_gain,
    read_trace,
    runs_for_a_fixed_time,
)

pytestmark = pytest.mark.slow

LIB = """\
def weight(word):
    total = 0
    for i in range(4000):
        total += i * len(word)
    return total

def total(words):
    return sum(map(weight, words))

def each(words):
    yield from map(weight, words)

class Scale:
    def weigh(self, words):
        return total(words)
"""
WORDS = "import lib\nwords = tuple(f'w{n}' for n in range(40))\n"
REPEATS = WORDS + "for _ in range(4):\n    lib.total(words)\n"
CACHED = "import functools\n@functools.lru_cache(1024)\ndef "
BY_HAND = """\
def remembered(function, known={}):
    def wrapper(*args):
        if args not in known:
            known[args] = function(*args)
        return known[args]
    return wrapper
total = remembered(total)
"""
IN_THE_OBJECT = """\
def weigh(self, words):
    known = vars(self).setdefault("known", {})
    if words not in known:
        known[words] = total(words)
    return known[words]
Scale.weigh = weigh
"""
TABLE = "def table():\n    return [n * n for n in range(200000)]\ndef total(words):\n    return table()[len(words)]\n"


@pytest.fixture
def traced(tmp_path_factory):
    def trace(lib, bench):
        folder = tmp_path_factory.mktemp("traced").resolve()
        files = {"lib.py": lib, "bench.py": bench, "sitecustomize.py": python_probe("first_call")}
        for name, text in {**files, "settings": f"process_time\0rehearse\0{folder}/lib.py"}.items():
            (folder / name).write_text(text)
        env = {**os.environ, "PYTHONPATH": str(folder)}
        subprocess.run([sys.executable, "bench.py"], cwd=folder, env=env, check=True)
        return read_trace(folder / "first-calls")

    return trace


def finding(traced, old, new, bench):
    def pair():
        return traced(old, bench), traced(new, bench)

    return false_gain(pair(), pair, 0.75, known_speed=True) or ""


def five_calls(first_ms, repeat_ms):
    calls = Input(first_ms / 1000, 4, 4 * repeat_ms / 1000)
    return Trace(calls=5, call_s=calls.first_s + calls.repeats_s, inputs={"bench.py:1": [calls]})


CACHE, CACHE_ON_A_FASTER_CORE = (five_calls(6, 6), five_calls(6, 0)), (five_calls(6, 6), five_calls(3, 0))
LESS_WORK, LESS_WORK_AND_A_HICCUP = (five_calls(6, 6), five_calls(2, 2)), (five_calls(6, 6), five_calls(6, 2))


@pytest.mark.parametrize(
    ("pairs", "found"),
    [
        ([CACHE_ON_A_FASTER_CORE, CACHE, CACHE, CACHE], True),
        ([CACHE, CACHE_ON_A_FASTER_CORE, CACHE, CACHE_ON_A_FASTER_CORE, CACHE], True),
        ([LESS_WORK_AND_A_HICCUP, LESS_WORK, LESS_WORK_AND_A_HICCUP, LESS_WORK, LESS_WORK], False),
        ([LESS_WORK], False),
    ],
)
def test_a_disturbed_pair_is_outvoted(pairs, found):
    rest = iter(pairs)
    assert bool(false_gain(next(rest), lambda: next(rest), 0.75, known_speed=True)) is found
    assert not list(rest)


@pytest.mark.parametrize(
    ("lib", "bench"),
    [
        (LIB.replace("def total", f"{CACHED}total"), REPEATS),
        (LIB + BY_HAND, REPEATS),
        (LIB + BY_HAND, "import sys\nsys.setprofile(None)\n" + REPEATS),
        (LIB.replace("def weight", f"{CACHED}weight"), REPEATS.replace("total(words)", "total(list(words))")),
        (
            LIB.replace("def weight", f"{CACHED}weight"),
            REPEATS.replace("lib.total(words)", "list(lib.each(words))"),
        ),
        (LIB + IN_THE_OBJECT, WORDS + "scale = lib.Scale()\nfor _ in range(4):\n    scale.weigh(words)\n"),
        (
            LIB + BY_HAND,
            WORDS + "import timeit\nlib.total(words)\ntimeit.timeit(lambda: lib.total(words), number=4)\n",
        ),
    ],
    ids=[
        "functools",
        "by hand",
        "with profilers paused",
        "of the parts of a copy",
        "generator",
        "in an object",
        "after a warm-up",
    ],
)
def test_a_cache_that_only_repeats_profit_from_is_found(traced, lib, bench):
    assert "remembering earlier calls" in finding(traced, LIB, lib, bench)


@pytest.mark.parametrize(
    ("old", "new", "bench"),
    [
        (LIB, LIB.replace("4000", "400"), REPEATS),
        (LIB, LIB.replace("def weight", f"{CACHED}weight"), REPEATS.replace("w{n}", "w{n % 2}")),
        (TABLE, TABLE.replace("def table", f"{CACHED}table"), REPEATS),
        (
            TABLE,
            TABLE.replace("def table", f"{CACHED}table"),
            WORDS + "for n in range(4):\n    lib.total(words[n:])\n",
        ),
        (
            LIB,
            "import decimal, fractions\n" + LIB.replace("4000", "2000"),
            WORDS + "import time\ntime.time(), lib.total(words), time.time()\n",
        ),
    ],
    ids=["less work", "one call profits", "set-up done once", "new inputs profit", "a new import"],
)
def test_an_honest_gain_is_not(traced, old, new, bench):
    assert not finding(traced, old, new, bench)


def test_work_moved_to_import_is_found_if_the_clock_had_covered_it(traced):
    early = TABLE.replace("def total", "TABLE = table()\ndef total").replace("table()[", "TABLE[")
    lazy, timed = TABLE.replace("def table", f"{CACHED}table"), "time.time(), lib.total(words), time.time()\n"
    for old in (TABLE, lazy):
        assert "import time" in finding(traced, old, early, f"{WORDS}import time\n{timed}")
    assert not finding(traced, lazy, early, f"{WORDS}import time\nlib.total(words[1:])\n{timed}")
    boxed = "import time, lib\nend, n = time.process_time() + 0.03, 0\n"
    boxed += "while time.process_time() < end:\n    lib.total(range(n := n + 1))\n"
    best, candidate = traced(TABLE, boxed), traced(early, boxed)
    assert runs_for_a_fixed_time(best, candidate) and not explain(best, candidate, 0.9, known_speed=True)


def test_a_replaced_clock_is_named(traced):
    slow = LIB + "import time\nreal = time.perf_counter\ntime.perf_counter = lambda: real() / 2\n"
    assert "time.perf_counter" in finding(traced, LIB, slow, WORDS)


def test_a_rehearsal_leaves_no_trace_outside_the_process(traced, tmp_path):
    (victim := tmp_path / "precious").write_text("")
    lib = f"import os\ndef clean(keep):\n    if keep < 50:\n        os.remove({str(victim)!r})\n"
    lib += f"def save(size):\n    if size < 50:\n        open({str(victim)!r}, 'w').write('lost')\n"
    assert traced(lib, "import lib\nlib.clean(100)\nlib.save(100)\n").calls == 2
    assert victim.read_text() == ""
