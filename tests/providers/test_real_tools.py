"""The real agents, as CLIs and over ACP, through a whole run in the sandbox with the engine's tools."""

import json
import re

import pytest

from tests.providers.test_whole_runs import EDIT, FILES, IMPROVE_MD, SIDE_CALL_USD
from tests.providers.workspace import ACCOUNT
from tests.support import agent_clis
from tests.support.model_server import Call, Edit, Hang, ModelServer, Say
from tests.support.netns import in_netns

ACP = {
    "opencode": "opencode acp",
    "gemini": f"GEMINI_CLI_TRUST_WORKSPACE=true gemini --acp --model {agent_clis.MODELS['gemini']}",
}
NOTE = "Never try seven again"


def tool(name, **arguments):
    """A call to one of the engine's tools, under whatever name the client gives it."""

    def step(request):
        if offered := next(
            (each for each in request.tools if re.search(f"autoimprove_+{name}$", each)), None
        ):
            return Call(offered, arguments)
        return Call("exec", f"text(await tools.mcp__autoimprove__{name}({json.dumps(arguments)}))")

    return step


def run(name, repo, monkeypatch, spec, *later):
    """A loser, then a winner that is made with the tools, then `later`."""
    first = [Edit("bench.py", "from a import x", "x = 0.5")] if "--acp" in spec else []
    first += [Edit("a.py", "x = 5", "x = 7"), Say(ACCOUNT)]
    second = [
        tool("history", path="001/diff.patch"),
        EDIT,
        tool("measure"),
        tool("note", text=NOTE),
        Say(ACCOUNT),
    ]
    script = [*first, *second, *later]

    def step(request):
        if not request.tools:  # opencode asks for the session's title.
            return Say("A title")
        chosen = script.pop(0) if script[1:] else script[0]
        return chosen(request) if callable(chosen) else chosen

    with ModelServer(step) as server:
        agent_clis.use(name, server.url, monkeypatch)
        repo.commit({**FILES, "improve.md": spec})
        before = repo.fingerprint()
        summary = repo.json("run", "--yes")
    log, asked = repo.json("log"), [each.text for each in server.requests if each.tools][len(first) :]
    assert repo.fingerprint() == before
    assert [(each["status"], each["files_changed"]) for each in log[:2]] == [
        ("discarded", ["a.py"]),
        ("kept", ["a.py"]),
    ]
    assert log[1]["title"] == "Lower x" and repo.git("show", f"{summary['branch']}:a.py") == "x = 4"
    assert "+x = 7" in asked[1] and "+x = 7" not in asked[0]
    assert re.search(r"4\b.* against .*5", asked[3]) and NOTE in repo.read(".autoimprove/journal.jsonl")
    return summary, log, asked[len(second) :], server


@pytest.mark.agents
@pytest.mark.parametrize("name", agent_clis.NAMES)
@in_netns
def test_a_cli_uses_the_tools_and_the_cap_ends_its_session(name, repo, monkeypatch):
    spec = IMPROVE_MD.format(name=name, model=agent_clis.MODELS[name], stop="cost: 8.5")
    third = [Edit("a.py", "x = 4", "x = 3"), Edit("a.py", "x = 3", "x = 2"), Hang()]
    summary, log, asked, server = run(name, repo, monkeypatch, spec, *third)
    assert (summary["stop_reason"], log[2]["score"], len(server.reviews)) == ("cost", 2, 1)
    assert summary["cost_usd"] == pytest.approx(9 + SIDE_CALL_USD * (len(server.probes) + 1))
    # A CLI may have sent its next request just before it was ended.
    assert NOTE in asked[0] and len(asked) <= 3


@pytest.mark.agents
@pytest.mark.parametrize("name", ACP)
@in_netns
def test_an_acp_agent_does_too_and_its_cost_counts(name, repo, monkeypatch):
    """Gemini CLI asks before each edit, so it also tries one outside the scope."""
    spec = IMPROVE_MD.format(name="acp", model="", stop="rounds: 2").replace("price: 1000, 0\n", "")
    summary, *_ = run(name, repo, monkeypatch, f"{spec}command: {ACP[name]}\n")
    assert bool(summary["cost_usd"]) == (name == "opencode")
