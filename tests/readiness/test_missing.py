"""Commands that fail in a workspace for want of something."""

import pytest

from autoimprove.spec.parser import load_spec
from tests.readiness.support import proofs, readiness
from tests.support.scripted import project
from tests.wizard.evals.projects import DOUBLES, SPEC
from tests.wizard.init.support import Person, initialised

IGNORED = {".gitignore": "data/\nlogs/\n", "data/n": "28", "logs/old": ""}
READER = "def limit():\n    return int(open('data/n').read())\n"


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"run": "python3 eval.py"}, "There is no eval.py. Write it, or have an eval written"),
        ({"test": "bash gone.sh"}, "There is no gone.sh. Write it, or correct"),
        ({"run": "no-such-tool --fast"}, "Install no-such-tool"),
        ({"run": "sleep 60", "check": "timeout: 1"}, "raise `timeout`"),
        ({"run": "echo getaddrinfo ENOTFOUND >&2; false"}, "`allow: network`"),
        ({"setup": "echo getaddrinfo ENOTFOUND >&2; false"}, "Mend `setup`"),
    ],
)
def test_the_remedy_fits_the_cause(repo, settings, remedy):
    assert remedy in proofs(repo, {}, **{"test": None, **settings}).found[0].remedy


def test_failing_tests_are_named_and_their_output_is_plain(repo):
    suite = """\
        import unittest
        class T(unittest.TestCase):
            def test_first(self): self.fail()
            def test_last(self): self.fail("\\x1b[31mred\\n" * 40)
    """
    (problem,) = proofs(repo, {"test_lib.py": suite}, test="python3 -S -m unittest").found
    assert "test_first" in problem.text and "red" in problem.text and "\x1b" not in problem.text


def test_an_ignored_script_is_linked_unless_the_user_says_no(repo):
    files = {".gitignore": ".auto/\n__pycache__/", ".auto/measure.sh": "python3 bench.py"}
    project(repo, ["true"], run="bash .auto/measure.sh", files=files)
    assert "git add -f .auto/measure.sh" in repo.json("--yes", "--answer", "link=no", code=3)["remedy"]
    assert readiness(repo, run="bash .auto/measure.sh").found == []


def test_init_links_the_ignored_data_that_a_benchmark_misses(repo):
    repo.commit({**IGNORED, "lib.py": READER, "bench.py": "import lib\nprint('SCORE:', lib.limit())"})
    person = Person()
    assert initialised(repo, person).check.run == "python bench.py"
    assert "link" not in person.asked and "28" in person.shown


def test_init_links_nothing_if_told_not_to(repo):
    repo.commit({**IGNORED, "lib.py": READER, "bench.py": "import lib\nprint('SCORE:', lib.limit())"})
    answers = ("--answer=run=python bench.py --all", "--answer=link=no")
    said = repo.cli("init", "--yes", *answers).output
    assert "data/n" in said and "not working yet" in said


def test_an_eval_runs_on_ignored_data_and_hides_the_cases_kept_there(repo):
    system = READER + "def answer(text):\n    return str(min(int(text) * 2, limit()))\n"
    spec = SPEC + "## Agent\ncommand: test -e data/n -a ! -e data/qa.csv\n"
    repo.commit({**IGNORED, "data/qa.csv": DOUBLES, "doubler.py": system, "improve.md": spec})
    repo.cli("eval-init", "--yes", "--type", "prompt", "--from", "data/qa.csv")
    assert repo.read("data/qa.csv") == DOUBLES
    assert load_spec(repo.path / "improve.md").check.holdout_files == ("evals/holdout.jsonl", "data/qa.csv")
    summary = repo.json("--yes", "--rounds", "1")
    assert summary["baseline_score"] > 0.5 and summary["counts"]["no_change"] == 1
