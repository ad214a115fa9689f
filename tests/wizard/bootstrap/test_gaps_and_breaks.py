import pytest

from autoimprove.spec.model import Check, Spec
from autoimprove.wizard.bootstrap.breaks import choose_breaks
from autoimprove.wizard.bootstrap.gaps import AIMS, aim_of, find_gaps
from autoimprove.wizard.init.draft import Draft, draft_spec

SOURCE = {"a.py": "def split(text):\n    if not text:\n        raise ValueError\n\ndef join(parts): ...\n"}


def statuses(tests, aim="faster", spec=None):
    return {each.name: each.status for each in find_gaps(spec or Spec("a"), aim, SOURCE, {"t.py": tests})}


@pytest.mark.parametrize(
    ("check", "scope", "aim"),
    [
        (Check(score="wall-time", run="python size.py"), "a.py", "faster"),
        (Check(score=r"image_bytes: (\d+)"), "Dockerfile", "smaller"),
        (Check(score=r"val_loss: (\S+)"), "train.py", "accuracy"),
        (Check(run="python eval.py", goal="higher"), "model.py", "accuracy"),
        (Check(score="METRIC ops", goal="higher"), "a.py", "faster"),
        (Check(run="kubectl apply -f ."), "web.yaml", "cost"),
        (Check(score="METRIC f1", goal="higher"), "prompts/system.txt", "wording"),
    ],
)
def test_the_aim_follows_from_the_goal(check, scope, aim):
    assert aim_of(Spec("a", check=check), [scope]) == aim


@pytest.mark.parametrize(
    ("kind", "aim"),
    [
        ("perf", "faster"),
        ("rag", "accuracy"),
        ("image", "wording"),
        ("prompt", "wording"),
        ("skill", "wording"),
    ],
)
def test_a_templates_advice_names_its_aim(kind, aim):
    draft = Draft(scope=("a.py",), run="./measure", goal="lower" if kind == "perf" else "higher")
    assert aim_of(draft_spec(kind, draft), ["a.py"]) == aim


@pytest.mark.parametrize("aim", AIMS)
def test_with_no_tests_nothing_is_covered(aim):
    found = statuses("", aim)
    assert "critical" in found.values() and "covered" not in found.values()


def test_gaps_weak_spots_and_cover_are_told_apart():
    tests = "# raises, threads\nsplit('é')\nsplit('中')\nsplit('🙂')\nsplit('')\n"
    assert statuses(tests) == {
        "Unicode": "covered",
        "Empty input": "weak",
        "Errors": "critical",
        "Concurrency": "weak",
        "Public interface": "weak",
    }


def test_a_holdout_covers_overfitting():
    assert statuses("", "wording", Spec("a", check=Check(holdout="./unseen")))["Overfitting"] == "covered"


@pytest.mark.parametrize(
    ("path", "text", "broken"),
    [
        (
            "a.py",
            '"""1 + 1"""\n# a < b\nx = a // b < c  # 2\n',
            '"""1 + 1"""\n# a < b\nx = a // b >= c  # 2\n',
        ),
        ("a.js", "/* 1\n + 2 */ f('3', a === b) // 4\n", "/* 1\n + 2 */ f('3', a !== b) // 4\n"),
        ("a.sql", "-- 5\nselect x1 from t limit 10", "-- 5\nselect x1 from t limit 11"),
    ],
)
def test_only_code_is_broken(path, text, broken):
    assert [each.applied_to(text) for each in choose_breaks({path: text}, 9)] == [broken]


def test_a_break_that_is_a_syntax_error_is_not_used():
    assert choose_breaks({"a.py": "from a import * \n"}, 9) == []


def test_breaks_are_spread_over_the_files():
    chosen = choose_breaks({"big.py": "x = 1\n" * 99, "small.py": "\ny = 2\n"}, 2)
    assert "small.py:2: `2` to `3`" in map(str, chosen)
