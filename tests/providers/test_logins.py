"""Each agent gets its own keys and folders and no other's, and a login that it renews stays renewed."""

import base64
import fnmatch
import json
from contextlib import suppress

import pytest

from autoimprove.agent.provider import ProviderError
from autoimprove.providers import gemini_setup, logins
from autoimprove.providers.command import CommandProvider
from autoimprove.spec.model import Agent
from tests.execute.machine import write
from tests.providers.token_server import TokenServer
from tests.providers.workspace import ACCOUNT, sandboxed_workspace
from tests.support import agent_clis
from tests.support.model_server import ModelServer, Say
from tests.support.netns import in_netns

KEYS = (
    *("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "MISTRAL_API_KEY"),
    *("AWS_SECRET_ACCESS_KEY", "GITHUB_TOKEN", "WORK_KEY"),
)
CODEX_AT_WORK = 'model_provider = "work"\n[model_providers.work]\nenv_key = "WORK_KEY"\n'
OPENCODE_AT_WORK = '{"model": "work/m", "provider": {"work": {"options": {"apiKey": "{env:WORK_KEY}"}}}}'


@pytest.mark.parametrize(
    ("name", "model", "files", "keys"),
    [
        ("claude", None, {}, ["ANTHROPIC_API_KEY"]),
        (
            "claude",
            None,
            {".claude/settings.json": '{"env": {"CLAUDE_CODE_USE_BEDROCK": 1}}'},
            ["ANTHROPIC_API_KEY", "AWS_SECRET_ACCESS_KEY"],
        ),
        ("codex", None, {}, ["OPENAI_API_KEY"]),
        ("codex", None, {".codex/config.toml": CODEX_AT_WORK}, ["WORK_KEY"]),
        ("gemini", None, {}, ["GEMINI_API_KEY"]),
        ("opencode", "mistral/large", {}, ["MISTRAL_API_KEY"]),
        ("opencode", "openai/gpt-6-luna", {}, ["OPENAI_API_KEY"]),
        ("opencode", None, {".config/opencode/opencode.jsonc": OPENCODE_AT_WORK}, ["WORK_KEY"]),
        ("command", None, {}, list(KEYS[:4])),
    ],
)
def test_an_agent_gets_its_own_keys_alone(name, model, files, keys, isolated):
    write(isolated, files)
    agent = Agent(name, model)
    login = logins.of_command(agent) if name == "command" else logins.of_program(name, agent)
    assert [key for key in KEYS if any(fnmatch.fnmatch(key, each) for each in login.variables)] == keys


@pytest.mark.parametrize(
    ("command", "folders"),
    [
        ("claude -p", [".claude"]),
        ("cd src && X=1 /opt/bin/gemini --acp", [".gemini"]),
        ("npx -y @agentclientprotocol/codex-acp@latest", [".codex"]),
        ("bash -c 'claude -p'", [".claude"]),
        ("agent acp", [".cursor"]),
        ("./agent --fast", []),
        ("python propose.py --model claude", []),
        ("bash claude.sh", []),
    ],
)
def test_a_command_gets_the_login_of_the_agent_that_it_starts(command, folders, isolated):
    (isolated / ".cursor").mkdir()
    assert list(logins.of_command(Agent(command=command)).write) == [isolated / each for each in folders]


def test_in_the_sandbox_a_command_sees_the_model_keys_and_its_own_agents_folder(repo, isolated, monkeypatch):
    write(isolated, {".codex/auth.json": "Codex's\n", ".claude/.credentials.json": "Claude's\n"})
    for name in KEYS:
        monkeypatch.setenv(name, f"the-value-of-{name}")
    look = "cat ~/.codex/auth.json ~/.claude/.credentials.json; env | grep the-value-of | cut -d= -f1"
    agent = Agent("command", command=f"codex; {look}; echo $AUTOIMPROVE_TASK | tee ~/.codex/auth.json")
    workspace = sandboxed_workspace(repo, task="setup")
    assert set(CommandProvider(agent).ask("", workspace).split()) == {"Codex's", *KEYS[:4], "ask"}
    CommandProvider(agent).propose("", workspace)
    assert (isolated / ".codex/auth.json").read_text() == "setup\n"


def test_gemini_sees_that_root_owns_the_companys_settings(repo, monkeypatch):
    assert not logins.of_program("gemini", Agent()).real_owners
    monkeypatch.setenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH", "/etc/passwd")
    login = logins.of_program("gemini", Agent())
    assert login.real_owners
    gemini_setup.require_company_settings(sandboxed_workspace(repo), login)


def jwt(**claims):
    claims |= {"https://api.openai.com/auth": {"chatgpt_account_id": "account", "chatgpt_plan_type": "plus"}}
    parts = (json.dumps(part).encode() for part in ({"alg": "none"}, claims, "signature"))
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


RENEWED = jwt(exp=4 * 10**9)
# Each CLI's file of a subscription's login, long expired.
EXPIRED = {
    "claude": (
        ".claude/.credentials.json",
        {
            "claudeAiOauth": {
                "accessToken": "old",
                "refreshToken": "refresh-0",
                "expiresAt": 1000,
                "scopes": ["user:inference", "user:profile"],
            }
        },
    ),
    "codex": (
        ".codex/auth.json",
        {
            "tokens": {
                "id_token": jwt(),
                "access_token": jwt(exp=1),
                "refresh_token": "refresh-0",
                "account_id": "account",
            },
            "last_refresh": "2020-01-01T00:00:00Z",
        },
    ),
    "gemini": (
        ".gemini/oauth_creds.json",
        {"access_token": "old", "refresh_token": "refresh-0", "expiry_date": 1},
    ),
    "opencode": (
        ".local/share/opencode/auth.json",
        {"openai": {"type": "oauth", "access": "old", "refresh": "refresh-0", "expires": 1}},
    ),
}


@pytest.mark.agents
@pytest.mark.parametrize("name", agent_clis.NAMES)
@in_netns
def test_a_login_survives_its_renewal_in_the_sandbox(name, repo, isolated, tmp_path, monkeypatch):
    path, login = EXPIRED[name]
    reply = {"access_token": RENEWED, "id_token": jwt(), "expires_in": 36_000, "scope": "user:inference"}
    with ModelServer(Say(ACCOUNT)) as model, TokenServer(tmp_path, reply) as tokens:
        agent_clis.use(name, model.url, monkeypatch)
        agent_clis.use_subscription(name, isolated, monkeypatch)
        write(isolated, {path: json.dumps(login)})
        for variable, value in tokens.variables.items():
            monkeypatch.setenv(variable, value)
        agent = Agent(name, "openai/gpt-6-luna" if name == "opencode" else agent_clis.MODELS[name])
        # Unchecked, since a check outside the sandbox might renew the login first.
        provider = agent_clis.CLASSES[name](agent)
        # On a subscription, Gemini CLI and opencode go on to a service that is not scripted.
        with suppress(ProviderError):
            provider.propose("Lower x.", sandboxed_workspace(repo))
    stored = (isolated / path).read_text()
    assert (tokens.renewals, tokens.refused) == (1, 0) and RENEWED in stored
    # Google's refresh tokens are not replaced.
    assert "refresh-1" in stored or name == "gemini"
    if name in ("claude", "codex"):
        assert model.requests[0].headers["authorization"] == f"Bearer {RENEWED}"
