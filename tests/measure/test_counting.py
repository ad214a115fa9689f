"""Reading which tests passed. Each file in outputs/tests is a runner's own output."""

from pathlib import Path

import pytest

from autoimprove.execute.completed import Completed
from autoimprove.measure import junit
from autoimprove.measure.runners import counting, without_routine
from autoimprove.measure.tests import Tests

OUTPUTS = Path(__file__).parent / "outputs" / "tests"
# The numbers passed, skipped and failed, and one test that passed.
EXPECTED = {
    "pytest.txt": (2, 2, 1, ""),
    "unittest-verbose.txt": (2, 2, 1, "test_noisy (test_a.T.test_noisy)"),
    "jest.txt": (4, 2, 1, ""),
    "jest-verbose.txt": (4, 2, 1, "doubles 1"),
    "vitest.txt": (4, 2, 1, ""),
    "vitest-verbose.txt": (4, 2, 1, "b.test.js > other file"),
    "mocha.txt": (1, 1, 1, "adds"),
    "node-spec.txt": (2, 2, 1, "alone # one"),
    "node-tap.txt": (2, 2, 2, "adds"),
    "go.txt": (2, 1, 1, "TestAdds/small"),
    "cargo.txt": (3, 1, 1, "tests::adds"),
    "cargo-quiet.txt": (3, 1, 1, ""),
    "ctest.txt": (1, 2, 1, "adds"),
}


def read(text, root=None):
    with counting("true") as count:
        return count.read(Completed(0, text, "", 0.0), root)


@pytest.mark.parametrize("file", sorted(each.name for each in OUTPUTS.glob("*.txt")))
def test_each_runner_is_counted(file):
    found = read((OUTPUTS / file).read_text())
    *numbers, name = EXPECTED[file]
    assert [len(found.passed), len(found.skipped), len(found.failed)] == numbers and name in found.passed


@pytest.mark.parametrize(
    "label", ["packages/{} test: ", "@my/{}:test: ", "{}: ", "[{}]: ", "[{}] ", "{}-1  | "]
)
@pytest.mark.parametrize("file", ["vitest-verbose.txt", "jest.txt", "unittest-verbose.txt"])
def test_packages_whose_lines_are_labelled_and_mixed_add_up(file, label):
    text = (OUTPUTS / file).read_text()
    mixed = "".join(f"{label.format(name)}{line}\n" for line in text.splitlines() for name in "ab")
    assert read(mixed) == read(text) + read(text)
    assert "✓" not in without_routine(mixed)


def test_several_runners_add_up_and_other_output_counts_nothing():
    both = read((OUTPUTS / "cargo.txt").read_text() + "Ran 4 tests in 0.1s\n\nOK (skipped=1)\n")
    assert (len(both.passed), len(both.skipped)) == (6, 2)
    assert not read("ok 1 thing\n3 files in 2s\n✓ built\nAll checks passed!\n").counted


def test_any_junit_report_that_the_tests_write_is_read_but_no_stale_one(tmp_path):
    report = (OUTPUTS / "pytest.xml").read_text()
    (tmp_path / "old.xml").write_text(report)
    written_ns = (tmp_path / "old.xml").stat().st_ctime_ns
    assert not list(junit.reports_since(tmp_path, written_ns + 1))
    (tmp_path / "old.xml").unlink()
    with counting("mvn test") as count:
        (tmp_path / "target").mkdir()
        for name, text in {"TEST-a.xml": report, "pom.xml": "<project/>", "half.xml": "<testsuite"}.items():
            (tmp_path / "target" / name).write_text(text)
        found = count.read(Completed(0, "BUILD SUCCESS", "", 0.0), tmp_path)
    assert found.passed == ("test_a.T::test_adds", "test_a.T::test_noisy") and found.counted == 5


@pytest.mark.parametrize(
    ("command", "asked"),
    [
        ("python -m unittest", "python -m unittest -v"),
        ("python -m unittest discover -s tests", "python -m unittest discover -v -s tests"),
        ("tsc && npx jest --ci", "tsc && npx jest --verbose --ci"),
        ("vitest run", "vitest run --reporter=verbose"),
        ("vitest run --reporter=dot", None),
        ("npm run jest", None),
        ("cd jest && make", None),
    ],
)
def test_a_runner_is_asked_for_names_only_where_the_command_starts_it(command, asked):
    with counting(command) as count:
        assert count.command == (asked or command)


def test_asking_for_names_does_not_bury_a_failure():
    shown = without_routine((OUTPUTS / "go.txt").read_text())
    assert "wrong\n--- FAIL: TestBreaks" in shown and "TestAdds" not in shown


@pytest.mark.parametrize(
    ("before", "after", "lost"),
    [
        ("a b", "b a c", ""),
        ("a b", "a c", "1 test no longer passes: b"),
        ("a a", "a", "1 test no longer passes: a"),
        ("t[0x1f] doc(line:3)", "t[0x2e] doc(line:9)", ""),
        ("test_utf8", "test_utf16", "1 test no longer passes: test_utf8"),
        ("a _ _", "b _ _", "1 test no longer passes: a"),
        ("t[1] t[2]", "t[2]", "1 test no longer passes: t[1]"),
        ("_ _ _", "_ _", "only 2 of 3 tests still pass"),
        ("_ _", "a b", ""),
        ("a b", "_ _ _", ""),
        ("a b", "", "2 tests no longer pass: a, b"),
    ],
)
def test_what_counts_as_a_lost_test(before, after, lost):
    one, other = (Tests(tuple(name.strip("_") for name in each.split())) for each in (before, after))
    assert one.lost_in(other) == lost


def test_no_other_parameter_makes_up_for_a_skipped_one():
    assert Tests(("t[1]",)).lost_in(Tests(("t[2]",), skipped=("t[1]",))).endswith("t[1] (skipped)")
