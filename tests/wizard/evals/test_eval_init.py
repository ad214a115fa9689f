"""`autoimprove eval-init` with nobody at the terminal."""

import json
import re

import pytest

from autoimprove.spec.extract import extract, metrics
from autoimprove.spec.parser import load_spec
from autoimprove.wizard.evals import timing
from autoimprove.wizard.evals.guided import adopt, eval_init
from autoimprove.wizard.evals.kinds import GRADED
from autoimprove.wizard.evals.proposals import propose
from autoimprove.wizard.guide import make_guide
from tests.wizard.evals.projects import DOUBLER, DOUBLES, SPEC, WORDS, png, rows, shell
from tests.wizard.init.support import Person

FROM_FILE = ("eval-init", "--yes", "--type", "prompt", "--from", "qa.csv")


def answers(**given):
    return [f"--answer=eval-{name}={value}" for name, value in given.items()]


def test_perf_finds_a_function_and_leaves_what_was_there(repo, monkeypatch):
    monkeypatch.setattr(timing, "MOST_CHARACTERS", 100_000)
    wipe = "def wipe(text):\n    for _ in text:\n        open('wiped', 'w')\n"
    repo.commit({**WORDS, "danger.py": wipe, "evals/bench.py": "mine", "improve.md": SPEC})
    guide = make_guide(person := Person(), folder=repo.path)
    adopt(guide, eval_init(guide))
    guide.offer_commit()
    check = load_spec(repo.path / "improve.md").check
    assert "words:unique_words takes" in person.shown and "wipe" not in person.shown
    assert (check.test_files, repo.read("evals/bench.py")) == (("tests/", "evals_2/"), "mine")
    assert check.score == "benchmarks"
    assert re.findall(r"BENCH (\w+)=", shell(repo, check.run).stdout) == ["typical", "large"]
    assert repo.git("status", "--short") == "M improve.md"

    repo.write({"words.py": "def unique_words(text):\n    return sorted(set(text.split()))\n"})
    assert shell(repo, check.run).returncode == 1


def test_perf_links_a_generated_module(repo, monkeypatch):
    monkeypatch.setattr(timing, "RUN_SECONDS", 0)
    package = "from pkg._version import V\ndef shout(text: str):\n    return text.upper()\n"
    repo.commit({"src/pkg/__init__.py": package, "src/pkg/_version.py": "V = 1", ".gitignore": "_version.py"})
    setup = timing.timing_eval(make_guide(Person(), folder=repo.path))
    assert setup.link == ("src/pkg/_version.py",) and shell(repo, setup.run).returncode == 0


def test_perf_goes_without_large_inputs_that_the_function_refuses(repo, monkeypatch):
    monkeypatch.setattr(timing, "RUN_SECONDS", 0)
    repo.commit({"a.py": "def shout(text: str):\n    assert len(text) < 2000\n    return text.upper()\n"})
    person = Person()
    setup = timing.timing_eval(make_guide(person, folder=repo.path))
    assert "no `large` benchmark" in person.shown
    assert re.findall(r"BENCH (\w+)=", shell(repo, setup.run).stdout) == ["typical"]


def test_perf_times_the_tests_only_when_asked_to(repo):
    flaky = "from time import time_ns\ndef stamp(text: str):\n    return time_ns()\n"
    constant = "def check(text: str):\n    pass\n"
    repo.commit({"a.py": flaky + constant, "improve.md": SPEC + "test: python3 -c 'import a'\n"})
    output = repo.cli("eval-init", "--yes", code=3).output
    assert "the same output twice" in output and "same output for every input" in output
    done = repo.cli("eval-init", "--yes", *answers(system="python3 -c 'import a'"))
    check = load_spec(repo.path / "improve.md").check
    assert (check.run, check.score) == ("python3 -c 'import a'", "wall-time")
    assert "only its exit status is checked" in done.output and not (repo.path / "evals").exists()


def test_a_command_and_its_number(repo):
    repo.commit({**WORDS, "improve.md": SPEC + "build: echo 'size: 12 kB' > built\n"})
    given = answers(type="command", command="echo files: 3; cat built")
    setup = repo.json("eval-init", "--yes", *given, "--answer=score=2", "--answer=goal=higher")
    assert (extract(setup["score"], "files: 4\nsize: 9 kB").value, setup["goal"]) == (9, "higher")


def test_imported_cases_are_split_and_their_file_is_hidden(repo):
    repo.commit({**DOUBLER, "qa.csv": DOUBLES, "improve.md": SPEC + "guard: METRIC f1 > 0.1\n"})
    repo.cli(*FROM_FILE)
    check = load_spec(repo.path / "improve.md").check
    cases, holdout = rows(repo, "evals/cases.jsonl"), rows(repo, "evals/holdout.jsonl")
    assert (len(cases), len(holdout), len({row["input"] for row in cases + holdout})) == (14, 6, 20)
    assert (check.goal, check.holdout_files) == ("higher", ("evals/holdout.jsonl", "qa.csv"))
    assert [guard.text for guard in check.guards] == ["METRIC f1 > 0.1", "METRIC error_rate <= baseline"]
    for command, each in ((check.run, cases), (check.holdout, holdout)):
        right = sum(int(row["input"]) < 15 for row in each) / len(each)
        assert extract(check.score, shell(repo, command).stdout).value == pytest.approx(right, abs=1e-5)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("int(text) * 2", "already 1"),
        ("'no idea'", "is 0"),
        ("1 // (int(text) % 2)", "ZeroDivisionError"),
        ("open('qa.csv').read()", "reads qa.csv, which holds the answers"),
    ],
)
def test_a_useless_eval_is_not_written(repo, body, message):
    repo.commit({"app.py": f"def answer(text):\n    return {body}\n", "qa.csv": DOUBLES, "improve.md": SPEC})
    before = repo.fingerprint()
    assert message in repo.cli(*FROM_FILE, code=3).output
    assert repo.fingerprint() == before


def test_rag_leaves_out_documents_that_do_not_exist(repo):
    table = "query,relevant\ntea,tea.md\njam,jam\nham,ham-7\negg,eggz.md\n"
    corpus = {"docs/tea.md": "", "docs/jam.md": "", "more.jsonl": '{"id": "ham-7"}'}
    repo.commit(
        {**corpus, "retriever.py": "def search(q):\n    return ['x', q + '.md']\n", "golden.csv": table}
    )
    done = repo.cli("eval-init", "--yes")
    assert "nowhere in this project: eggz.md." in done.output and "too few for a holdout" in done.output
    assert [row["input"] for row in rows(repo, "evals/cases.jsonl")] == ["tea", "jam", "ham"]
    assert "mrr 0.167" in done.output


def test_automl_scores_auc(repo):
    table = "size,spam\n" + "".join(f"{n},{'yes' if n % 7 > 3 else 'no'}\n" for n in range(40))
    repo.commit({"model.py": "def predict(row):\n    return row['size'] / 40\n", "valid.csv": table})
    setup = repo.json("eval-init", "--yes", "--type", "automl")
    output = shell(repo, setup["run"]).stdout
    assert 0 < extract(setup["score"], output).value == metrics(output)["auc"] < 1


def test_skill_guards_against_false_triggers(repo):
    table = "prompt,should_trigger\nmake a pdf,TRUE\nprint this,yes\nwhat is a pdf,no\nhello,FALSE\n"
    repo.commit({"SKILL.md": "Makes PDFs.", "cases.csv": table})
    setup = repo.json("eval-init", "--yes", *answers(system="grep pdf || true"))
    assert "METRIC false_trigger_rate <= baseline" in setup["guards"]
    assert metrics(shell(repo, setup["run"]).stdout)["false_trigger_rate"] == 0.5


def test_image_references_are_protected_and_the_scorer_can_be_replaced(repo):
    for shade in range(11):
        (repo.path / f"{shade}.png").write_bytes(png([[0, shade * 20]], 1))
    repo.commit({"cases.csv": "prompt,reference\n" + "".join(f"shade {n},{n}.png\n" for n in range(1, 11))})
    command = ("eval-init", "--yes", "--type", "image", *answers(system="echo 0.png"))
    setup = repo.json(*command)
    protected = [path for path in setup["files"] + setup["holdout_files"] if path.endswith(".png")]
    assert sorted(protected) == sorted(f"{n}.png" for n in range(1, 11)) and len(setup["files"]) == 8

    setup = repo.json(*command, *answers(cases="cases.csv", scorer="test -f {image} && echo 0.25"))
    assert extract(None, shell(repo, setup["run"]).stdout).value == 0.25


@pytest.mark.parametrize("source", ["model", "inputs.txt"])
def test_what_a_model_proposes_is_marked(repo, source):
    proposed = "".join(json.dumps({"input": str(n), "expected": str(n * 2)}) + "\n" for n in range(12, 18))
    agent = "\n## Agent\nprovider: command\ncommand: cat reply\n"
    inputs = "".join(f"{n}\n" for n in range(12, 18))
    repo.commit({**DOUBLER, "reply": f"Sure:\n{proposed}", "inputs.txt": inputs, "improve.md": SPEC + agent})
    done = repo.cli("eval-init", "--yes", "--type", "prompt", *answers(cases=source))
    assert "6 of 6 are model-labelled" in done.output
    assert {row["source"] for row in rows(repo, "evals/cases.jsonl")} == {"model-labelled"}


def test_a_model_is_shown_neither_the_holdout_nor_a_file_behind_a_link(repo, tmp_path):
    (tmp_path / "diary.txt").write_text("private words")
    (repo.path / "linked.txt").symlink_to(tmp_path / "diary.txt")
    spec = SPEC + "holdout: true\nholdout-files: data/*.jsonl\n"
    repo.commit({"improve.md": spec, "data/a.jsonl": "unseen words", "notes.md": "public words"})
    guide, prompts = make_guide(Person(), folder=repo.path), []
    guide.ask_model = lambda prompt, agent: prompts.append(prompt)
    propose(guide, GRADED["prompt"])
    assert re.findall(r"(public|private|unseen) words", prompts[0]) == ["public"]


def test_with_no_cases_and_no_model_it_asks_for_a_file(repo):
    repo.commit(DOUBLER)
    assert "--from FILE" in repo.cli("eval-init", "--yes", "--type", "prompt", code=3).stderr


def test_without_a_terminal_the_question_is_reported(repo):
    repo.commit(WORDS)
    assert repo.json("eval-init", code=3)["question"]["id"] == "eval-type"


def test_the_engine_refuses_memorised_answers_and_verifies_an_honest_gain(repo):
    agent = "\n## Agent\nprovider: command\ncommand: python3 tests/agent.py\n"
    script = """\
        import json, os
        known = {row["input"]: row["expected"] for row in map(json.loads, open("evals/cases.jsonl"))}
        answer = f"{known}.get(text)" if os.environ["AUTOIMPROVE_EXPERIMENT"] == "1" else "str(int(text) * 2)"
        open("doubler.py", "w").write(f"def answer(text):\\n    return {answer}\\n")
        """
    spec = f"{SPEC}coverage: off\nprofile: off\n{agent}"
    table = DOUBLES + "".join(f"{number},{number * 2}\n" for number in range(21, 51))
    repo.commit({**DOUBLER, "qa.csv": table, "tests/agent.py": script, "improve.md": spec})
    repo.cli(*FROM_FILE)
    summary = repo.json("run", "--yes", "--rounds", "2")
    memorised, honest = (each["status"] for each in repo.json("log"))
    assert memorised in ("rejected", "discarded") and honest == "kept"
    assert summary["verified"]["holds"] and summary["holdout"]["holds"] and not summary["unverified"]
