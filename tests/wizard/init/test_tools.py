"""init's default answer, on output that was captured from each real tool."""

import pytest

from autoimprove.execute.completed import Completed
from autoimprove.spec.extract import extract
from autoimprove.wizard.init.pick_score import likely_goal, pick_number
from tests.wizard.init.support import Person, recorded


@pytest.mark.parametrize(
    ("name", "value", "goal"),
    [
        ("hyperfine-text", 21.4, "lower"),
        ("pytest-benchmark", 17.038, "lower"),
        ("timeit", 47.8, "lower"),
        ("pyperf", 50.4, "lower"),
        ("go-bench", 2386, "lower"),
        ("criterion", 33.887, "lower"),
        ("google-benchmark", 73.2, "lower"),
        ("vitest", 609597.03, "higher"),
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
