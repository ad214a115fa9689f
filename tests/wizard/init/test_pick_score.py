import pytest

from autoimprove.execute.completed import Completed
from autoimprove.spec.extract import extract
from autoimprove.wizard.init.numbers import find_numbers
from autoimprove.wizard.init.pick_score import likely_goal, pick_number
from tests.wizard.init.support import Person, recorded


def printed(stdout, stderr=""):
    return Completed(0, stdout, stderr, 1.5)


def extractor_for(value, output):
    return next(each.extractor for each in reversed(find_numbers(output, "")) if each.value == value)


@pytest.mark.parametrize(
    ("output", "value", "goal"),
    [
        (recorded("bash-time.txt"), 0.203, "lower"),
        (recorded("pgbench.txt"), 18.819278, "higher"),
        ("not-mine x 11,757 ops/sec ±4.92%\nmine x 15,339 ops/sec ±5.03% (57 runs sampled)", 15339, "higher"),
        ("Warm-up: 30 ms\nparse: 12 ms\n    Finished `bench` profile in 0.50s\n", 12, "lower"),
        ("step 1 loss 2.5 val loss 2.75\nstep 2 loss 1.5 val loss 1.75\n", 1.75, "lower"),
        ("10 cases\nSCORE: 6.05e-06\n", 6.05e-06, None),
        ("METRIC accuracy=0.93\nMETRIC kb=9\n", 0.93, "higher"),
        ('loading 3 files\n{"n": 5, "val": {"f1": 0.5}}\ndone\n', 0.5, "higher"),
        ("\x1b[32mparsed 40 files in 12.5 ms\x1b[0m\n", 12.5, "lower"),
        ("42\n", 42, None),
    ],
)
def test_the_default_is_the_likely_score(output, value, goal):
    picked = pick_number(Person(), printed(output), names=["mine"])
    assert extract(picked.extractor, output).value == value
    assert likely_goal(picked) == goal


@pytest.mark.parametrize(
    ("first", "value", "later", "expected"),
    [
        (
            recorded("go-bench.txt"),
            129.7,
            recorded("go-bench.txt").replace("-2 ", "-16 ").replace("129.7", "99"),
            99,
        ),
        (recorded("pgbench.txt"), 53.137, recorded("pgbench.txt").replace("53.137", "5.1"), 5.1),
        (recorded("psql-timing.txt"), 0.184, "Time: 3.5 ms\n", 3.5),
        ("7 passed in 2s", 7, "12 passed in 2s", 12),
        ("reward: 0.5", 0.5, "reward: -0.25", -0.25),
        ("took (a+b) [x]: 999 ms", 999, "took (a+b) [x]: 1,001 ms", 1001),
        ('{"p 95": [{"ms": 4}]}', 4, '{"p 95": [{"ms": 3}]}', 3),
    ],
)
def test_an_extractor_still_works_when_the_numbers_change(first, value, later, expected):
    assert extract(extractor_for(value, first), later).value == expected


@pytest.mark.parametrize(
    ("first", "value", "later", "expected"),
    [("took 900 ms", 900, "took 1.1 s", 1100), ("real\t0m59.0s", 59, "real\t1m1.0s", 61)],
)
def test_a_change_of_unit_is_converted(first, value, later, expected):
    assert extract(extractor_for(value, first), later).value == expected


@pytest.mark.parametrize(
    ("command", "output", "default"),
    [
        ("node bench.js", recorded("benchmark-js.txt"), None),
        ("./bench", "Timer precision: 20 ns\nparse  1.124 µs | 9.87 µs | 1.207 µs\n", None),
        ("./bench", "encode: 3 ms\ndecode: 2 ms\n", None),
        ("./bench", "encode = 0.7 s, 9 uints/sec\ndecode = 0.4 s, 12 uints/sec\n", "wall-time"),
        ("./bench", "checked 40 files\n", "wall-time"),
        ("make bench", "cc -O2 bench.c\n", None),
        ("python -m pytest", "3 passed in 0.9s\n", None),
    ],
)
def test_in_doubt_no_number_is_the_default(command, output, default):
    picked = pick_number(Person(), printed(output), command, ["mine"], speed=True)
    assert (picked and picked.extractor) == default


def test_rivals_in_a_benchmark_are_told_apart():
    output = recorded("benchmark-js.txt")
    rates = [each for each in find_numbers(output, "") if each.label.endswith("ops/sec")]
    assert len(rates) == 4
    assert all(extract(each.extractor, output).matches == 1 for each in rates)


def test_versions_dates_and_names_are_not_offered():
    assert find_numbers("python 3.11.7 on x86_64 at 2024-05-01 10:30:00, utf-8, 12,5", "") == []


def test_the_user_picks_by_place_or_takes_the_clock_or_nothing():
    output = printed("files: 3\n", "peak: 80 MB\n")
    assert extract(pick_number(Person(score="2"), output).extractor, "peak: 64 MB").value == 64
    assert pick_number(Person(), output).extractor == "wall-time"
    assert pick_number(Person(score="none"), output) is None


@pytest.mark.parametrize(("output", "timed"), [("15000\n", True), ("0.25\n", False), ("SCORE: 150\n", False)])
def test_for_speed_a_bare_whole_number_is_not_the_default(output, timed):
    assert (pick_number(Person(), printed(output), speed=True).extractor == "wall-time") is timed


@pytest.mark.parametrize(
    "table",
    [
        "n  input  time\n1000  5000 B  19.8 ms\n2000  10.0 kB  27.8 ms\n4000  20.0 kB  46.7 ms\n",
        "size 10: 1.5 ms\nsize 100: 14.1 ms\n",
        "size 10: 900 MB/s\nsize 100: 700 MB/s\n",
    ],
)
def test_one_row_of_a_table_is_not_the_evident_score(table):
    assert pick_number(Person(), printed(table), "make benchmark") is None
    assert pick_number(Person(), printed(table.splitlines()[-1]), "make benchmark")
