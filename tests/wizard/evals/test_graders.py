"""Evals with a grader of the user's."""

import re

import pytest

from autoimprove.spec.parser import load_spec
from tests.wizard.evals.projects import DOUBLER, DOUBLES, SPEC, shell
from tests.wizard.evals.test_eval_init import FROM_FILE

GRADERS = {
    "marks.py": "def close(given, expected, answer):\n    return 1 if answer == expected else 0.5\n",
    "mark.py": "import json\ncase = json.loads(input())\nprint(1 if case['answer'] == case['expected'] else 0.5)\n",
    "model.py": """\
        import json, sys
        question = sys.stdin.read()
        assert "Half for trying" in question
        case = json.loads(next(line for line in question.splitlines() if line.startswith("{")))
        print("AUTOIMPROVE_SPENT=0.01\\nMy mark:\\n", 1 if case["answer"] == case["expected"] else 0.5)
        """,
}


def marks(repo):
    output = shell(repo, load_spec(repo.path / "improve.md").check.run).stdout
    return output, [float(each) for each in re.findall(r"^CASE \S+=(\S+)", output, re.M)]


@pytest.mark.parametrize(
    ("flags", "file"),
    [
        (["--grader=marks:close"], "marks.py"),
        (["--grader=python3 mark.py", "--concurrency=4"], "mark.py"),
        (["--grader=python3 model.py", "--rubric=Half for trying"], "model.py"),
    ],
)
def test_a_grader_marks_each_case_and_is_protected(repo, flags, file):
    repo.commit({**DOUBLER, **GRADERS, "qa.csv": DOUBLES, "improve.md": SPEC})
    repo.cli(*FROM_FILE, *flags, "--answer=eval-system=doubler:answer")
    output, values = marks(repo)
    assert len(values) == 14 and set(values) == {0.5, 1}
    assert file in load_spec(repo.path / "improve.md").check.test_files
    assert ("model_judged" in output and "AUTOIMPROVE_SPENT=0.14" in output) == (file == "model.py")
