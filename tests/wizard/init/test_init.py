import json
from dataclasses import replace

import pytest

from autoimprove.errors import NotReady
from autoimprove.spec.parser import load_spec
from autoimprove.spec.scripts import task_scripts
from autoimprove.wizard.guide import make_guide
from autoimprove.wizard.init.guided import init
from autoimprove.wizard.init.survey import Survey
from tests.support.repo import Repo
from tests.wizard.evals.projects import DOUBLER, DOUBLES
from tests.wizard.init.support import Person, answered, finish, initialised, leave_at, terminal

PROJECT = {
    "words/__init__.py": "def total(text):\n    return sum(len(word) for word in text.split())\n",
    "test_words.py": "from words import total\n\ndef test_total():\n    assert total('a bc') == 3\n",
}
ORDERED = {"words.py": "def ordered(text):\n    return sorted(text.split())\n"}
BENCH = {"bench.py": "import words\nprint('cases: 3')\nprint('parse:', words.total('ab cd'), 'ms')\n"}
PROMPTS = [
    ("Which type? [perf]", ""),
    ("[words/]", ""),
    ("Which command? [python bench.py]", ""),
    ("Which one is the score?", "2"),
    ("Which is better?", "l"),
    ("against the original code?", "n"),
]


def test_a_benchmark_with_no_extractor_is_run_and_its_number_picked(repo):
    repo.commit({**PROJECT, **BENCH, "Dockerfile": ""})
    child = terminal(repo, "init")
    child.expect_exact("No coding agent was found")
    child.expect_exact("it has a benchmark")
    child.expect_exact("Or docker")
    assert finish(answered(child, PROMPTS))[0] == 0
    check = repo.json("validate")["check"]
    assert (check["test"], check["score"]) == ("python -m pytest -q", r"\bparse:\s+([\d.,]+)\s+ms")
    assert repo.git("status", "--porcelain", "--ignored") == "?? improve.md"


@pytest.mark.parametrize(("key", "code"), [("c", 130), ("d", 3)])
@pytest.mark.parametrize("last", range(len(PROMPTS)))
def test_leaving_at_any_prompt_changes_nothing(repo, last, key, code):
    repo.commit({**PROJECT, **BENCH})
    before = repo.fingerprint()
    assert leave_at(terminal(repo, "init"), PROMPTS, last, key)[0] == code
    assert repo.fingerprint() == before


def test_with_nothing_that_measures_three_answers_give_a_protected_harness(repo, quick_calibration):
    repo.commit(ORDERED)
    person = Person()
    guide = make_guide(person, folder=repo.path)
    init(guide)
    guide.offer_commit()
    check = load_spec(guide.spec_path).check
    harness = [path for path in guide.written if path != "improve.md"]
    assert harness and all(path.startswith(check.test_files) for path in harness)
    assert person.asked == ["type", "scope", "run", "same", "commit"]
    assert repo.git("status", "--porcelain") == ""


def test_a_function_may_be_given_its_arguments(repo, quick_calibration):
    repo.commit(ORDERED)
    person = Person(True, run=["words:ordered(some words)", "words:ordered('one or two words')"])
    assert initialised(repo, person).check.run == "python3 -B evals/bench.py"
    assert "Put quotes round text" in person.shown
    assert repo.read("evals/samples.txt").endswith("\n'one or two words'\n")


def test_a_function_that_cannot_be_timed_is_tried_once(repo):
    repo.commit({"words.py": "def parse(text):\n    return int(text)\n"})
    person = Person()
    assert initialised(repo, person).check.run.endswith(" bench.py")
    assert person.shown.count("could not be timed") == 1 and "does not exist yet" in person.shown


def test_a_user_with_an_agent_is_not_warned(repo):
    person = Person(True, run="time true")
    init(replace(make_guide(person, folder=repo.path), find_provider=lambda agent: object()))
    assert "No coding agent" not in person.shown


SET_UP = [
    ("Which type?", ""),
    ("What may the agent change?", ""),
    ("Which command", "time true"),
    ("against the original code?", "n"),
    ("Go ahead with", ""),
]


@pytest.mark.parametrize(("key", "code"), [("c", 130), ("d", 3)])
def test_leaving_at_the_confirmation_keeps_improve_md_and_confirms_nothing(repo, key, code):
    repo.commit(PROJECT)
    assert leave_at(terminal(repo), SET_UP, -1, key)[0] == code
    assert repo.git("status", "--porcelain") == "?? improve.md"
    assert repo.json("run", code=3)["question"]["id"] == "confirm"


def test_leaving_at_the_offer_to_link_is_no_answer(repo):
    spec = "## Change\nscope: n\n## Check\nrun: cat n\ngoal: lower\n## Agent\ncommand: true\n"
    repo.commit({"n": "1", "improve.md": spec, ".gitignore": "node_modules/", "node_modules/a.js": ""})
    before, prompts = repo.fingerprint(), [("Go ahead with", ""), ("Link to yours?", "")]
    assert leave_at(terminal(repo), prompts, -1, "c")[0] == 130
    assert leave_at(terminal(repo), prompts[1:], -1, "d")[0] == 3
    assert repo.fingerprint() == before


def test_a_package_in_another_language_falls_back_on_timing_its_tests(repo):
    repo.write({"package.json": json.dumps({"scripts": {"test": "node t.js"}}), "index.js": ""})
    person = Person()
    check = initialised(repo, person).check
    assert (check.run, check.score) == ("npm test", "wall-time")
    assert "small gains will not show" in person.shown


def test_a_broken_benchmark_gives_way_but_a_broken_answer_does_not(repo):
    repo.commit({"go.mod": "", "a.go": "", "a_test.go": "", "bench.sh": "echo boom; exit 1"})
    with pytest.raises(NotReady, match="status 7"):
        initialised(repo, Person(run="exit 7"))
    person = Person()
    assert initialised(repo, person).check.run == "go test -count=1 ./..."
    assert "boom" in person.shown


def test_a_person_is_asked_again_after_a_bad_answer(repo):
    repo.commit(PROJECT)
    person = Person(
        True, scope=["<your files>", "the word counter"], run=["false", "<command>", "echo SCORE: 2"]
    )
    spec = initialised(repo, person)
    assert (spec.change.scope, spec.check.run) == (("the word counter",), "echo SCORE: 2")


def test_an_auto_folder_keeps_its_metric_scope_and_notes(repo):
    header = {"type": "config", "metricName": "rate", "bestDirection": "higher"}
    files = {
        ".auto/measure.sh": "exit 1",
        ".auto/checks.sh": "true",
        ".auto/prompt.md": "## Files in Scope\n- `words/__init__.py`: all\n- gone.py\n## Not\n- test_words.py\n",
        ".auto/log.jsonl": f'{json.dumps(header)}\n{{"run": 1}}\n{{torn',
    }
    spec = initialised(repo.write({**PROJECT, **files}))
    assert (spec.change.scope, spec.change.context) == (("words/__init__.py",), (".auto/prompt.md",))
    check = spec.check
    assert (check.run, check.test) == ("bash .auto/measure.sh", "bash .auto/checks.sh")
    assert (check.score, check.goal) == ("METRIC rate", "higher")
    assert {".auto/measure.sh", ".auto/checks.sh"} <= set(check.test_files)


def test_autoresearch_without_a_log_is_run_to_find_its_metric(repo):
    repo.commit({**PROJECT, "autoresearch.sh": "echo METRIC ms=5; echo METRIC kb=7"})
    spec = initialised(repo, Person(score="2"))
    assert (spec.change.scope, spec.check.score) == (("words/",), "METRIC kb")
    assert spec.check.test == "python -m pytest -q"


def test_just_recipes_are_adopted(repo, monkeypatch):
    repo.commit(
        {**PROJECT, "justfile": "measure:\n  echo 4\ncheck:\n  true\n", "just": "#!/bin/sh\necho 4\n"}
    )
    (repo.path / "just").chmod(0o755)
    monkeypatch.setenv("PATH", str(repo.path), prepend=":")
    check = initialised(repo).check
    assert (check.run, check.test) == ("just measure", "just check")
    assert "justfile" in check.test_files


def test_an_existing_file_is_never_overwritten(repo):
    repo.commit({"improve.md": "mine"})
    assert "already exists" in repo.cli("init", "--yes", code=2).output
    assert repo.read("improve.md") == "mine"


def test_a_mistyped_type_gets_the_nearest(repo):
    assert "Did you mean docker?" in repo.cli("init", "--type", "dokcer", code=2).output


def test_with_nobody_to_ask_the_question_is_named_and_nothing_written(repo):
    repo.commit({**PROJECT, **BENCH})
    answers = ("--type", "perf", "--answer", "scope=words/")
    assert repo.json("init", *answers, code=3)["question"]["id"] == "run"
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize(("key", "code"), [("c", 130), ("d", 3)])
def test_leaving_at_the_offer_to_adopt_changes_nothing(repo, key, code):
    repo.commit({"autoresearch.sh": "echo 1"})
    assert leave_at(terminal(repo, "init"), [("Found autoresearch.sh", "")], 0, key)[0] == code
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("command", "files"),
    [
        (
            "npm run -s go",
            {"package.json": '{"scripts": {"go": "npm run inner", "inner": "node lib/speed.js"}}'},
        ),
        ("make go", {"Makefile": "other:\n\tnode lib/a.js\ngo: built\n\t@node lib/speed.js\n"}),
        ("just go", {"justfile": "go n='1':\n    node lib/speed.js\n\nother:\n    node lib/a.js\n"}),
    ],
)
def test_the_script_behind_a_task_is_found(repo, command, files):
    repo.write({"lib/a.js": "", "lib/speed.js": "", **files})
    survey = Survey(repo.path)
    assert set(task_scripts(command, survey.files, survey.text)) - {"package.json"} == {"lib/speed.js"}


def test_the_benchmarks_folder_is_taken_out_of_the_scope(repo):
    sources = {
        "pkg/__init__.py": "",
        "pkg/core.py": "",
        "measure/time.py": "print(5)",
        "measure/inputs.py": "",
    }
    repo.commit(sources)
    answers = ("--answer", "scope=measure/, pkg/", "--answer", "run=python3 measure/time.py")
    made = Repo(repo.path).json("init", "--yes", *answers)  # The installed command, not a fork.
    spec = made["config"]
    assert (spec["change"]["scope"], spec["check"]["test_files"]) == (["pkg/"], ["measure/"])
    assert made["written"] == ["improve.md"]


def test_a_scope_that_matches_nothing_is_pointed_out(repo):
    person = Person(scope="words/, wrods.py, the word counter", run="time true")
    repo.commit(PROJECT)
    initialised(repo, person)
    assert "No file matches wrods.py." in person.shown


def test_an_eval_made_before_improve_md_is_taken_over(repo):
    repo.commit({**DOUBLER, "qa.csv": DOUBLES})
    made = repo.json("eval-init", "--yes", "--type", "prompt", "--from", "qa.csv")
    again = repo.json("init", "--yes")
    check = again["config"]["check"]
    assert (again["written"], again["config"]["change"]["scope"]) == (["improve.md"], ["doubler.py"])
    assert (check["run"], check["goal"], check["test_files"]) == (made["run"], "higher", ["evals/"])
    assert check["holdout_files"] == ["evals/holdout.jsonl", "qa.csv"]


@pytest.mark.parametrize("kind", ["rag", "perf"])
def test_no_grader_is_proposed_as_the_scope(repo, kind):
    repo.commit({"search.py": "", "evals/rag.py": "", "evals_2/rag.py": ""})
    assert initialised(repo, Person(run="time true"), kind).change.scope == ("search.py",)


def test_the_way_on_from_a_missing_eval_works_and_clears_the_remark(repo):
    repo.commit({"words.py": "def parse(text):\n    return [int(each) for each in text.split()]\n"})
    assert "--answer eval-system=" in repo.cli("init", "--yes").output
    assert "does not exist yet" in repo.read("improve.md")
    repo.cli("eval-init", "--yes", "--answer", "eval-system=words:parse('12 345 6789 1011 1213')")
    assert repo.read("improve.md").split("\n")[1:3] == ["", "## Change"]
