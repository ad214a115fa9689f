"""Reading loop files, finding them, and fitting them to a project."""

import re

import pytest

from autoimprove.errors import NotReady, SpecError
from autoimprove.extras.loops.adapting import Adapter
from autoimprove.extras.loops.catalog import find_loop
from autoimprove.extras.loops.loop_file import load_definition

FOUR = """\
Goal: the type checker is clean
Max iterations: 8
Between iterations run: mypy src/__init__.py
Exit when: mypy reports no errors
"""
COMMAND = " mypy src/__init__.py"


def read(tmp_path, text):
    (tmp_path / "types.md").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_definition(tmp_path / "types.md")


@pytest.mark.parametrize(
    "text",
    [
        FOUR.replace("\n", "\r\n"),
        FOUR.replace("\n", "\r"),
        FOUR.encode("utf-8-sig"),
        FOUR.encode("utf-16"),
        FOUR.replace("Max", "\x1b[1mMax").replace(".py", ".py\0"),
        FOUR.replace("Max iterations", "MAX_ITERATIONS").replace(
            "Between iterations run", "between-iterations-run"
        ),
        FOUR.replace("iterations run", "iterations, run").replace("Max ", "Max. "),
        FOUR.replace(" iterations", "\u00a0iterations").replace(": ", " :\t"),
        re.sub(r"(?m)^(.+?):", r"- **\1:**", FOUR),
        re.sub(r"(?m)^(?=.)", "1. ", FOUR),
        re.sub(r"(?m)^(?=.)", "> ", FOUR),
        re.sub(r"(?m)^(.+?): ", r"## \1\n\n", FOUR),
        f"# Types\n\n<!--\nMax iterations: 2\n-->\n```text\n{FOUR}```\n",
        FOUR.replace(COMMAND, f" `{COMMAND.strip()}`").replace("8", "8  # plenty"),
        FOUR.replace(COMMAND, f"\n\n```sh\n{COMMAND}\n```"),
        FOUR.replace(COMMAND, f"\n {COMMAND}"),
    ],
)
def test_it_reads_as_people_type_it(tmp_path, text):
    loop = read(tmp_path, text)
    assert (loop.name, loop.goal, loop.rounds) == ("types", "the type checker is clean", 8)
    assert (loop.command, loop.exit_when, loop.notes) == (COMMAND.strip(), "mypy reports no errors", "")


def test_the_optional_lines_and_prose(tmp_path):
    more = "Max cost: $2.50\nMax time: 1h\nScope:\n- src/\n- a.py, b.py\n\nStep 1: read the errors.\n"
    loop = read(tmp_path, FOUR + more + "## Instructions\nGoal: not a field\n")
    assert (loop.cost_usd, loop.budget_s, loop.scope) == (2.5, 3600, ("src/", "a.py", "b.py"))
    assert loop.notes == "Step 1: read the errors.\nGoal: not a field"


@pytest.mark.parametrize(
    ("written", "command"),
    [
        ("\n- `ruff check`\n- mypy src", "ruff check && mypy src"),
        (" ruff check &&\n  mypy src", "ruff check &&\n  mypy src"),
        ("\n```\nruff check\nmypy src\n```", "set -e\nruff check\nmypy src"),
    ],
)
def test_of_several_commands_each_must_pass(tmp_path, written, command):
    assert read(tmp_path, FOUR.replace(COMMAND, written)).command == command


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("", 1, "Between iterations run: mypy src"),
        (FOUR.replace("8", "many"), 2, "Max iterations: 8"),
        (FOUR.replace("8", "0"), 2, "above 0"),
        (FOUR.replace("Max iterations", "Max iteratons"), 2, "Did you mean `Max iterations`"),
        (FOUR.replace("Max iterations:", "Max iterations"), 2, "no colon"),
        (FOUR.replace(COMMAND, " <your command>"), 3, "placeholder"),
        (FOUR.replace(COMMAND, ""), 3, "no value"),
        (FOUR + "Cost: 5", 5, "Did you mean `Max cost`"),
        (FOUR + "Max iterations: 9", 5, "twice"),
        ("## Change\nscope: src/\n", 1, "this is an improve.md"),
    ],
)
def test_a_fault_names_its_line_and_remedy(tmp_path, text, line, said):
    with pytest.raises(SpecError) as raised:
        read(tmp_path, text)
    assert str(raised.value).startswith(f"types.md:{line}: ") and said in str(raised.value)


def test_the_list_has_the_shipped_loops_then_the_users_then_the_projects(repo, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(repo.path / "config"))
    repo.write({"config/autoimprove/loops/types.md": FOUR, "config/autoimprove/loops/both.md": FOUR})
    repo.write({".autoimprove-loops/both.md": "Goal: nothing", "go.mod": "", "a_test.go": ""})
    rows = {row["name"]: row for row in repo.json("loop", "--list")}
    assert {name: row["command"] for name, row in rows.items() if row["source"] == "shipped"} == {
        "tests-green": "go test ./...",
        "independent-verifier": "go build ./... && go vet ./... && go test ./...",
        "pre-commit-guard": "go test ./...",
        "post-edit-test-guard": "go test ./...",
        "ship-pr-until-green": "gh pr checks {branch}",
    }
    assert all(row["max_iterations"] for row in rows.values() if row["source"] == "shipped")
    assert (rows["types"]["source"], rows["both"]["source"]) == ("user", "project")
    assert rows["both"]["problem"].startswith("both.md:1:")
    assert "Did you mean `autoimprove loop tests-green`" in repo.cli("loop", "test-green", code=2).stderr


def test_improve_md_lends_its_test_and_agent(repo):
    with pytest.raises(NotReady, match="No test command"):
        Adapter(repo.path).spec(find_loop(repo.path, "tests-green"))
    spec = "## Change\nscope: a\n## Check\ntest: ./t || ./u\ngoal: lower\n## Agent\nprovider: codex\n"
    repo.write({"improve.md": spec, "Makefile": "build:\n"})
    adapted = Adapter(repo.path).spec(find_loop(repo.path, "independent-verifier"))
    assert (adapted.check.test, adapted.agent.provider) == ("make build && (./t || ./u)", "codex")
