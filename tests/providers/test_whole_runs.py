"""Every model-backed provider, through the installed command and its sandbox."""

import time

import pytest

from autoimprove.execute import sandbox
from tests.providers.workspace import ACCOUNT
from tests.support import agent_clis
from tests.support.model_server import Edit, Fail, Hang, ModelServer, Say, UsageLimit
from tests.support.netns import in_netns

each_sdk = pytest.mark.parametrize("name", ["anthropic", "openai"])
each_cli = pytest.mark.parametrize("name", agent_clis.NAMES)
EDIT = Edit("a.py", "x = 5", "x = 4")
# At $1 for 1000 tokens in, every call costs $1.
IMPROVE_MD = """\
# autoimprove: lower-x
## Change
scope: a.py
## Check
test: python -B -c "import a"
run: python -B bench.py
goal: lower
## Stop
{stop}
## Agent
provider: {name}
model: {model}
price: 1000, 0
"""


def run(name, repo, monkeypatch, script, stop="rounds: 1", code=0):
    with ModelServer(*script) as server:
        if name in agent_clis.NAMES:
            assert sandbox.available(), "These tests need bubblewrap."
            agent_clis.use(name, server.url, monkeypatch)
        else:
            monkeypatch.setenv(f"{name.upper()}_BASE_URL", f"{server.url}/v1")
            monkeypatch.setenv(f"{name.upper()}_API_KEY", agent_clis.KEY)
        spec = IMPROVE_MD.format(name=name, model=agent_clis.MODELS.get(name, "scripted"), stop=stop)
        repo.commit(
            {"a.py": "x = 5\n", "bench.py": "from a import x\nprint('SCORE:', x)\n", "improve.md": spec}
        )
        before = repo.fingerprint()
        summary = repo.json("run", "--yes", code=code)
    assert repo.fingerprint() == before
    return summary, server


def check_kept_edit(name, repo, monkeypatch, *trouble):
    summary, _ = run(name, repo, monkeypatch, [*trouble, EDIT, Say(ACCOUNT)])
    [experiment] = repo.json("log")
    assert (experiment["status"], experiment["title"], experiment["cost_usd"]) == ("kept", "Lower x", 2)
    assert repo.git("show", f"{summary['branch']}:a.py") == "x = 4"


def check_bad_key(name, repo, monkeypatch):
    summary, server = run(name, repo, monkeypatch, [Fail(401, f"Bad key {agent_clis.KEY}")], code=1)
    assert (summary["stop_reason"], sum(summary["counts"].values())) == ("provider_failed", 0)
    assert len(server.requests) <= 2
    # Only keys in the environment can be recognised, and opencode's is in its settings.
    if name != "opencode":
        assert agent_clis.KEY not in repo.read(".autoimprove/journal.jsonl")


def check_cost_cap(name, repo, monkeypatch):
    script = [EDIT, Edit("a.py", "x = 4", "x = 3"), Hang()]
    summary, server = run(name, repo, monkeypatch, script, stop="cost: 1.5")
    assert (summary["stop_reason"], summary["best_score"]) == ("cost", 3)
    assert summary["cost_usd"] == pytest.approx(2 + 0.01 * len(server.probes))
    # A CLI may have sent its next request just before it was ended.
    assert len(server.requests) <= (3 if name in agent_clis.NAMES else 2)


@each_sdk
def test_an_sdk_waits_out_a_limit_and_its_edit_is_kept(name, repo, monkeypatch):
    check_kept_edit(name, repo, monkeypatch, lambda request: UsageLimit(int(time.time()) + 1))


@each_sdk
@pytest.mark.parametrize("check", [check_bad_key, check_cost_cap])
def test_an_sdk_stops(name, check, repo, monkeypatch):
    check(name, repo, monkeypatch)


@pytest.mark.agents
@each_cli
@pytest.mark.parametrize("check", [check_kept_edit, check_bad_key, check_cost_cap])
@in_netns
def test_a_cli(name, check, repo, monkeypatch):
    check(name, repo, monkeypatch)
