"""How the user, and their company, have set up Gemini CLI. It has no command that says so."""

import os
import re
import sys
from pathlib import Path

from autoimprove.agent.provider import ProviderError, Workspace
from autoimprove.errors import NotReady
from autoimprove.execute.access import Login
from autoimprove.providers.homes import dotenv, home, text_of

LOGIN = (
    "Set GEMINI_API_KEY. With a company's Code Assist licence, set GOOGLE_CLOUD_PROJECT, "
    "run `gemini` once and sign in."
)
RETIRED = "Gemini CLI is signed in with a personal Google account, and Google no longer serves those."

_GOOGLE_ACCOUNT, _API_KEY = "oauth-personal", "gemini-api-key"
# With no login chosen in its settings, the first of these variables that is set decides.
_LOGIN_BY_VARIABLE = {
    "GOOGLE_GENAI_USE_GCA": _GOOGLE_ACCOUNT,
    "GOOGLE_GENAI_USE_VERTEXAI": "vertex-ai",
    "GEMINI_API_KEY": _API_KEY,
    "GEMINI_CLI_USE_COMPUTE_ADC": "compute-default-credentials",
    "CLOUD_SHELL": "compute-default-credentials",
}


def chosen_login() -> str | None:
    return next(iter(_setting(r'"selectedType"\s*:\s*"([\w-]+)"')), None)


def uses_api_key() -> bool:
    return _login(login_variables() | dict(os.environ)) == _API_KEY


def user_policies() -> list[str]:
    """What it would load if we gave it no policy. Ours would replace these, and the user's deny rules with them."""
    lists = _setting(r'"policyPaths"\s*:\s*\[([^\]]*)\]')
    named = [path for paths in lists for path in re.findall(r'"([^"]+)"', paths)]
    return named or [str(home("gemini") / "policies")]


def check_login() -> None:
    variables = login_variables() | dict(os.environ)
    login = _login(variables)
    if not login or (login == _GOOGLE_ACCOUNT and not _signed_in(variables)):
        raise NotReady("Gemini CLI is not logged in.", LOGIN)
    if _is_retired(variables):
        raise NotReady(RETIRED, LOGIN)


def login_variables() -> dict[str, str]:
    """What to add to its environment. In a folder that it does not trust, it skips its own .env file."""
    in_home = dotenv(home("gemini").parent / ".env")
    saved = {name: value for name, value in in_home.items() if name.startswith(("GEMINI_", "GOOGLE_"))}
    saved |= dotenv(home("gemini") / ".env")
    added = {name: value for name, value in saved.items() if name not in os.environ}
    variables = added | dict(os.environ)
    if _is_retired(variables) and variables.get("GEMINI_API_KEY"):
        added["GEMINI_CLI_AUTH_OVERRIDE"] = _API_KEY
    return added


def company_settings() -> list[Path]:
    """Gemini CLI obeys these only while it sees that root owns them."""
    paths = (*_system_settings(), _system_folder() / "policies")
    return [path for path in paths if os.path.exists(path) and path.stat().st_uid == 0]


def require_company_settings(workspace: Workspace, login: Login) -> None:
    """A user namespace conceals root's ownership. The sandbox avoids one where it can."""
    for path in company_settings():
        seen = workspace.run(["stat", "-L", "-c", "%u", str(path)], login=login)
        if seen.ok and seen.stdout.strip() != "0":
            raise ProviderError(
                f"Inside the sandbox, Gemini CLI would ignore your company's settings in {path}.",
                "Use a kernel with Landlock, choose another provider, or set `sandbox: off` under ## Check.",
            )


def _setting(pattern: str) -> list[str]:
    """Its values, the one that wins first. Settings may hold comments, so they are searched and not parsed."""
    overrides, defaults = _system_settings()
    texts = map(text_of, (overrides, home("gemini") / "settings.json", defaults))
    return re.findall(pattern, re.sub(r"(?m)^\s*//.*", "", "\n".join(texts)))


def _login(variables: dict[str, str]) -> str | None:
    by_variable = (
        login for name, login in _LOGIN_BY_VARIABLE.items() if variables.get(name, "") not in ("", "false")
    )
    return variables.get("GEMINI_CLI_AUTH_OVERRIDE") or chosen_login() or next(by_variable, None)


def _is_retired(variables: dict[str, str]) -> bool:
    """A company's account signs in the same way as a personal one, but names a Google Cloud project."""
    has_project = variables.get("GOOGLE_CLOUD_PROJECT") or variables.get("GOOGLE_CLOUD_PROJECT_ID")
    return _login(variables) == _GOOGLE_ACCOUNT and not has_project


def _signed_in(variables: dict[str, str]) -> bool:
    account = re.search(r'"active"\s*:\s*"', text_of(home("gemini") / "google_accounts.json"))
    from_outside = any(map(variables.get, ("GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_ACCESS_TOKEN")))
    return bool(account) or from_outside or (home("gemini") / "oauth_creds.json").exists()


def _system_folder() -> Path:
    return Path("/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli")


def _system_settings() -> tuple[Path, Path]:
    """The company's overrides, and its defaults."""
    overrides = Path(os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or _system_folder() / "settings.json")
    defaults = os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or overrides.with_name(
        "system-defaults.json"
    )
    return overrides, Path(defaults)
