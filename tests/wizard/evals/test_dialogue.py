"""`autoimprove eval-init` through a real pseudo-terminal."""

import pytest

from autoimprove.spec.parser import load_spec
from autoimprove.wizard.evals.guided import eval_init
from autoimprove.wizard.guide import make_guide
from tests.wizard.evals.projects import DOUBLER, SPEC, WORDS, rows
from tests.wizard.init.support import Watcher, answered, finish, leave_at, terminal

TYPED = [
    ("What kind of eval", "prompt"),
    ("What runs it", ""),
    ("Where are the cases", ""),
    ("Input 1:", "3"),
    ("Right answer: [6]", ""),
    ("Input 2:", "20"),
    ("Right answer: [28]", "40"),
    ("Input 3:", ""),
    ("Put that in improve.md", ""),
    ("Commit ", ""),
]


@pytest.fixture
def project(repo):
    repo.commit({**DOUBLER, **WORDS, "improve.md": SPEC})
    return repo


def converse(repo, script, *args):
    return finish(answered(terminal(repo, "eval-init", *args), script))[0]


def leave(repo, script, key, *args):
    return leave_at(terminal(repo, "eval-init", *args), script, -1, key)[0]


def test_typed_cases_are_accepted_or_corrected(project):
    assert converse(project, TYPED) == 0
    assert rows(project, "evals/cases.jsonl") == [
        {"input": "3", "expected": "6", "source": "confirmed"},
        {"input": "20", "expected": "40", "source": "confirmed"},
    ]
    assert load_spec(project.path / "improve.md").check.run == "python3 -B evals/score.py evals/cases.jsonl"


@pytest.mark.parametrize(("last", "key", "code"), [(4, "d", 3), (8, "c", 130), (9, "d", 3)])
def test_ctrl_c_and_end_of_input_leave_no_workspace_and_no_commit(project, isolated, last, key, code):
    before = project.fingerprint()
    assert leave(project, TYPED[: last + 1], key) == code
    files, git = project.fingerprint()
    assert git == before[1] and not list(isolated.glob("autoimprove/workspaces/**/tree"))
    if last < 8:
        assert files == before[0]
    else:
        assert len(rows(project, "evals/cases.jsonl")) == 2
        assert (project.read("improve.md") == SPEC) == (last == 8)


@pytest.mark.parametrize(
    ("kind", "table", "last"),
    [
        ("perf", "", "eval-arguments"),
        ("command", "", "goal"),
        ("prompt", "one,two,three\n1,2,3\n", "eval-expected"),
        ("prompt", "input\nnot a number\n", "eval-change-system"),
        ("prompt", "input,expected\n1,2\n", "eval-keep"),
        ("rag", "query,relevant\n1,absent.md\n2,words.py\n", "eval-drop-missing"),
        ("image", "input,expected\n1,a.png\n", "eval-scorer"),
    ],
)
def test_leaving_at_the_rarer_prompts_changes_nothing(project, kind, table, last):
    project.commit({"qa.csv": table})
    system = "words:unknown" if kind == "perf" else "doubler:answer"
    watcher = Watcher(project, leave_at=last, eval_system=system, eval_command="echo 4")
    before, source = project.fingerprint(), project.path / "qa.csv" if table else None
    with pytest.raises(KeyboardInterrupt):
        eval_init(make_guide(watcher, folder=project.path), kind=kind, source=source)
    assert not watcher.changed_at and project.fingerprint() == before


def test_an_interruption_loses_no_typed_case(project):
    assert leave(project, TYPED[:8], "c") == 130
    resuming = [*TYPED[:2], ("the 2 cases from last time", "")]
    assert leave(project, resuming, "d") == 3
    assert converse(project, [*resuming, *TYPED[7:]]) == 0
    assert [row["expected"] for row in rows(project, "evals/cases.jsonl")] == ["6", "40"]


def test_wrong_answers_are_asked_again(project):
    project.commit({"qa.csv": "input,expected\n3,6\n20,40\n"})
    script = [
        ("What runs it", "doubler:anser"),
        ("Where are the cases", "q.csv"),
        ("There is no file q.csv", "qa.csv"),
        ("has no attribute 'anser'", "doubler:answer"),
        ("Put that in improve.md", "n"),
        ("Commit ", "n"),
    ]
    assert converse(project, script, "--type", "prompt") == 0
    assert project.git("status", "--short") == "?? evals/"
