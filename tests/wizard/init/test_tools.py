"""init's default answer, on output that was captured from each real tool."""

import pytest

from autoimprove.execute.completed import Completed
from autoimprove.spec.extract import extract
from autoimprove.wizard.init.pick_score import likely_goal, pick_goal, pick_number
from tests.wizard.init.support import Person, recorded


@pytest.mark.parametrize(
    ("name", "value", "goal"),
    [
        ("timeit", 47.8, "lower"),
        ("tinybench", 661.71, "lower"),
        ("tinybench-2", 937185, "higher"),
        ("wrk", 783.88, "higher"),
        ("ab", 975.51, "higher"),
        ("bash-time", 0.203, "lower"),
        ("gnu-time", 0.2, "lower"),
        ("tqdm", 1, "lower"),
        ("keras", 0.6281, "lower"),
    ],
)
def test_the_default_is_the_tools_own_result(name, value, goal):
    output = recorded(f"{name}.txt")
    picked = pick_number(Person(), Completed(0, output, "", 1.5))
    assert (extract(picked.extractor, output).value, likely_goal(picked)) == (value, goal)
    assert picked.tool


@pytest.mark.parametrize(
    "name",
    [
        *(
            "hyperfine-text.txt",
            "hyperfine.json",
            "pytest-benchmark.txt",
            "pytest-benchmark.json",
            "pyperf.txt",
        ),
        *("go-bench.txt", "cargo-libtest.txt", "criterion.txt", "google-benchmark.txt", "vitest.txt"),
    ],
)
def test_a_report_that_the_engine_reads_is_scored_whole(name):
    person = Person()
    picked = pick_number(person, Completed(0, recorded(name), "", 1.5))
    assert (picked.extractor, pick_goal(person, picked), person.asked) == ("benchmarks", "lower", ["score"])


def test_hyperfines_reference_is_no_part_of_the_score():
    output = "".join(
        f"Benchmark {place}: {name}\n  Time (mean ± σ):      21.4 ms ±   0.2 ms\n"
        for place, name in ((1, "sort big"), (2, "./mine b*"))
    )
    picked = pick_number(
        Person(), Completed(0, output, "", 1.5), "hyperfine --reference 'sort big' './mine b*'"
    )
    assert picked.extractor == "benchmarks ./mine b[*]"
