import json
from dataclasses import replace

import pytest

from autoimprove.providers.command import CommandProvider
from autoimprove.spec.parser import load_spec
from autoimprove.spec.scripts import task_scripts
from autoimprove.wizard.guide import make_guide
from autoimprove.wizard.init.guided import init
from autoimprove.wizard.init.survey import Survey
from tests.wizard.evals.projects import DOUBLER, DOUBLES
from tests.wizard.init.support import Person, Watcher, answered, finish, initialised, leave_at, terminal

PROJECT = {
    "words/__init__.py": "def total(text):\n    return sum(len(word) for word in text.split())\n",
    "test_words.py": "from words import total\nassert total('a bc') == 3\n",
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
    assert (check["test"], check["score"]) == ("python test_words.py", r"\bparse:\s+([\d.,]+)\s+ms")
    assert repo.git("status", "--porcelain", "--ignored") == "?? improve.md"


def test_nothing_is_written_before_the_last_answer(repo, unproved):
    repo.commit({**PROJECT, **BENCH})
    watcher = Watcher(repo)
    initialised(repo, watcher)
    assert (watcher.asked, watcher.changed_at) == (["type", "scope", "run", "score", "goal"], [])


@pytest.mark.parametrize(("key", "code"), [("c", 130), ("d", 3)])
def test_leaving_at_a_prompt_changes_nothing(repo, key, code):
    repo.commit({**PROJECT, **BENCH})
    before = repo.fingerprint()
    assert leave_at(terminal(repo, "init"), PROMPTS, 3, key)[0] == code
    assert repo.fingerprint() == before


def test_with_nothing_that_measures_three_answers_give_a_protected_harness(repo, quick_calibration):
    repo.commit(ORDERED)
    person = Person(same="no")
    guide = make_guide(person, folder=repo.path)
    init(guide)
    guide.offer_commit()
    check = load_spec(guide.spec_path).check
    harness = [path for path in guide.written if path != "improve.md"]
    assert harness and all(path.startswith(check.test_files) for path in harness)
    assert person.asked == ["type", "scope", "run", "same", "commit"]
    assert repo.git("status", "--porcelain") == ""


def test_a_function_may_be_given_its_arguments(repo, quick_calibration, unproved):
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


def test_a_user_with_an_agent_is_not_warned(repo, unproved):
    person = Person(True, run="time true")
    init(replace(make_guide(person, folder=repo.path), find_provider=lambda agent: CommandProvider(agent)))
    assert "No coding agent" not in person.shown


def test_leaving_at_the_confirmation_keeps_improve_md_and_confirms_nothing(repo):
    repo.commit(PROJECT)
    prompts = [
        ("Which type?", ""),
        ("agent change?", ""),
        ("Which command", "time true"),
        ("Go ahead with", ""),
    ]
    assert leave_at(terminal(repo), prompts, -1, "c")[0] == 130
    assert repo.git("status", "--porcelain") == "?? improve.md"
    assert repo.json("run", code=3)["question"]["id"] == "confirm"


def test_the_tests_are_timed_only_for_someone_who_asks(repo, unproved):
    repo.commit({"package.json": json.dumps({"scripts": {"test": "node t.js"}}), "index.js": ""})
    assert "npm" not in initialised(repo).check.run and "not working yet" in repo.read("improve.md")
    (repo.path / "improve.md").unlink()
    person = Person(run="time npm test")
    check = initialised(repo, person).check
    assert (check.run, check.score) == (
        "npm test",
        "wall-time",
    ) and "small gains will not show" in person.shown


def test_a_broken_benchmark_gives_way_to_a_function(repo, quick_calibration, unproved):
    repo.commit({**ORDERED, "bench.sh": "echo boom; exit 1"})
    person = Person()
    assert initialised(repo, person).check.run == "python3 -B evals/bench.py" and "boom" in person.shown


RIVAL = """\
    import time, words
    def took(work):
        start = time.perf_counter()
        work()
        return (time.perf_counter() - start) * 1000
    took(lambda: words.ordered("b a"))
    print(f"other: {took(lambda: time.sleep(0.02)):.4f} ms")
    """


@pytest.mark.parametrize(
    ("files", "run", "fault"),
    [
        ({}, "echo '-->'; exit 7", "exited with status 7"),
        ({}, "echo a: 200 s; echo b: 300 s", "is plainly its score"),
        ({}, "echo SCORE: 2", "`run`"),
        (
            {"bench.py": RIVAL},
            "python bench.py",
            "`python bench.py` was left out. The score did not get worse",
        ),
        ({"bench.py": RIVAL, "test.py": "assert False"}, None, "test"),
        ({"bench.js": "", "package.json": '{"dependencies": {"a": "1"}}', "bun.lock": ""}, None, "`setup`"),
    ],
    ids=["fails", "no score", "blind", "a rival's time", "red tests", "setup fails"],
)
def test_what_does_not_pass_check_is_written_and_marked(repo, files, run, fault):
    repo.commit({**ORDERED, **files})
    made = repo.json("init", "--yes", *([f"--answer=run={run}"] if run else []))
    assert not made["ready"] and fault in made["fault"] and made["written"] == ["improve.md"]
    assert repo.read("improve.md").split("\n")[2].startswith("<!-- This set-up is not working yet.")


def test_a_benchmark_that_ignores_the_code_gives_way_to_a_function(repo, quick_calibration):
    repo.commit({**ORDERED, "bench.py": RIVAL})
    assert initialised(repo, Person(same="no")).check.run == "python3 -B evals/bench.py"
    assert "not working" not in repo.read("improve.md")


@pytest.mark.parametrize(
    ("flags", "cost"), [(["--provider", "anthropic"], 25), (["--command", "exit 9"], None)]
)
def test_a_cost_cap_is_written_only_where_the_price_is_known(repo, flags, cost):
    made = repo.json("init", "--yes", *flags, env={"ANTHROPIC_API_KEY": "dummy"})
    assert made["config"]["stop"]["cost_usd"] == cost
    assert made["config"]["agent"]["provider"] == ("anthropic" if cost else "command")


@pytest.mark.parametrize(("answers", "asked"), [([], False), (["--answer=eval-cases=model"], True)])
def test_only_the_named_agent_is_asked_for_cases_and_only_on_request(repo, answers, asked):
    repo.commit(DOUBLER)
    said = repo.cli("init", "--yes", "--type=prompt", "--command=true", *answers).output
    assert ("Asking" in said) == asked and "not working yet" in said


def test_a_person_is_asked_again_after_a_bad_answer(repo, unproved):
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


def test_autoresearch_without_a_log_is_run_to_find_its_metric(repo, unproved):
    repo.commit({**PROJECT, "autoresearch.sh": "echo METRIC ms=5; echo METRIC kb=7"})
    spec = initialised(repo, Person(score="2"))
    assert (spec.change.scope, spec.check.score) == (("words/",), "METRIC kb")
    assert spec.check.test == "python test_words.py"


def test_just_recipes_are_adopted(repo, monkeypatch, unproved):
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


def test_leaving_at_the_offer_to_adopt_changes_nothing(repo):
    repo.commit({"autoresearch.sh": "echo 1"})
    assert leave_at(terminal(repo, "init"), [("Found autoresearch.sh", "")], 0, "c")[0] == 130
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
    made = repo.json("init", "--yes", *answers)
    spec = made["config"]
    assert (spec["change"]["scope"], spec["check"]["test_files"]) == (["pkg/"], ["measure/"])
    assert made["written"] == ["improve.md"]


def test_a_scope_that_matches_nothing_is_pointed_out(repo, unproved):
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
def test_no_grader_is_proposed_as_the_scope(repo, kind, unproved):
    repo.commit({"search.py": "", "evals/rag.py": "", "evals_2/rag.py": ""})
    assert initialised(repo, Person(run="time true"), kind).change.scope == ("search.py",)


def test_the_way_on_from_a_missing_eval_works_and_clears_the_remark(repo):
    repo.commit({"words.py": "def parse(text):\n    return [int(each) for each in text.split()]\n"})
    assert "`autoimprove eval-init`" in repo.cli("init", "--yes").output
    assert "does not exist yet" in repo.read("improve.md")
    repo.cli("eval-init", "--yes", "--answer", "eval-system=words:parse('12 345 6789 1011 1213')")
    assert repo.read("improve.md").split("\n")[1:3] == ["", "## Change"]
