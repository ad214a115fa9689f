"""Recognising secrets, and keeping them out of everything that is stored or shown."""

import os
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

_SECRET_NAME = re.compile(
    r"""
    (?:^|_) (?:KEY|CREDENTIALS?) (?:_|$)
    | (?:PASSWORD|PASSWD|PASSPHRASE|SECRET|TOKEN|(?:API|ACCESS|PRIVATE|SECRET)KEY) \d* (?:_|$)
    | (?:^|_) (?:PASS|SSHPASS|PWD|PW|PAT|AUTH|AUTHORIZATION|BEARER|JWT|COOKIE|CREDS|DSN|HEADERS|SECRETS|API_KEYS) \d* $
    | CONNECTION_?STRING | AUTH_CONFIG$
    """,
    re.I | re.X,
)
# A variable with such a name and such a value says where a key is, or how it is used, and holds none.
_SETTINGS = {
    r"^GIT_CONFIG_KEY_|^(?:OLD)?PWD$|_(?:MODE|NAME)$": r".*",
    r"_(?:FILE|PATH|DIR)$": r"[\w.~/ -]*[./][\w.~/ -]*",
    r"TOKEN_UR[LI]$": r"\w+://[^?@]*",
    r"": r"(?i)\d{0,3}|true|false|yes|no|on|off",
}
# A secret that gives itself away, whatever holds it. Each pattern's group is the secret.
_SECRET_VALUES = tuple(
    re.compile(pattern, re.S)
    for pattern in (
        r"(?<![\w+:-])[\w+:]+://[^/:@\s]*:([^/\s$][^/\s]*)@",
        r"https?://([\w-]{20,})@",
        r"(?i)(?:^|[\s;?&.-]|-D)(?:password|pwd|token|api_?key|secret|sig)=([^\s;&$\"'][^\s;&]*)",
        r"(?i)\b(?:bearer|authorization: *basic) +([\w.+/=-]{12,})",
        r"\b((?:[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|npm_|pypi-|AIza|A[KS]IA)(?=[\w-]*[A-Z\d])[\w-]{16,})",
        r"\b(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})",
        r"(-----BEGIN [A-Z ]*PRIVATE KEY.*)",
    )
)
_RANDOM = re.compile(r"(?=.*[a-z])(?=.*[A-Z])(?=(?:.*?[A-Za-z]\d){3})[A-Za-z\d][\w+/=-]{23,}")
# Ordinary text may hold a shorter value too, such as "ollama", "dummy" or "postgres".
_SHORTEST_WORD, _SHORTEST_MIXED = 12, 8

# The secrets in files that a command can read, by a name to show in their place.
_from_files: dict[str, str] = {}


def secret_variables() -> list[str]:
    """The names of the variables that hold a secret, however short."""
    return sorted(name for name, value in os.environ.items() if secret_in(name, value))


def secrets() -> dict[str, str]:
    """Secret values by name. The longest come first, since one may hold another."""
    found = {**_from_files, **{name: secret_in(name, value) for name, value in os.environ.items()}}
    telling = [(name, secret) for name, secret in found.items() if secret and _is_telling(secret)]
    return dict(sorted(telling, key=lambda pair: -len(pair[1])))


def learn(found: Mapping[str, str]) -> None:
    """Treat these values as secrets too, for as long as this process lives."""
    for name, secret in found.items():
        while _from_files.setdefault(name, secret) != secret:
            name += "'"


@lru_cache(maxsize=4096)
def secret_in(name: str, value: str) -> str:
    """The part of a setting's value that is secret, if any."""
    # Whoever knows a webhook's address can post to it.
    webhook = "WEBHOOK" in name.upper() and re.match(r"https://[^/]+/.", value)
    if (webhook or _SECRET_NAME.search(name)) and not _is_setting(name, value):
        return value.strip()
    if name.startswith(("AUTOIMPROVE_", "BASH_FUNC_")):
        return ""
    return secret_within(value) or (value if len(value) < 1000 and _RANDOM.fullmatch(value) else "")


def secret_within(text: str) -> str:
    """The first secret that can be told by its form alone."""
    return next((found[1] for pattern in _SECRET_VALUES if (found := pattern.search(text))), "")


def _is_setting(name: str, value: str) -> bool:
    return (value.startswith("/") and os.path.exists(value)) or any(
        re.search(names, name, re.I) and re.fullmatch(values, value) for names, values in _SETTINGS.items()
    )


def _is_telling(secret: str) -> bool:
    mixed = re.search(r"\d", secret) and re.search(r"[A-Za-z]", secret)
    return len(secret) >= (_SHORTEST_MIXED if mixed else _SHORTEST_WORD)


def redact(text: str) -> str:
    return str(redact_within(text))


def redact_within(value: Any, known: dict[str, str] | None = None) -> Any:
    """A copy of a JSON value with every secret replaced by its name."""
    known = secrets() if known is None else known
    if not known:
        return value
    if isinstance(value, str):
        for name, secret in known.items():
            value = value.replace(secret, f"[{name}]")
        return value
    if isinstance(value, dict):
        return {redact_within(key, known): redact_within(item, known) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [redact_within(item, known) for item in value]
    return value
