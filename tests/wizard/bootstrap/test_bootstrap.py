import shlex
import venv

import pytest

from autoimprove.errors import NotReady
from autoimprove.execute.completed import Completed
from autoimprove.spec.parser import load_spec
from autoimprove.wizard.bootstrap.guided import bootstrap
from autoimprove.wizard.guide import make_guide
from tests.wizard.init.support import Person, Watcher, answered, finish, leave_at, shell, terminal

CODE = "def add(a, b):\n    return a + b\n\ndef same(a, b):\n    return a == b\n"
RUNNER = "python -m unittest discover -s tests"
GOOD = "import calc, unittest\nclass T(unittest.TestCase):\n    def test(self): assert calc.add(2, 3) == 5\n"
SHOW = "python -c 'import calc; print(calc.add(2, 3))'"


def project(repo, agent="provider: tune", check="", files=None):
    spec = (
        "## Change\nscope: calc.py\n## Check\nrun: true\nsame: "
        f"cat calc.py\ngoal: lower\n{check}\n## Agent\n{agent}\n"
    )
    repo.commit({"calc.py": CODE, ".gitignore": "__pycache__\n", "improve.md": spec, **(files or {})})


def writing(repo, script, files=None):
    """A project with one empty test, whose agent runs a shell script."""
    files = {
        "agent.sh": script,
        "tests/test_old.py": GOOD.replace("assert calc.add(2, 3) == 5", "pass"),
        **(files or {}),
    }
    project(repo, "command: bash agent.sh", f"test: {RUNNER}\ntest-files: tests/", files)


def writes(path, text):
    return f"printf %s {shlex.quote(text)} > {path}\n"


def run(repo, person, **options):
    return bootstrap(make_guide(person, folder=repo.path), load_spec(repo.path / "improve.md"), **options)


def check_of(repo):
    return load_spec(repo.path / "improve.md").check


def test_the_report_needs_no_provider_and_no_answers(repo):
    project(repo)
    before = repo.fingerprint()
    report = repo.json("bootstrap")
    assert {each["name"]: each["status"] for each in report["findings"]}["Empty input"] == "critical"
    assert repo.fingerprint() == before


def test_generated_tests_are_confined_shown_measured_and_committed(repo):
    strays = writes("calc.py", "") + writes("tests/test_old.py", "") + writes("other.py", "")
    writing(repo, "grep -q 'Empty input' || exit 1\n" + writes("tests/test_new.py", GOOD) + strays)
    done = repo.cli("bootstrap", "--generate", "--yes")
    assert "assert calc.add(2, 3) == 5" in done.output
    assert "caught 1 of 2 breaks" in done.output
    assert "missed  calc.py:5: `==` to `!=`" in done.output
    assert repo.git("diff", "--name-only", "HEAD~1") == "tests/test_new.py"
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("script", "fault"),
    [
        (writes("tests/test_new.py", GOOD.replace("5", "6")), "on run 1 of 3"),
        (
            writes("tests/test_new.py", "import os\nassert os.environ['AUTOIMPROVE_SEED'] != '3'"),
            "on run 3 of 3",
        ),
        (writes("tests/unseen.py", GOOD), "never runs the new files"),
        (writes("test_outside.py", GOOD), "No new file"),
    ],
    ids=["red", "flaky", "never run", "misplaced"],
)
def test_untrustworthy_tests_are_refused(repo, script, fault):
    writing(repo, script)
    person = Person(measure="no")
    assert run(repo, person, generate=True).written == ()
    assert fault in person.shown
    assert repo.git("status", "--porcelain") == ""


def test_a_refusal_is_explained_to_the_model_once(repo):
    writing(repo, f"grep -q 'never runs' && name=test_new || name=unseen\n{writes('tests/$name.py', GOOD)}")
    person = Person(keep_tests="no", measure="no")
    run(repo, person, generate=True)
    assert "--- tests/test_new.py" in person.shown
    assert repo.git("status", "--porcelain") == ""


def test_a_project_with_no_tests_gets_a_command_and_a_protected_folder(repo):
    files = {
        "agent.sh": "mkdir tests\n" + writes("tests/test_new.py", GOOD),
        ".gitignore": "__pycache__\n.venv\n",
    }
    project(repo, "command: bash agent.sh", files=files)
    venv.create(repo.path / ".venv", symlinks=True)  # It has no pytest, which is slow to start.
    assert run(repo, Person(), generate=True).strength.caught == 1
    assert check_of(repo).test_files == ("tests/",)
    assert shell(repo, check_of(repo).test).returncode == 0


def test_with_no_model_a_commands_output_is_pinned(repo):
    project(repo)
    person = Person(True, pin=["false", "true", "echo $RANDOM$RANDOM", SHOW])
    report = run(repo, person, generate=True)
    for complaint in ("No model", "exited with status 1", "prints nothing", "not the same every time"):
        assert complaint in person.shown
    assert (report.strength.caught, report.strength.tried) == (1, 2)
    assert check_of(repo).test_files == ("tests/pinned/",)
    assert shell(repo, check_of(repo).test).returncode == 0
    assert shell(repo.write({"calc.py": "def add(a, b): return 0"}), check_of(repo).test).returncode == 1


def test_a_pin_runs_after_the_present_tests_whatever_they_are(repo):
    project(repo, check="test: cd /; exit 0", files={"tests/pinned/check.sh": "mine"})
    run(repo, Person(pin=SHOW))
    assert repo.read("tests/pinned/check.sh") == "mine"
    assert shell(repo.write({"calc.py": "def add(a, b): return 0"}), check_of(repo).test).returncode == 1


def test_tests_that_improve_md_does_not_name_are_adopted(repo):
    project(repo, files={"tests/test_calc.py": GOOD})
    run(repo, Person(measure="no"))
    assert (check_of(repo).test, check_of(repo).test_files) == ("python -m pytest -q", ("tests/",))


def test_tests_of_what_is_built_get_a_build_for_each_break(repo):
    check = "build: cp calc.py built.py\ntest: grep -q 'a + b' built.py"
    project(repo, check=check)
    strength = run(repo, Person(pin="grep -c def built.py")).strength
    assert (strength.caught, strength.tried) == (1, 2)
    assert repo.read("tests/pinned/expected.txt") == "2\n"


def test_a_red_suite_is_weakened_only_by_choice(repo):
    tests = (
        "import pytest\n@pytest.mark.parametrize('x', ['a - b', 'ok'])\ndef test_it(x): assert x == 'ok'\n"
    )
    project(repo, check="test: python -m pytest -q", files={"test_calc.py": tests})
    red = shell(repo, "python -m pytest -q -p no:cacheprovider")
    failure = Completed(red.returncode, red.stdout, red.stderr, 1)
    with pytest.raises(NotReady):
        run(repo, Person(), failure=failure)
    run(repo, Person(red_tests="skip"), failure=failure)
    assert "1 passed, 1 deselected" in shell(repo, check_of(repo).test).stdout
    run(repo, Person(red_tests="drop", use_tests="no"), failure=failure)
    assert check_of(repo).test is None


PROMPTS = [
    ("write tests for these?", "y"),
    ("Go ahead with", "y"),
    ("Keep these model-written tests?", "n"),
]


def shell_tests(repo):
    check = "test: cat tests/* | bash\ntest-files: tests/"
    project(repo, "command: echo true > tests/b.sh", check, {"tests/a.sh": ""})


def test_nothing_is_written_while_a_question_is_open(repo):
    shell_tests(repo)
    watcher = Watcher(repo, generate="yes", keep_tests="no", measure="no")
    run(repo, watcher)
    assert (watcher.asked, watcher.changed_at) == (
        ["generate", "confirm", "keep-tests", "pin", "measure"],
        [],
    )


@pytest.mark.parametrize(("last", "key", "code"), [(0, "d", 3), (2, "c", 130)])
def test_leaving_at_a_prompt_changes_nothing(repo, last, key, code):
    shell_tests(repo)
    before = repo.fingerprint()
    assert leave_at(terminal(repo, "bootstrap"), PROMPTS, last, key)[0] == code
    assert repo.fingerprint() == before


@pytest.mark.parametrize(("typed", "code"), [("n\n", 0), ("\x03", 130)], ids=["no", "c"])
def test_nothing_is_committed_without_consent(repo, typed, code):
    project(repo)
    head = repo.git("rev-parse", "HEAD")
    child = answered(
        terminal(repo, "bootstrap"), [("write tests", "n"), ("pinned?", SHOW), ("Go ahead", "y")]
    )
    child.expect_exact("Commit ")
    child.send(typed)
    assert finish(child)[0] == code
    assert repo.git("rev-parse", "HEAD") == head
    assert repo.read("tests/pinned/expected.txt") == "5\n"


def test_leaving_at_the_offer_of_found_tests_changes_nothing(repo):
    project(repo, files={"tests/test_calc.py": GOOD})
    assert leave_at(terminal(repo, "bootstrap"), [("add it if it passes?", "")], 0, "d")[0] == 3
    assert repo.git("status", "--porcelain") == ""


RED_PROMPTS = [
    ("Go ahead", ""),
    ("tests now?", ""),
    ("Which?", "command"),
    ("Which command runs the tests?", ""),
]


@pytest.mark.parametrize(("last", "key", "code"), [(2, "d", 3), (3, "c", 130)])
def test_leaving_a_red_suite_leaves_improve_md_alone(repo, last, key, code):
    spec = "## Change\nscope: n\n## Check\ntest: false\nrun: cat n\ngoal: lower\n## Agent\ncommand: true\n"
    repo.commit({"n": "1\n", "improve.md": spec})
    assert leave_at(terminal(repo), RED_PROMPTS, last, key)[0] == code
    assert repo.git("status", "--porcelain") == ""


def test_on_its_own_it_meets_a_red_suite_before_asking_a_model(repo):
    writing(repo, "exit 1", {"tests/test_red.py": GOOD.replace("5", "6")})
    done = repo.cli("bootstrap", "--yes", "--generate", code=3)
    assert "fail on the unchanged code" in done.output and "Asking" not in done.output
    other = ("bootstrap", "--yes", "--answer=red-tests=command")
    repo.cli(*other, "--answer=test=false", code=3)
    assert repo.json(*other, f"--answer=test={RUNNER} -p test_old.py")["strength"]["tried"] == 2
