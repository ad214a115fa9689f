"""`--on post-edit`: which tests run, and what the agent hears."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from autoimprove.extras.loops import edit_hooks
from autoimprove.extras.loops.post_edit import post_edit_hook
from autoimprove.extras.loops.related import related_command
from autoimprove.wizard.init.survey import Survey
from tests.clients.chat.test_agents import GEMINI
from tests.extras.loops.support import GOOD, broken_project, lib, loop_file
from tests.support import agent_clis
from tests.support.model_server import Edit, ModelServer, Say
from tests.support.netns import in_netns

FILES = {
    "app/__init__.py": "",
    "app/ops.py": "def add(a, b):\n    return a + b\n",
    "app/api.py": "from app import (\n    ops,\n)\n",
    "app/cli.py": "",
    "app/alone.py": "",
    "tests/test_sums.py": "from app.ops import add\n\n\ndef test_add():\n    assert add(1, 2) == 3, 'bad sum'\n",
    "tests/unit/test_web.py": "import app.api\n",
    "tests/test_cli.py": "def test_cli():\n    assert False, 'unrelated'\n",
    "src/date.ts": "",
    "src/page.test.ts": "import {\n  day,\n} from './date'\n",
    "src/other.test.ts": "",
    "package.json": '{"scripts": {"test": "jest --ci", "both": "tsc && jest"}}',
}


@pytest.mark.parametrize(
    ("command", "touched", "narrowed"),
    [
        ("pytest -q", "app/ops.py", "pytest -q tests/test_sums.py tests/unit/test_web.py"),
        ("A='b c' pytest tests/unit", "app/ops.py", "A='b c' pytest tests/unit/test_web.py"),
        ("pytest --rootdir . tests/", "app/cli.py", "pytest --rootdir . tests/test_cli.py"),
        ("pytest", "tests/test_cli.py", "pytest tests/test_cli.py"),
        ("pytest", "app/alone.py", "pytest"),
        ("pytest", "data.json", "pytest"),
        ("pytest", "README.md", None),
        ("make && pytest", "app/ops.py", "make && pytest"),
        ("npm test", "src/date.ts", "npm test -- src/page.test.ts"),
        ("npm run both", "src/date.ts", "npm run both"),
        ("go test ./...", "store/disk.go", "go test ./store"),
    ],
)
def test_related_tests(repo, command, touched, narrowed):
    assert related_command(command, [touched], Survey(repo.write(FILES).path)) == narrowed


def edit(repo, path, chat="one"):
    return {"cwd": str(repo.path), "session_id": chat, "tool_input": {"file_path": str(repo.path / path)}}


def test_the_shipped_guard_reports_a_related_failure_and_can_be_removed(repo):
    settings = '{\n  "model": "mine"\n}\n'
    repo.commit({**{k: v for k, v in FILES.items() if k.endswith(".py")}, ".claude/settings.json": settings})
    payload = json.dumps(edit(repo, "app/ops.py"))
    repo.cli("loop", "--on", "post-edit", code=3)
    assert repo.read(".claude/settings.json") == settings
    repo.cli("loop", "--on", "post-edit", "--yes")
    edit_hooks.add(repo.path)
    assert repo.read(".claude/settings.json").count("autoimprove hook post-edit") == 1
    assert post_edit_hook(json.loads(payload)) is None
    repo.write({"app/ops.py": "def add(a, b):\n    return a - b\n"})
    reply = json.loads(repo.cli("hook", "post-edit", stdin=payload).stdout)["hookSpecificOutput"]
    assert "bad sum" in reply["additionalContext"] and "unrelated" not in reply["additionalContext"]
    repo.cli("loop", "post-edit-test-guard", "--uninstall")
    assert repo.read(".claude/settings.json") == settings
    assert post_edit_hook(json.loads(payload)) is None


def test_feedback_is_capped_for_each_chat_until_a_pass(repo, tmp_path):
    loop_file(broken_project(repo), None, cap="Max iterations: 2")
    repo.cli("loop", "mend", "--on", "post-edit", "--yes")
    loop_file(repo, None, command=f"touch {tmp_path}/unconfirmed")
    assert [bool(post_edit_hook(edit(repo, "lib.py"))) for _ in range(3)] == [True, True, False]
    assert post_edit_hook(edit(repo, "lib.py", chat="two"))
    assert not post_edit_hook(edit(repo.write({"lib.py": GOOD}), "lib.py"))
    repo.write({"lib.py": lib(), "notes.local": ""})
    for ignored in (
        edit(repo, "notes.local"),
        edit(repo, "../outside.py"),
        {},
        {"tool_input": {"command": "ls"}},
    ):
        assert post_edit_hook(ignored) is None
    patch = {"command": "*** Begin Patch\n*** Update File: lib.py\n@@\n*** End Patch"}
    assert post_edit_hook({**edit(repo, ""), "tool_input": patch})
    assert not (tmp_path / "unconfirmed").exists()


CHATS = {
    "claude": ["-p", "--permission-mode", "acceptEdits"],
    "codex": ["exec", "--dangerously-bypass-hook-trust", "-s", "workspace-write", "-"],
    "gemini": ["--skip-trust", "--approval-mode", "auto_edit"],
}


@pytest.mark.agents
@pytest.mark.parametrize("name", CHATS)
@in_netns
def test_a_real_agent_hears_of_the_failure(repo, monkeypatch, name):
    loop_file(broken_project(repo, {"lib.py": GOOD}), None)
    breaking = Edit(str(repo.path / "lib.py"), "    return x * x", "    return 0")
    with ModelServer(breaking, Say("Done")) as server:
        agent_clis.use(name, server.url, monkeypatch)
        if name == "codex":  # It reads a project's hooks only once the project is trusted.
            with (Path.home() / ".codex/config.toml").open("a") as config:
                config.write(f'[projects."{repo.path}"]\ntrust_level = "trusted"\n')
        repo.cli("loop", "mend", "--on", "post-edit", "--yes")
        done = subprocess.run(
            [name, *CHATS[name], "--model", agent_clis.MODELS[name]],
            cwd=repo.path,
            env={**os.environ, "PWD": str(repo.path), **GEMINI},
            input="Change square.",
            capture_output=True,
            text=True,
            timeout=180,
        )
    assert "1 wrong: ['square']" in server.requests[-1].text, done.stdout + done.stderr


@pytest.mark.agents
@in_netns
def test_a_real_agent_closes_a_loop(repo, monkeypatch):
    loop_file(broken_project(repo, {"lib.py": lib("2 * x")}), None, more="Provider: claude", sandbox=True)
    with ModelServer(Edit("lib.py", "    return 0", "    return x * x"), Say("Title: Mend square")) as server:
        agent_clis.use("claude", server.url, monkeypatch)
        result = repo.json("loop", "mend", "--yes")
    assert [(each["title"], each["status"]) for each in result["iterations"]] == [("Mend square", "kept")]
    assert "1 wrong: ['square']" in server.requests[0].text
