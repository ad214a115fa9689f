"""What each agent's program gets of the user's keys and settings: its own, and no other's.

Its whole folder is written for real. A refresh token works once, and Claude Code replaces the file that holds it,
so a login renewed in a throwaway layer would log the user out.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

from autoimprove.execute.access import ANY_MODEL, Login
from autoimprove.providers import gemini_setup, homes
from autoimprove.spec.model import Agent

# The programs that a command line starts: each first word, after any variables, launchers and their flags.
_PROGRAM = re.compile(
    r"(?:^|[;&|(\n])\s*(?:(?:\w+=\S*|env|exec|sh|bash|nice|timeout \S+|npx|bunx|uvx|-\S+)\s+)*"
    r"[\"']?(?:[^\s;&|]*/)?([\w.-]+)"
)


def of_command(agent: Agent) -> Login:
    """For `command` and `acp`: the model keys, and the login of any agent that the command line starts."""
    started = [of_program(name, agent) for name in _PROGRAM.findall(agent.command or "")]
    return _joined(ANY_MODEL, *started)


def of_program(name: str, agent: Agent) -> Login:
    match name:
        case "claude" | "claude-code" | "claude-agent-acp" | "claude-code-acp":
            return _claude()
        case "codex" | "codex-acp":
            return _codex(agent)
        case "gemini" | "gemini-cli":
            return _gemini()
        case "opencode" | "opencode-ai":
            return _opencode(agent)
        case "copilot":
            return Login(write=_existing(homes.home(name), homes.xdg("CONFIG") / "github-copilot"))
        case "qwen" | "kimi":
            return Login(write=_existing(homes.home(name)))
        # Cursor's program is called just `agent`, as a user's own might be.
        case "cursor-agent" | "agent" if name != "agent" or "acp" in (agent.command or "").split():
            return Login(write=_existing(homes.home("cursor"), homes.xdg("CONFIG") / "cursor"))
    return Login()


def _claude() -> Login:
    variables = {**os.environ, **homes.claude_variables()}
    clouds = {
        "BEDROCK": _aws,
        "MANTLE": _aws,
        "ANTHROPIC_AWS": _aws,
        "VERTEX": _google_cloud,
        "ANTHROPIC_GOOGLE_CLOUD": _google_cloud,
        "FOUNDRY": _azure,
    }
    used = [cloud() for name, cloud in clouds.items() if _is_on(variables.get(f"CLAUDE_CODE_USE_{name}"))]
    profiles = Path(variables.get("ANTHROPIC_CONFIG_DIR") or homes.xdg("CONFIG") / "anthropic")
    own = Login(
        variables=("ANTHROPIC_*", "CLAUDE_*"),
        write=(_made(homes.home("claude")), *_existing(profiles), *_keychain()),
        read=(Path.home() / ".claude.json", *_named_by("ANTHROPIC_IDENTITY_TOKEN_FILE")),
    )
    return _joined(own, *used)


def _codex(agent: Agent) -> Login:
    config, service = homes.codex_config(), {} if agent.base_url else homes.codex_service()
    keychain = _keychain() if config.get("cli_auth_credentials_store") in ("keyring", "auto") else ()
    keys = (
        [service.get("env_key"), *service.get("env_http_headers", {}).values()] if service else ["OPENAI_*"]
    )
    own = Login(
        variables=("CODEX_*", *filter(None, keys)),
        write=(_made(homes.home("codex")), *_named_by("CODEX_SQLITE_HOME"), *keychain),
    )
    return _joined(own, _aws()) if "bedrock" in str(config.get("model_provider")) else own


def _gemini() -> Login:
    """Its record of the session lands in its folder too, where the cost cap reads it."""
    own = Login(
        variables=("GEMINI_*", "GOOGLE_API_KEY", "GOOGLE_CLOUD_ACCESS_TOKEN"),
        write=(_made(homes.home("gemini")), *_keychain()),
        real_owners=bool(gemini_setup.company_settings()),
    )
    return own if gemini_setup.uses_api_key() else _joined(own, _google_cloud())


def _opencode(agent: Agent) -> Login:
    folders = [_made(homes.xdg(kind) / "opencode") for kind in ("CONFIG", "DATA", "STATE", "CACHE")]
    files = [*homes.home("opencode").glob("*.json*"), *_named_by("OPENCODE_CONFIG")]
    config = "\n".join([*map(homes.text_of, files), os.environ.get("OPENCODE_CONFIG_CONTENT", "")])
    listed = " ".join(re.findall(r'"env"\s*:\s*\[([^\]]*)\]', config))
    named = [*re.findall(r"\{env:(\w+)\}", config), *re.findall(r"\w+", listed)]
    own = Login(variables=("OPENCODE_*", *named), write=tuple(folders))
    chosen = re.search(r'"model"\s*:\s*"([^"/]+)/', config)
    service = agent.model.partition("/")[0] if agent.model else chosen[1] if chosen else None
    return _joined(own, _opencode_service(service) if service else ANY_MODEL)


def _opencode_service(service: str) -> Login:
    """Most services' variables start with the first word of their name."""
    vendor = re.split(r"\W", service)[0].upper()
    if vendor == "AMAZON":
        return _aws()
    if service.startswith("google-vertex"):
        return _google_cloud()
    others = {
        "GOOGLE": ("GEMINI_API_KEY",),
        "HUGGINGFACE": ("HF_TOKEN",),
        "VERCEL": ("AI_GATEWAY_API_KEY",),
        "ALIBABA": ("DASHSCOPE_API_KEY",),
        "ZAI": ("ZHIPU_API_KEY",),
    }
    stem = vendor.removesuffix("AI") if len(vendor) > len("OPENAI") else vendor
    return Login(variables=(f"{stem}*_API_KEY", *others.get(vendor, ())))


def _aws() -> Login:
    # Single sign-on renews its token in this cache.
    renewed = _existing(Path.home() / ".aws/sso/cache")
    named = _named_by("AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE")
    return Login(variables=("AWS_*",), write=renewed, read=(Path.home() / ".aws", *named))


def _google_cloud() -> Login:
    named = _named_by("GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_CONFIG")
    return Login(variables=("GOOGLE_*", "CLOUDSDK_*"), read=(homes.xdg("CONFIG") / "gcloud", *named))


def _azure() -> Login:
    return Login(
        variables=("AZURE_*",), write=_existing(Path.home() / ".azure", *_named_by("AZURE_CONFIG_DIR"))
    )


def _keychain() -> tuple[Path, ...]:
    """Where macOS keeps a login. Linux's keyring is left closed: its socket also starts programs outside."""
    return _existing(Path.home() / "Library/Keychains")


def _joined(*logins: Login) -> Login:
    return Login(
        variables=tuple(name for each in logins for name in each.variables),
        write=tuple(path for each in logins for path in each.write),
        read=tuple(path for each in logins for path in each.read),
        real_owners=any(each.real_owners for each in logins),
    )


def _is_on(value: str | None) -> bool:
    return (value or "").lower() not in ("", "0", "false")


def _named_by(*variables: str) -> tuple[Path, ...]:
    return tuple(Path(value) for value in map(os.environ.get, variables) if value)


def _existing(*paths: Path) -> tuple[Path, ...]:
    return tuple(path for path in paths if path.exists())


def _made(folder: Path) -> Path:
    """The sandbox can share only a folder that exists. Where it cannot be made, the program says so itself."""
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
