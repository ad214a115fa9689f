"""Readiness's problems, as questions and fixes."""

import pytest

from autoimprove.errors import NotReady
from autoimprove.readiness.answers import Answers
from autoimprove.readiness.plan import Options
from autoimprove.wizard.guide import make_guide
from autoimprove.wizard.ready import Wizard
from tests.execute.machine import needs_bubblewrap
from tests.support.scripted import BENCH, project
from tests.wizard.init.support import Person


def wizard_for(repo, person):
    return Wizard(make_guide(person, folder=repo.path))


def test_each_problem_is_mended_in_turn_and_nothing_is_told_twice(repo):
    bench = "import lib\nprint('cost is', lib.COST, 'of', 7)\nopen('index.local', 'w')\n"
    project(repo, ["true"], scope="nowhere/", files={"bench.py": bench})
    person = Person(interactive=True, scope="lib.py", score="1", cache="all")
    plan = wizard_for(repo, person).plan(Options())
    assert person.asked == ["scope", "confirm", "score", "cache"]
    assert (plan.baseline.score, plan.spec.check.cache) == (100, ("index.local",))
    assert person.shown.count("Scope 1 file") == person.shown.count("Eval scores") == 1
    assert repo.git("rev-parse", plan.backup) == plan.setup.base_commit


@needs_bubblewrap
def test_a_grant_that_is_refused_is_not_kept(repo, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "made-up-0123456789abcdef")
    project(repo, ["true"], test=None, files={"bench.py": f"import os\nos.environ['SOME_API_KEY']\n{BENCH}"})
    wizard = wizard_for(repo, Person(allow="no"))
    with pytest.raises(NotReady, match="`allow: env SOME_API_KEY`"):
        wizard.plan(Options())
    assert Answers.stored(wizard.project).grants == ()
