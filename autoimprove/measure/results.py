"""Exact results, kept by tree and by the rules under which they were found, so that none is found twice.

They are files, since a run, `finalize` and each step of step mode are processes of their own. Samples are never kept.
"""

import hashlib
import os
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from autoimprove.journal.schema import dump, load
from autoimprove.journal.setup import Setup
from autoimprove.spec.model import Check
from autoimprove.system.checkout_removal import RESULTS
from autoimprove.system.files import read_json, write_json
from autoimprove.system.project import Project

T = TypeVar("T")

# Installed packages and linked folders change unseen, so no result lasts much longer than a night.
_LASTS_S = 16 * 3600


class Results:
    """`key` says what was found, and of which tree."""

    def __init__(self, project: Project, check: Check, setup: Setup) -> None:
        self._folder = project.area / RESULTS
        # Any setting counts as a rule but these, which cannot make a passing test fail.
        config = replace(
            setup.config, by_products=(), rewritten=(), sealed=False, large=(), agent_allow=(), timeout_s=0
        )
        self._rules = (check.build, check.test, config, os.environ.get("PATH"))

    def get(self, kind: type[T], *key: object) -> T | None:
        file = self._file(key)
        try:
            return None if _is_old(file) else load(read_json(file), kind)
        except (OSError, ValueError):
            return None

    def put(self, value: object, *key: object) -> None:
        with suppress(OSError):  # On a full disk, the work is merely done again.
            write_json(self._file(key), dump(value))

    def drop(self, *key: object) -> None:
        self._file(key).unlink(missing_ok=True)

    def _file(self, key: tuple[object, ...]) -> Path:
        return self._folder / hashlib.sha256(ascii((self._rules, key)).encode()).hexdigest()[:32]


def remove_old(project: Project) -> None:
    for file in (project.area / RESULTS).glob("*"):
        with suppress(OSError):
            if _is_old(file):
                file.unlink()


def _is_old(file: Path) -> bool:
    return time.time() - file.stat().st_mtime > _LASTS_S
