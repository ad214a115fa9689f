"""`autoimprove eval-init` through a real pseudo-terminal."""

import os

import pexpect
import pytest

from autoimprove.spec.parser import load_spec
from tests.onboarding.evals.projects import DOUBLER, SPEC, WORDS, rows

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
TIMED = [("What should be timed", ""), ("Which arguments", "'a b a'")]
# With the arguments that skip to it, each prompt and the way there. The repeats in TYPED are left out.
PROMPTS = [((), TYPED[: at + 1]) for at in (0, 1, 2, 3, 4, 8, 9)]
PROMPTS += [(("--type", "perf"), TIMED[: at + 1]) for at in range(2)]


@pytest.fixture
def project(repo):
    repo.commit({**DOUBLER, **WORDS, "improve.md": SPEC})
    return repo


def converse(repo, script, *args):
    """Answers of None are left to the caller."""
    env = {**os.environ, "NO_COLOR": "1"}
    child = pexpect.spawn("autoimprove", ["eval-init", *args], cwd=repo.path, env=env, encoding="utf-8")
    child.timeout, child.delaybeforesend = 120, None
    for prompt, answer in script:
        child.expect_exact(prompt)
        if answer is not None:
            child.sendline(answer)
    return child


def finish(child):
    child.expect(pexpect.EOF)
    assert "Traceback" not in child.before
    return child.wait()


def test_typed_cases_are_accepted_or_corrected(project):
    assert finish(converse(project, TYPED)) == 0
    assert rows(project, "evals/cases.jsonl") == [
        {"input": "3", "expected": "6", "source": "confirmed"},
        {"input": "20", "expected": "40", "source": "confirmed"},
    ]
    assert load_spec(project.path / "improve.md").check.run == "python3 -B evals/score.py evals/cases.jsonl"


@pytest.mark.parametrize(("key", "code"), [("c", 130), ("d", 3)])
@pytest.mark.parametrize(("args", "script"), PROMPTS, ids=[script[-1][0] for _, script in PROMPTS])
def test_ctrl_c_and_end_of_input_at_each_prompt(project, isolated, args, script, key, code):
    before, last = project.fingerprint(), script[-1][0]
    child = converse(project, [*script[:-1], (last, None)], *args)
    child.sendcontrol(key)
    assert finish(child) == code
    files, git = project.fingerprint()
    assert git == before[1] and not list(isolated.glob("autoimprove/workspaces/*/*/tree"))
    if len(script) < 9:
        assert files == before[0]
    else:
        assert len(rows(project, "evals/cases.jsonl")) == 2
        assert (project.read("improve.md") == SPEC) == (last != "Commit ")


def test_an_interruption_loses_no_typed_case(project):
    child = converse(project, [*TYPED[:7], ("Input 3:", None)])
    child.sendintr()
    assert finish(child) == 130
    assert finish(converse(project, [*TYPED[:2], ("the 2 cases from last time", ""), *TYPED[7:]])) == 0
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
    assert finish(converse(project, script, "--type", "prompt")) == 0
    assert project.git("status", "--short") == "?? evals/"
