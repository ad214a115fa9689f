"""The SDK providers, through whole runs. The agent CLIs' whole runs are in test_real_tools.py."""

import time

import pytest

from autoimprove.providers.money import DEFAULT_CAP_USD
from tests.providers.sdks import in_process, use_sdk
from tests.providers.workspace import ACCOUNT
from tests.support import agent_clis
from tests.support.model_server import PROBE_TOKENS, Edit, Fail, Hang, ModelServer, Say, UsageLimit

each_sdk = pytest.mark.parametrize("name", ["anthropic", "openai"])
EDIT = Edit("a.py", "x = 5", "x = 4")
# At $1 for 1000 tokens in, every call costs $1.
IMPROVE_MD = """\
# autoimprove: lower-x
## Change
scope: a.py
## Check
run: sed 's/x =/SCORE:/' a.py
goal: lower
coverage: off
## Stop
{stop}
## Agent
provider: {name}
model: {model}
price: 1000, 0
"""
# What a review costs, and each call of readiness's probe.
SIDE_CALL_USD = PROBE_TOKENS[0] / 1000
FILES = {"a.py": "x = 5\n", "bench.py": "from a import x\n"}


def run(name, repo, monkeypatch, server, stop, code=0):
    use_sdk(name, server, monkeypatch)
    repo.commit({**FILES, "improve.md": IMPROVE_MD.format(name=name, model="scripted", stop=stop)})
    before = repo.fingerprint()
    summary = in_process(repo, "run", "--yes", code=code)
    assert repo.fingerprint() == before
    return summary


@each_sdk
def test_a_limit_is_waited_out_an_edit_is_reviewed_and_kept_and_the_cap_ends_the_run(name, repo, monkeypatch):
    first = [lambda request: UsageLimit(int(time.time()) + 1), EDIT, Say(ACCOUNT)]
    second = [Edit("a.py", "x = 4", "x = 3"), Edit("a.py", "x = 3", "x = 2"), Hang()]
    with ModelServer(*first, *second) as server:
        summary = run(name, repo, monkeypatch, server, "cost: 3.5")
    kept, last = repo.json("log")
    assert (kept["status"], kept["title"]) == ("kept", "Lower x")
    assert repo.git("show", f"{summary['branch']}:a.py") == "x = 4"
    # The unfinished edit is measured, but nothing is left to pay for its review.
    assert (summary["stop_reason"], last["score"], len(server.requests)) == ("cost", 2, 5)
    assert summary["cost_usd"] == pytest.approx(4 + SIDE_CALL_USD) and len(server.reviews) == 1


@each_sdk
def test_a_bad_key_ends_the_run_and_is_not_stored(name, repo, monkeypatch):
    with ModelServer(Fail(401, f"Bad key {agent_clis.KEY}")) as server:
        summary = run(name, repo, monkeypatch, server, "rounds: 1", code=1)
    assert (summary["stop_reason"], sum(summary["counts"].values())) == ("provider_failed", 0)
    assert len(server.requests) == 1 and agent_clis.KEY not in repo.read(".autoimprove/journal.jsonl")


def test_a_blocked_review_costs_one_experiment_and_a_run_with_no_cap_gets_the_default(repo, monkeypatch):
    dear = Say(ACCOUNT, tokens=(int(DEFAULT_CAP_USD) * 1000, 1))
    with ModelServer(EDIT, Say(ACCOUNT), dear) as server:
        server.on_review = Fail(403, "Request blocked: prompt injection patterns detected")
        summary = run("openai", repo, monkeypatch, server, "rounds: 9")
    assert repo.json("log")[0]["status"] == "error"
    assert (summary["stop_reason"], len(server.requests)) == ("cost", 3)
