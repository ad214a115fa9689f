"""Where each agent CLI keeps the user's settings, and what those say."""

import io
import os
import tomllib
from pathlib import Path
from typing import Any

from autoimprove.system.files import read_json


def home(agent: str) -> Path:
    match agent:
        case "claude":
            return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
        case "codex":
            return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
        case "gemini":
            # Unlike the others' variables, this one stands in for the home folder.
            return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini"
        case "opencode":
            return xdg("CONFIG") / "opencode"
    return Path.home() / f".{agent}"


def xdg(kind: str) -> Path:
    usual = {"CONFIG": ".config", "DATA": ".local/share", "STATE": ".local/state", "CACHE": ".cache"}
    return Path(os.environ.get(f"XDG_{kind}_HOME") or Path.home() / usual[kind])


def claude_settings() -> dict[str, Any]:
    settings = read_json(home("claude") / "settings.json")
    return settings if isinstance(settings, dict) else {}


def claude_variables() -> dict[str, str]:
    """Those that its settings add to its environment."""
    added = claude_settings().get("env")
    return {name: str(value) for name, value in added.items()} if isinstance(added, dict) else {}


def codex_config() -> dict[str, Any]:
    try:
        return tomllib.loads(text_of(home("codex") / "config.toml"))
    except ValueError:
        return {}


def codex_service() -> dict[str, Any]:
    """The entry of the service that it is set to use. OpenAI's has none."""
    config = codex_config()
    return dict(config.get("model_providers", {}).get(config.get("model_provider"), {}))


def codex_variables() -> dict[str, str]:
    """Its environment as it will see it. It loads a .env file from its home, less the names that are its own."""
    saved = dotenv(home("codex") / ".env")
    return {**os.environ, **{name: saved[name] for name in saved if not name.upper().startswith("CODEX_")}}


def dotenv(path: Path) -> dict[str, str]:
    from dotenv import dotenv_values

    values = dotenv_values(stream=io.StringIO(text_of(path)), interpolate=False)
    return {name: value for name, value in values.items() if value}


def text_of(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""
