"""The test copies of the agent CLIs, each pointed at a scripted server.

@pytest.mark.agents
@in_netns
def test_something(monkeypatch):
    with ModelServer(Say("Hello")) as server:
        agent_clis.use("claude", server.url, monkeypatch)  # now on PATH, and logged in to the server
"""

import json
import os
import tempfile
from pathlib import Path

from autoimprove.providers.claude import ClaudeProvider
from autoimprove.providers.codex import CodexProvider
from autoimprove.providers.gemini import GeminiProvider
from autoimprove.providers.opencode import OpencodeProvider
from tests.support import netns

CLASSES = {
    "claude": ClaudeProvider,
    "codex": CodexProvider,
    "gemini": GeminiProvider,
    "opencode": OpencodeProvider,
}
NAMES = tuple(CLASSES)
# A model for each that the price list knows, or whose price is configured below.
MODELS = {
    "claude": "claude-sonnet-5-5",
    "codex": "gpt-6.3-astra",
    "gemini": "gemini-3.8-flash",
    "opencode": "mock/m1",
}
KEY = "dummy-key-for-the-scripted-server"


def executable(name):
    folder = os.environ.get("AUTOIMPROVE_TEST_AGENTS")
    assert folder, (
        "Set AUTOIMPROVE_TEST_AGENTS to a folder with node_modules/.bin, or run `make test-agents`."
    )
    path = Path(folder).absolute() / "node_modules" / ".bin" / name
    assert path.exists(), f"{path} is missing: run `make test-agents`."
    return path


def use(name, url, monkeypatch):
    """Set up this test's environment for one CLI."""
    for variable, value in configure(name, url, Path(os.environ["HOME"])).items():
        monkeypatch.setenv(variable, value)


def use_subscription(name, home, monkeypatch):
    """After `use`: log in by the CLI's own stored login, and not by a key."""
    for variable in (
        "ANTHROPIC_API_KEY",
        "OPENAI_API_KEY",
        "GEMINI_API_KEY",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS",
    ):
        monkeypatch.delenv(variable, raising=False)
    if name == "codex":
        _replace(home / ".codex/config.toml", 'env_key = "OPENAI_API_KEY"', "requires_openai_auth = true")
    if name == "gemini":
        _replace(home / ".gemini/settings.json", "gemini-api-key", "oauth-personal")
        monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "work")


def _replace(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def configure(name, url, home):
    """Write the CLI's settings under `home`, and return the variables that it needs, PATH included."""
    settings = {"claude": _claude, "codex": _codex, "gemini": _gemini, "opencode": _opencode}[name]
    return {**install(name, home), **settings(url, home)}


def install(name, home):
    """The variables that put this one CLI, logged out, on PATH."""
    assert netns.inside(), "Real agents run only inside the loopback-only namespace: use @in_netns."
    folder = Path(tempfile.mkdtemp(prefix="bin-", dir=home))
    (folder / name).symlink_to(executable(name))
    return {
        "HOME": str(home),
        "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "npm_config_offline": "true",
        **{f"OPENCODE_DISABLE_{what}": "1" for what in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS")},
    }


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def _claude(url, home):
    return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY}


def _codex(url, home):
    lines = [
        'model_provider = "mock"',
        "check_for_update_on_startup = false",
        "analytics.enabled = false",
        "features.plugins = false",
        "[model_providers.mock]",
        'name = "mock"',
        f'base_url = "{url}/v1"',
        'env_key = "OPENAI_API_KEY"',
        'wire_api = "responses"',
        "request_max_retries = 0",
        "stream_max_retries = 1",
    ]
    _write(home / ".codex" / "config.toml", "\n".join(lines) + "\n")
    return {"OPENAI_API_KEY": KEY}


def _gemini(url, home):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False},
    }
    _write(home / ".gemini" / "settings.json", json.dumps(settings))
    return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY}


def _opencode(url, home):
    mock = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
        "models": {
            "m1": {"cost": {"input": 3, "output": 15}, "limit": {"context": 10**6, "output": 32_000}},
            "unpriced": {},
        },
    }
    settings = {"provider": {"mock": mock}, "model": MODELS["opencode"]}
    _write(home / ".config" / "opencode" / "opencode.json", json.dumps(settings))
    return {}
