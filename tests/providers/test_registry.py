import os
import sys

import pytest

from autoimprove.agent.provider import ProviderError
from autoimprove.errors import NotReady, UsageError
from autoimprove.providers.registry import load_judge, load_providers
from autoimprove.spec.model import Agent
from tests.providers.workspace import PlainWorkspace


@pytest.fixture
def keys(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Puts a shell script on PATH under an agent CLI's name."""

    def install(script, name="claude"):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    return install


@pytest.mark.parametrize(
    ("provider", "model", "labels"),
    [
        ("OpenAI", "a, b", ["openai/a", "openai/b"]),
        ("openai, anthropic", "a, b", ["openai/a", "anthropic/b"]),
        ("openai/vendor/a, anthropic", None, ["openai/vendor/a", "anthropic"]),
        ("openai/a, anthropic", "b", ["openai/a", "anthropic/b"]),
        ("openai/a", "b", ["openai/b"]),
        ("any", None, ["anthropic"]),
        ("any", "gpt-6-luna, claude-haiku-5-5", ["openai/gpt-6-luna", "anthropic/claude-haiku-5-5"]),
    ],
)
def test_lists_are_expanded(provider, model, labels, keys):
    assert [each.label for each in load_providers(Agent(provider, model), cost_cap=False)] == labels


@pytest.mark.parametrize(
    ("judge", "label"),
    [
        (None, "anthropic/own"),
        ("anthropic", "anthropic/own"),
        ("other", "anthropic/other"),
        ("vendor/other", "anthropic/vendor/other"),
        ("openai", "openai"),
        ("openai gpt-6-luna", "openai/gpt-6-luna"),
        ("openai/gpt-6-luna", "openai/gpt-6-luna"),
        ("openai, gpt-6-luna", "openai/gpt-6-luna"),
        ("command", "command"),
    ],
)
def test_ways_to_name_a_judge(judge, label, keys):
    assert load_judge(Agent("anthropic", "own", judge=judge, command="true"), cost_cap=False).label == label


def test_a_judge_named_by_its_model_is_not_the_command(keys):
    agent = Agent("command", command="true", judge="gpt-6-luna")
    assert load_judge(agent, cost_cap=False).label == "openai/gpt-6-luna"


@pytest.mark.parametrize(
    ("agent", "error", "said"),
    [
        (Agent("cluade"), UsageError, "Did you mean `claude`"),
        (Agent("openai, anthropic", "a"), UsageError, "cannot be paired"),
        (Agent("claude, codex", base_url="http://localhost:1"), UsageError, "several agent CLIs"),
        (Agent("openai", "a", base_url="localhost:11434"), UsageError, "in full"),
        (Agent("openai", base_url="http://localhost:1/v1"), NotReady, "Add `model:`"),
        (Agent("openai"), NotReady, "OPENAI_API_KEY is not set"),
        (Agent("anthropic"), NotReady, "ANTHROPIC_API_KEY is not set"),
        (Agent("gemini"), NotReady, "npm install -g @google/gemini-cli"),
        (Agent(), NotReady, "(?s)claude: .*OPENAI_API_KEY.*provider: tune"),
    ],
)
def test_what_is_wrong_is_named_with_the_fix(agent, error, said):
    with pytest.raises(error, match=said):
        load_providers(agent, cost_cap=False)


def test_with_no_login_no_sdk_is_imported(monkeypatch):
    for library in ("anthropic", "openai", "httpx2"):
        monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(NotReady, match="No agent is ready"):
        load_providers(Agent(), cost_cap=False)


@pytest.mark.parametrize("name", ["anthropic", "openai"])
def test_a_cap_needs_a_price(name, keys):
    with pytest.raises(NotReady, match="`price: "):
        load_providers(Agent(name, "unheard-of"), cost_cap=True)
    assert load_providers(Agent(name, "unheard-of", price=(0, 0)), cost_cap=True)
    assert load_providers(Agent(name), cost_cap=True)


def test_an_address_and_a_price_go_only_to_the_model_that_needs_them(keys):
    agent = Agent(
        "anthropic, openai", "claude-haiku-5-5, tiny", base_url="http://localhost:1/v1", price=(0, 0)
    )
    hosted, local = (each.agent for each in load_providers(agent, cost_cap=True))
    assert (hosted.base_url, hosted.price, local.base_url, local.price) == (
        None,
        None,
        agent.base_url,
        (0, 0),
    )
    agent = Agent("openai", "tiny", base_url=agent.base_url, price=(0, 0), judge="anthropic")
    judge = load_judge(agent, cost_cap=True).agent
    assert (judge.base_url, judge.price) == (None, None)


@pytest.mark.parametrize(
    ("script", "said"), [("echo 1.0.3", "1.0.3 is too old: it lacks --restricted"), ("exit 9", "status 9")]
)
def test_an_old_or_broken_cli_is_named(script, said, stand_in):
    stand_in(script)
    with pytest.raises(NotReady, match=said) as raised:
        load_providers(Agent("claude"), cost_cap=False)
    assert "npm install" in raised.value.remedy


@pytest.mark.parametrize(
    ("ending", "said"), [("echo boom >&2; exit 3", "status 3: boom"), ("", "did not finish")]
)
def test_a_cli_that_dies_or_talks_nonsense_is_an_error(ending, said, stand_in, repo):
    stand_in(f"""[ "$1" = -p ] || exec echo 9.0.0\necho '{{"type": "assistant"}}'; echo '{{"ty'; {ending}""")
    [provider] = load_providers(Agent("claude"), cost_cap=False)
    workspace = PlainWorkspace(repo)
    assert said in provider.propose("Lower x.", workspace).error
    assert workspace.spent == []


def test_any_passes_over_geminis_retired_login(stand_in, keys, isolated, monkeypatch):
    stand_in("echo 9.0.0", "gemini")
    (isolated / ".gemini").mkdir()
    (isolated / ".gemini/settings.json").write_text(
        '{"security": {"auth": {"selectedType": "oauth-personal"}}}'
    )
    (isolated / ".gemini/oauth_creds.json").write_text("{}")
    with pytest.raises(NotReady, match="personal Google account"):
        load_providers(Agent("gemini"), cost_cap=False)
    assert load_providers(Agent(), cost_cap=False)[0].label == "anthropic"
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "a-company")
    assert load_providers(Agent(), cost_cap=False)[0].label == "gemini"


def test_an_account_that_google_turns_away_is_named(stand_in, repo, monkeypatch):
    turned_away = "echo 'Error authenticating: IneligibleTierError: This client is no longer supported' >&2"
    stand_in(f'[ "$1" = --version ] && exec echo 9.0.0; {turned_away}; exit 1', "gemini")
    monkeypatch.setenv("GEMINI_API_KEY", "dummy")
    with pytest.raises(ProviderError, match=r"(?s)personal Google account.*GEMINI_API_KEY"):
        load_providers(Agent("gemini"), cost_cap=False)[0].propose("Lower x.", PlainWorkspace(repo))
