"""The real agents, as CLIs and over ACP, through a whole run in the sandbox with the engine's tools."""

import re

import pytest

from tests.providers.test_whole_runs import EDIT, FILES, IMPROVE_MD, SIDE_CALL_USD
from tests.providers.workspace import ACCOUNT
from tests.support import agent_clis
from tests.support.model_server import Edit, Hang, ModelServer, Say, Use
from tests.support.netns import in_netns

ACP = {
    "opencode": "opencode acp",
    "gemini": f"GEMINI_CLI_TRUST_WORKSPACE=true gemini --acp --model {agent_clis.MODELS['gemini']}",
}
NOTE = "Never try seven again"

# An agent takes seconds to start, so each shows all that it can in one session.
WITH_TOOLS = (Use("history", {"path": "index.md"}), EDIT, Use("measure"), Use("note", {"text": NOTE}))


def run(name, repo, monkeypatch, spec, *script):
    """The summary, the experiments, the text of each request of theirs, and the server."""
    script = list(script)

    def step(request):
        if not request.tools:  # opencode asks for the session's title.
            return Say("A title")
        return script.pop(0) if script[1:] else script[0]

    with ModelServer(step) as server:
        agent_clis.use(name, server.url, monkeypatch)
        repo.commit({**FILES, "improve.md": spec})
        before = repo.fingerprint()
        summary = repo.json("run", "--yes")
    assert repo.fingerprint() == before
    return summary, repo.json("log"), [each.text for each in server.requests if each.tools], server


def assert_the_tools_worked(repo, summary, experiment, said):
    assert (experiment["status"], experiment["files_changed"]) == ("kept", ["a.py"])
    assert repo.git("show", f"{summary['branch']}:a.py") == "x = 4"
    assert "| Folder | Made from |" in said and re.search(r"scores 4 against .*5", said)
    assert NOTE in repo.read(".autoimprove/journal.jsonl")


@pytest.mark.agents
@pytest.mark.parametrize("name", ["codex", "gemini", "opencode"])
@in_netns
def test_a_cli_uses_the_tools_and_the_cap_ends_its_session(name, repo, monkeypatch):
    spec = IMPROVE_MD.format(name=name, model=agent_clis.MODELS[name], stop="cost: 3.5") + "review: off\n"
    summary, (only,), asked, server = run(name, repo, monkeypatch, spec, *WITH_TOOLS, Hang())
    assert_the_tools_worked(repo, summary, only, asked[3])
    assert summary["stop_reason"] == "cost"
    assert summary["cost_usd"] == pytest.approx(4 + SIDE_CALL_USD * len(server.probes))
    # A CLI may have sent its next request just before it was ended.
    assert len(asked) <= 5


@pytest.mark.agents
@in_netns
def test_a_clis_edit_is_reviewed_and_its_next_session_has_the_history(repo, monkeypatch):
    spec = IMPROVE_MD.format(name="claude", model=agent_clis.MODELS["claude"], stop="cost: 6.5")
    second = (Use("history", {"path": "001/diff.patch"}), Edit("a.py", "x = 4", "x = 2"), Hang())
    summary, (kept, last), asked, server = run(
        "claude", repo, monkeypatch, spec, *WITH_TOOLS, Say(ACCOUNT), *second
    )
    assert_the_tools_worked(repo, summary, kept, asked[3])
    assert (kept["title"], len(server.reviews)) == ("Lower x", 1)
    assert NOTE in asked[5] and "+x = 4" not in asked[5] and "+x = 4" in asked[6]
    assert (summary["stop_reason"], last["score"]) == ("cost", 2) and len(asked) <= 8
    assert summary["cost_usd"] == pytest.approx(7 + SIDE_CALL_USD * (len(server.probes) + 1))


@pytest.mark.agents
@pytest.mark.parametrize("name", ACP)
@in_netns
def test_an_acp_agent_uses_the_tools_and_its_cost_counts(name, repo, monkeypatch):
    spec = IMPROVE_MD.format(name="acp", model="", stop="rounds: 1").replace("price: 1000, 0\n", "")
    # Gemini CLI asks before each edit, so it also tries one outside the scope.
    outside = [Edit("bench.py", "from a import x", "x = 0.5")] if name == "gemini" else []
    summary, (only,), asked, _ = run(
        name, repo, monkeypatch, f"{spec}command: {ACP[name]}\n", *outside, *WITH_TOOLS, Say(ACCOUNT)
    )
    assert_the_tools_worked(repo, summary, only, asked[-1])
    assert only["title"] == "Lower x" and bool(summary["cost_usd"]) == (name == "opencode")
