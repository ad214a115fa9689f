"""Keeps the keys in the environment out of everything that is stored or shown."""

import os
import re
from typing import Any

_SECRET_NAME = re.compile(r"(?:^|_)(?:API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(?:_|$)", re.I)
_SETTING_NAME = re.compile(r"^GIT_CONFIG_KEY_|_(?:FILE|PATH|DIR|URL|MODE|NAME)$", re.I)
# Shorter values, such as "ollama" or "dummy", are placeholders that ordinary text may hold too.
_SHORTEST_SECRET = 12


def secrets() -> dict[str, str]:
    """Secret values by the name of their variable."""
    return {
        name: value
        for name, value in os.environ.items()
        if len(value) >= _SHORTEST_SECRET
        and _SECRET_NAME.search(name)
        and not _SETTING_NAME.search(name)
        and not (value.startswith("/") and os.path.exists(value))
    }


def redact(text: str) -> str:
    return str(redact_within(text))


def redact_within(value: Any, known: dict[str, str] | None = None) -> Any:
    """A copy of a JSON value with every secret replaced by its variable's name."""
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
