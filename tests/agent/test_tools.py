"""What an agent gets besides the brief: the history, notes, a profile and the engine's tools."""

import asyncio
import json
import os
import re
import shutil

import pytest
from mcp import Client, StdioServerParameters

from autoimprove.agent.brief import profile_text
from autoimprove.measure.profiling import profile_command
from tests.measure.support import Sides
from tests.support.scripted import brief, cost, lib, light_project, project, put, run, statuses

SCORE = "sed -n 's/^COST =/SCORE:/p' lib.py"
SECRET = "the-hidden-answer"
HOLDOUT = {
    "check": "holdout: cat hidden.txt; python3 bench.py\nholdout-files: hidden.txt\ncoverage: off",
    "files": {"hidden.txt": f"{SECRET}\n"},
}


def tool(words, name):
    return f'autoimprove tool {words} > "$OUTSIDE/{name}" 2>&1; echo "exit $?" >> "$OUTSIDE/{name}"'


def said(repo, name):
    return (repo.path.parent / name).read_text()


def test_the_history_has_each_experiment_and_neither_it_nor_a_tool_leaks_the_holdout(repo):
    look = (
        'cp -r "$AUTOIMPROVE_HISTORY" "$OUTSIDE/history"; touch '
        '"$AUTOIMPROVE_HISTORY/x" || touch "$OUTSIDE/read-only"'
    )
    search = (
        f"cat hidden.txt {repo.path}/hidden.txt {repo.path}/.autoimprove/journal.jsonl; "
        f"git show HEAD:hidden.txt; git -C {repo.path} show HEAD:hidden.txt"
    )
    spying = lib(90, extra=f"import os; os.system({search!r}); raise SystemExit(1)\n")
    uses = [look, tool(f'exec -- "{search}"', "1"), tool("history ../../../../project/hidden.txt", "2")]
    uses += [put("lib.py", spying), *(tool(name, name) for name in ("test", "measure", "profile"))]
    run(project(repo, [cost(90), "echo guess > hidden.txt", "\n".join(uses)], **HOLDOUT))
    everything = "".join(said(repo, name) for name in ("1", "2", "test", "measure", "profile"))
    assert (
        "No such file" in said(repo, "test") and SECRET not in everything and "run_started" not in everything
    )
    assert "+COST = 90" in said(repo, "history/001/diff.patch") and "SCORE: 90" in said(
        repo, "history/001/output.txt"
    )
    assert json.loads(said(repo, "history/001/verdict.json"))["metrics"] == {"memory": 10}
    assert (
        "| 002 | 1 | rejected |" in said(repo, "history/index.md")
        and (repo.path.parent / "read-only").exists()
    )
    assert not any(SECRET in each.read_text() for each in (repo.path.parent / "history").rglob("*.*"))
    assert "index.md" in brief(repo, 3) and "memory 10" in brief(repo, 3)


def test_tools_work_on_the_edits_as_they_stand_and_enter_no_verdict(repo, tmp_path, monkeypatch):
    # Too long to hold a socket.
    (temp := tmp_path / ("t" * 100)).mkdir()
    monkeypatch.setenv("TMPDIR", str(temp))
    first = [
        cost(80, body="x"),
        tool("test", "broken"),
        cost(80),
        tool("test", "mended"),
        tool("measure --json", "measured"),
    ]
    first += [
        tool("exec -- grep 'COST =' lib.py", "ran"),
        tool("note Tables do not pay", "noted"),
        tool(f"history {'which-ideas-failed-' * 16}", "confused"),
        cost(90),
    ]
    notes = """echo '{"notes": "Nor do caches"}' > "$AUTOIMPROVE_RESULT" """
    shell = {
        "test": "grep -q '2 . x' lib.py || ! echo double is broken",
        "run": SCORE,
        "check": "coverage: off",
    }
    project(repo, ["\n".join([*first, notes]), "true"], **shell)
    repo.cli("run", "--yes", "--rounds", "1")
    _, experiments = run(repo)
    assert "double is broken" in said(repo, "broken") and said(repo, "broken").endswith("exit 1\n")
    assert said(repo, "mended") == "The checks pass.\nexit 0\n" and said(repo, "ran") == "COST = 80\nexit 0\n"
    assert said(repo, "confused").startswith("The history has no which-ideas")
    measured = json.loads(said(repo, "measured").removesuffix("exit 0\n"))
    assert (measured["score"], measured["baseline_score"], measured["evidence"]) == (80, 100, "better")
    assert {pair["candidate"] for pair in experiments[0]["samples"]} == {90}
    assert "#1: Tables do not pay" in brief(repo, 2) and "#1: Nor do caches" in brief(repo, 2)


def test_the_suite_runs_once_on_files_that_the_tools_and_the_verdict_all_see(repo):
    log = repo.path.parent / "suite.log"
    uses = [f"{tool(name, name)}; echo {name} >> {log}" for name in ("test", "measure", "test")]
    # The scope is no code, so that no run of the suite is spent on finding untested lines.
    files = {
        "cost.txt": "100\n",
        "suite.sh": f"grep -x 90 cost.txt >> {log}; true\n",
        "bench.sh": "echo SCORE: $(cat cost.txt)\n",
    }
    commands = {"test": "sh suite.sh", "run": "sh bench.sh", "agent": f"after: echo verdict >> {log}"}
    project(repo, ["\n".join(["echo 90 > cost.txt", *uses])], files=files, scope="cost.txt", **commands)
    # A suite that may write somewhere lasting is taken to build what `run` needs, and so runs in each checkout.
    repo.commit({"improve.md": re.sub("allow: write .*", "sandbox: off", repo.read("improve.md"))})
    assert statuses(run(repo)[1]) == ["kept"] and said(repo, "test").startswith("The checks pass.")
    assert log.read_text().split()[:5] == ["90", "test", "measure", "test", "verdict"]


@pytest.mark.parametrize(
    ("settings", "ran"),
    [
        ({"check": "sandbox: off"}, False),
        ({"agent": "tools: off"}, False),
        ({"agent": "tools: exec", "check": "sandbox: off"}, True),
    ],
)
def test_exec_needs_a_sandbox_or_the_users_word(repo, settings, ran):
    project(repo, [tool("exec -- echo hello", "said")], test=None, run=SCORE, **settings).cli("run", "--yes")
    assert said(repo, "said").startswith("hello" if ran else "There is no tool called exec")


def test_a_long_call_ends_with_the_proposal(repo):
    steps = [tool("exec -- sleep 600", "said"), cost(90)]
    _, experiments = run(light_project(repo, steps, agent="timeout: 3s\ntools: exec"))
    assert statuses(experiments) == ["error", "kept"] and experiments[0]["duration_s"] < 60


FORKS = (
    "import os\ndef hot():\n    return sum([n * n for n in range(9)]) + [n for n in range(9) if n][0]\n"
    "def burn(x=0):\n    for n in range(3_000_000):\n        x += n\n"
    "if not os.fork():\n    burn()\n    os._exit(0)\nhot()\n__import__('time').sleep(0.01)\n"
)
NATIVE = (
    "int burn(void) {\n  volatile int x = 0;\n  for (int n = 0; n < 2e7; n++) x += n;\n  return x;\n}\n"
    "int main() { burn(); }\n"
)


@pytest.mark.parametrize(
    ("name", "source", "command", "perf"),
    [
        ("lib.py", FORKS, "python3 lib.py | cat", True),
        ("lib.c", NATIVE, "./a.out", True),
        ("lib.c", NATIVE, "./a.out", False),
    ],
    ids=["python", "c", "c without perf"],
)
def test_the_profile_names_the_hot_function(repo, name, source, command, perf, tmp_path, monkeypatch):
    if not perf:
        repo.write({"../bin/perf": "#!/bin/sh\nexit 1\n"}).path.with_name("bin").joinpath("perf").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    checkout = Sides(repo, {name: source}).stage().checkout("candidate")
    if name == "lib.c":
        assert checkout.run(["cc", "-g", name]).ok
    text = profile_text(profile_command(checkout, command, [name]))
    top = text.partition("|--:|--:|---|---|---|\n")[2].split("\n")[:3]
    assert f"| burn | {name} (in scope) |" in "\n".join(top) and "Start-up and imports take" in text


def test_an_automatic_profile_joins_the_brief(repo):
    files = {
        "lib.py": "def burn():\n    for n in range(1_000_000):\n        pass\n    return 1\n",
        "bench.py": "import lib\nprint(lib.burn())\n",
    }
    light_project(
        repo, ["true"], files=files, test=None, run="python3 bench.py", check="profile: auto\nruns: 1"
    )
    repo.cli("run", "--yes")
    assert "| burn | lib.py (in scope) |" in brief(repo, 1)


def test_a_profile_command_runs_on_each_best_and_its_failure_is_a_note(repo):
    _, experiments = run(
        light_project(repo, [cost(90), cost(80), cost(70)], profile="grep -v 80 lib.py | grep COST")
    )
    assert statuses(experiments) == ["kept"] * 3
    assert (
        "COST = 100" in brief(repo, 1)
        and "COST = 90" in brief(repo, 2)
        and "No profile could be taken" in brief(repo, 3)
    )


def test_an_mcp_client_drives_step_mode_with_questions_as_data(repo):
    light_project(repo, [], stop="rounds: 2", agent="tools: measure, note")
    server = StdioServerParameters(
        command=shutil.which("autoimprove"), args=["mcp"], cwd=repo.path, env=dict(os.environ)
    )

    async def session():
        async with Client(server) as client:

            async def call(name, **arguments):
                return (await client.call_tool(name, arguments)).structured_content

            assert {"start", "try", "measure", "exec"} <= {
                each.name for each in (await client.list_tools()).tools
            }
            question = (await call("start"))["question"]
            assert question["id"] == "confirm" and "s/^COST" in question["context"]
            await call("start", answers={"confirm": "yes"})
            assert "Experiment 1" in (await call("next"))["brief"]
            repo.write({"lib.py": lib(90)})
            assert (await call("measure"))["score"] == 90 and (await call("note", text="--A note"))["ok"]
            assert (await client.call_tool("try", {"title": 7})).is_error
            assert (await call("try", title="-Lower it"))["status"] == "kept"
            assert "--A note" in (await call("next"))["brief"]
            return await call("stop")

    assert asyncio.run(session())["verified"]["gain_pct"] == 10
