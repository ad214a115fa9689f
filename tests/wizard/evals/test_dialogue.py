"""`autoimprove eval-init` through a real pseudo-terminal."""

import pytest

from autoimprove.spec.parser import load_spec
from tests.wizard.evals.projects import DOUBLER, SPEC, WORDS, rows
from tests.wizard.init.support import answered, finish, leave_at, terminal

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
TIMED = [("What should be timed", "words:unknown"), ("Which arguments", "")]
# With the arguments that skip to it, each prompt and the way there. The repeats in TYPED are left out.
PROMPTS = [((), TYPED[: at + 1]) for at in (0, 1, 2, 3, 4, 8, 9)]
PROMPTS += [(("--type", "perf"), TIMED[: at + 1]) for at in range(2)]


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


@pytest.mark.parametrize(("key", "code"), [("c", 130), ("d", 3)])
@pytest.mark.parametrize(("args", "script"), PROMPTS, ids=[script[-1][0] for _, script in PROMPTS])
def test_ctrl_c_and_end_of_input_at_each_prompt(project, isolated, args, script, key, code):
    before, last = project.fingerprint(), script[-1][0]
    assert leave(project, script, key, *args) == code
    files, git = project.fingerprint()
    assert git == before[1] and not list(isolated.glob("autoimprove/workspaces/*/*/tree"))
    if len(script) < 9:
        assert files == before[0]
    else:
        assert len(rows(project, "evals/cases.jsonl")) == 2
        assert (project.read("improve.md") == SPEC) == (last != "Commit ")


READ = [("Which command measures it?", "echo 4"), ("is the score?", ""), ("Which is better?", "")]
COLUMNS = [("names of the columns", ""), ("is the input?", ""), ("is the right answer?", "")]
RARER = [("command", "", READ[:end]) for end in (1, 2, 3)]
RARER += [("prompt", "one,two,three\n1,2,3\n", COLUMNS[:end]) for end in (1, 2, 3)]
RARER += [
    ("prompt", "input\nnot a number\n", [("some other way?", "")]),
    ("prompt", "input,expected\n1,2\n", [("all the same?", "")]),
    ("rag", "query,relevant\n1,absent.md\n2,words.py\n", [("Leave ", "")]),
    ("image", "input,expected\n1,a.png\n", [("What scores an image?", "")]),
]


@pytest.mark.parametrize(("kind", "table", "script"), RARER, ids=[script[-1][0] for *_, script in RARER])
def test_leaving_at_the_rarer_prompts_changes_nothing(project, kind, table, script):
    project.commit({"qa.csv": table})
    before = project.fingerprint()
    args = ["--type", kind, "--answer=eval-system=doubler:answer", *(["--from", "qa.csv"] if table else [])]
    assert (leave(project, script, "c", *args), leave(project, script, "d", *args)) == (130, 3)
    assert project.fingerprint() == before


def test_an_interruption_loses_no_typed_case(project):
    assert leave(project, TYPED[:8], "c") == 130
    resuming = [*TYPED[:2], ("the 2 cases from last time", "")]
    assert (leave(project, resuming, "c"), leave(project, resuming, "d")) == (130, 3)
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
