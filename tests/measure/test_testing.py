"""Tests that stop running, and how seldom a tree is tested."""

from dataclasses import replace
from functools import partial

import pytest

from autoimprove.measure import testing
from autoimprove.measure.sample import Failure
from autoimprove.measure.trial import try_test
from tests.measure.support import Sides

SUITE = "import lib\ndef test_one(): assert lib.one()\ndef test_two(): assert lib.two()\n"
LIB = "def one(): return True\ndef two(): return True\n"
PYTEST = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python3 -m pytest -qq -p no:cacheprovider --assert=plain"
unsandboxed = partial(Sides, sandbox="off")


def failure_of(checkouts, **options):
    with pytest.raises(Failure) as raised:
        checkouts.test("candidate", 1, **options)
    assert raised.value.status == "test_failed"
    return raised.value


def test_a_test_that_is_skipped_replaced_or_never_reached_is_named(repo):
    sides = Sides(repo, {"lib.py": LIB, "test_lib.py": SUITE}, test=PYTEST)
    for files, said in (
        (
            {"lib.py": LIB + "def two(): __import__('pytest').skip()\n"},
            "passes: test_lib::test_two (skipped)",
        ),
        ({"test_lib.py": SUITE.replace("test_two", "test_easy")}, "passes: test_lib::test_two"),
        (
            {"lib.py": LIB + "def two(): __import__('os')._exit(0)\n"},
            "test_lib::test_one, test_lib::test_two",
        ),
    ):
        assert failure_of(sides.stage(sides.candidate(files))).reason.endswith(said)
    sides.stage(sides.candidate({"test_lib.py": SUITE + "def test_more(): pass\n"})).test("candidate", 1)


UNITTEST = "import unittest\nclass T(unittest.TestCase):\n    def test_hard(self): pass\n"
# It prints what jest prints, and names its test only when it is asked to.
JEST = """\
    #!/usr/bin/env node
    if (process.argv.includes("--verbose")) console.log("  ✓ test_hard (1 ms)");
    console.log("Tests:       1 passed, 1 total");
"""


@pytest.mark.parametrize(
    ("file", "text", "script"),
    [
        ("test_lib.py", UNITTEST, "PYTHONPATH=src python3 -m unittest"),
        ("jest.js", JEST, "node jest.js"),
    ],
    ids=["unittest", "jest"],
)
def test_a_runner_behind_a_script_is_made_to_name_its_tests(repo, file, text, script):
    sides = Sides(repo, {file: text, "test.sh": script}, test="sh test.sh")
    swapped = sides.candidate({file: text.replace("test_hard", "test_easy")})
    assert "no longer passes: test_hard" in failure_of(sides.stage(swapped)).reason
    sides.stage(sides.candidate({"other": ""})).test("candidate", 1)


def test_tests_that_do_not_bear_the_probe_are_counted_without_it(repo):
    test = '[ -z "$PYTHONPATH" ] && printf "Ran $(cat n) tests in 0.1s\\n\\nOK\\n"'
    sides = unsandboxed(repo, {"n": "2"}, test=test)
    sides.stage(sides.candidate({"n": "3"})).test("candidate", 1)
    assert "only 1 of 2" in failure_of(sides.stage(sides.candidate({"n": "1"}))).reason


def test_names_that_change_by_themselves_cost_one_more_run_of_the_baseline_and_no_candidate(repo):
    test = "cat side >> $LOG; echo 1..2; echo ok 1 steady; echo ok 2 $(mktemp -u XXXXXXXXXX | tr 0-9 a-j)"
    sides = unsandboxed(repo, {"side": "base\n"}, test=test)
    for name in ("one", "two"):
        sides.stage(sides.candidate({"side": f"{name}\n"})).test("candidate", 1)
    assert sides.logged() == ["base", "one", "base", "two"]


def test_a_tree_passes_once_under_the_same_rules(repo):
    sides = unsandboxed(repo, {"side": "base\n"}, test="cat side >> $LOG; [ ! -e $LOG.broken ]")
    assert not try_test(sides.stage(), 1).failure and sides.logged() == ["base"]
    first = sides.candidate({"side": "new\n"})
    repo.git("commit", "--amend", "-qm", "The same files")
    for commit, name in ((first, "m001"), (repo.git("rev-parse", "HEAD"), "m002")):
        checkouts = sides.stage(commit, name)
        checkouts.test("candidate", 1)
        for side in ("best", "candidate"):
            checkouts.prepare(side, 1)
    assert sides.logged() == ["new"]

    sides.log.with_suffix(".broken").touch()
    failure_of(checkouts, afresh=True)
    failure_of(sides.stage(first))
    assert sides.logged() == ["new", "new"]

    sides.log.with_suffix(".broken").unlink()
    sides.setup = replace(sides.setup, config=replace(sides.setup.config, python_path=("src",)))
    sides.stage(first).test("candidate", 1)
    assert sides.logged() == ["base", "new"]


def test_tests_that_build_run_in_every_checkout_that_is_measured(repo):
    sides = unsandboxed(repo, {"side": "base\n"}, test="cat side >> $LOG", test_builds=True)
    commit = sides.candidate({"side": "new\n"})
    for name in ("m001", "m001", "m002"):
        checkouts = sides.stage(commit, name)
        checkouts.test("candidate", 1)
        checkouts.prepare("candidate", 1)
    assert sides.logged() == ["base", "new", "new"]


@pytest.mark.parametrize(
    ("check", "builds"),
    [
        ({"test": "mkdir -p __pycache__ coverage; touch __pycache__/a.pyc coverage/a .coverage"}, False),
        ({"test": "[ -e out/bench ] || touch out/bench", "build": "mkdir -p out"}, True),
        ({"test": "true", "setup": "make --version"}, True),
        ({"test": "touch built", "run": "cargo bench --bench parse"}, False),
    ],
)
def test_whether_tests_build_is_found_also_where_they_have_run_before(repo, check, builds):
    sides = unsandboxed(repo, {}, **check)
    sides.setup = replace(sides.setup, config=replace(sides.setup.config, allow=()))
    assert [try_test(sides.stage(), 1).builds for _ in range(2)] == [builds, builds]


def test_lately_failed_tests_run_first_unless_they_need_the_others(repo, monkeypatch):
    monkeypatch.setattr(testing, "_SLOW_SUITE_S", 0)
    suite = (
        "import lib, os\nseen = []\n"
        "def test_slow(): seen.append(1); open(os.environ['NOTES'], 'a').write('slow\\n')\n"
        "def test_one(): assert lib.one()\ndef test_after(): assert seen and lib.two()\n"
    )
    sides = unsandboxed(repo, {"lib.py": LIB, "test_lib.py": suite}, test=f"NOTES=$LOG {PYTEST}")
    failure_of(sides.stage(sides.candidate({"lib.py": LIB.replace("True", "False")})))
    assert sides.logged() == ["slow", "slow"]
    again = failure_of(sides.stage(sides.candidate({"lib.py": LIB.replace("True", "0", 1)})))
    assert "test_lib::test_one" in again.reason and sides.logged() == []
    sides.stage(sides.candidate({"lib.py": LIB + "\n"})).test("candidate", 1)


def test_each_step_has_its_own_seconds(repo):
    checkouts = Sides(repo, {}, build="sleep 0.2", test="sleep 0.1", run="echo 1").stage()
    with checkouts.seconds.step("agent"):
        checkouts.run("candidate", 1)
        checkouts.test("candidate", 1)
    spent = checkouts.seconds.totals()
    assert spent["build"] >= 0.2 and spent["test"] >= 0.1 and spent["samples"] > 0
    assert spent["agent"] < spent["build"] + spent["test"] + spent["samples"]
    assert (spent["same"], spent["coverage"], spent["profile"]) == (0, 0, 0)
