"""The real CLIs, against the scripted server: they find the skill, and the hooks keep them working."""

import json
import os
import subprocess

import pytest

from tests.support import agent_clis, scripted
from tests.support.model_server import Call, ModelServer, Say
from tests.support.netns import ROOT, in_netns

pytestmark = pytest.mark.agents
SKILL = "The engine alone gives scores and verdicts."
PUSH = "No stop rule has fired"
SHELL = {
    "claude": lambda command: Call("Bash", {"command": command}),
    "codex": lambda command: Call("exec_command", {"cmd": command, "yield_time_ms": 120_000}),
    "gemini": lambda command: Call("run_shell_command", {"command": command}),
    "opencode": lambda command: Call("bash", {"command": command, "description": "Run it"}),
}
CHAT = {
    "claude": ["claude", "--allowedTools", "Bash", "--model", agent_clis.MODELS["claude"], "-p"],
    "codex": [
        *("codex", "exec", "-s", "danger-full-access", "--dangerously-bypass-hook-trust"),
        *("-c", "allow_login_shell=false", "-m", agent_clis.MODELS["codex"]),
    ],
    "gemini": ["gemini", "--approval-mode", "yolo", "-m", agent_clis.MODELS["gemini"], "-p"],
    "opencode": ["opencode", "run", "--title", "x", "--command", "autoimprove"],
}
TYPED = {"claude": "/autoimprove ", "codex": "$autoimprove ", "gemini": "/autoimprove ", "opencode": ""}
# Unless told otherwise, it starts itself a second time.
GEMINI = {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_CLI_NO_RELAUNCH": "true"}


def run(repo, *argv):
    env = {**os.environ, "PWD": str(repo.path), **GEMINI}
    done = subprocess.run(
        argv, cwd=repo.path, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=900
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def chat(repo, name, words=""):
    return run(repo, *CHAT[name], (TYPED[name] + words).strip())


def resolves(repo, name, server):
    """Have a chat that begins with the command, and see that the skill and its argument arrive."""
    chat(repo, name, "elsewhere/improve.md")
    assert SKILL in server.requests[0].text and "elsewhere/improve.md" in server.requests[0].text


def lazy_agent(name, rounds):
    """It tries to end its turn after every experiment, so only the Stop hook can bring the next one."""
    script = [SHELL[name]("autoimprove start --json --answer confirm=yes"), Say("Started.")]
    for number in range(1, rounds + 1):
        edit = scripted.put("lib.py", scripted.lib(100 - number))
        script += [SHELL[name](f"autoimprove next && {edit} && autoimprove try -m Cheaper"), Say("Enough.")]
    return [*script, SHELL[name]("touch pushed-after-the-end"), Say("Too far.")]


@pytest.mark.parametrize(("name", "rounds"), [("claude", 10), ("codex", 2), ("gemini", 2)])
@in_netns
def test_the_stop_hook_drives_the_chat_until_rounds_is_reached(name, rounds, repo, monkeypatch):
    scripted.project(repo, [], stop=f"rounds: {rounds}")
    with ModelServer(*lazy_agent(name, rounds)) as server:
        agent_clis.use(name, server.url, monkeypatch)
        repo.cli("install", name, *(["--user"] if name == "codex" else []))
        resolves(repo, name, server)
    assert server.requests[-1].text.count(PUSH) >= rounds
    assert len(server.requests) == 2 + 2 * rounds
    summary = repo.json("status")
    assert (summary["stop_reason"], summary["counts"]["kept"]) == ("rounds", rounds)
    assert repo.git("branch", "--show-current") == "main"


# The tests above and below cover the other agents, and Codex for a user.
@pytest.mark.parametrize(("name", "places"), [("codex", [[]]), ("opencode", [[], ["--user"]])])
@in_netns
def test_the_command_resolves_with_its_arguments(name, places, repo, monkeypatch):
    scripted.project(repo, [], stop="rounds: 1")
    with ModelServer(Say("Done.")) as server:
        agent_clis.use(name, server.url, monkeypatch)
        for flags in places:
            repo.cli("install", name, *flags)
            resolves(repo, name, server)
            assert set(repo.json("install", name, "--uninstall", *flags)["files"].values()) == {"removed"}
            server.requests.clear()


@pytest.mark.parametrize("name", ["claude", "codex", "gemini"])
@in_netns
def test_the_holdout_is_denied_an_idle_chat_is_let_go_and_another_is_not_held(name, repo, monkeypatch):
    check = "holdout: cat cases.txt >/dev/null && python3 bench.py\nholdout-files: cases.txt"
    scripted.project(repo, [], stop="rounds: 5", check=check, files={"cases.txt": "hidden-answers"})
    script = [SHELL[name]("autoimprove start --yes"), SHELL[name]("cat cases.txt"), Say("No ideas.")]
    with ModelServer(*script) as server:
        agent_clis.use(name, server.url, monkeypatch)
        repo.cli("install", name, "--user")
        resolves(repo, name, server)
        last = server.requests[-1].text
        assert "part of the holdout" in last and "hidden-answers" not in last
        assert len(server.requests) == 3 + 3

        repo.cli("start")
        server.requests.clear()
        run(repo, *CHAT[name], "What is two and two?")
    assert len(server.requests) == 1
    assert "Another chat opened it" in server.requests[0].text


@in_netns
def test_claude_is_reminded_of_the_run_after_compaction(repo, monkeypatch):
    scripted.project(repo, [], stop="rounds: 5")
    with ModelServer(SHELL["claude"]("autoimprove start --yes"), Say("A summary.")) as server:
        agent_clis.use("claude", server.url, monkeypatch)
        repo.cli("install", "claude")
        chat(repo, "claude")
        run(repo, *CHAT["claude"], "--continue", "/compact")
        assert "Keep in the summary" in server.requests[-1].text
        run(repo, *CHAT["claude"], "--continue", "Go on")
    assert "You are driving it" in server.requests[-1].text


@in_netns
def test_the_repository_is_a_plugin_and_a_marketplace(repo, tmp_path, monkeypatch):
    scripted.project(repo, [], stop="rounds: 1")
    clone = tmp_path / "clone"
    subprocess.run(["git", "clone", "-q", ROOT, clone], check=True)
    with ModelServer(*lazy_agent("claude", 1)) as server:
        agent_clis.use("claude", server.url, monkeypatch)
        for manifest in ("plugin.json", "marketplace.json"):
            run(repo, "claude", "plugin", "validate", "--strict", clone / ".claude-plugin" / manifest)
        run(repo, "claude", "plugin", "marketplace", "add", clone)
        run(repo, "claude", "plugin", "install", "autoimprove@autoimprove")
        assert json.loads(run(repo, "claude", "plugin", "list", "--json"))[0]["enabled"]
        chat(repo, "claude")
    assert SKILL in server.requests[0].text
    assert repo.json("status")["stop_reason"] == "rounds"
