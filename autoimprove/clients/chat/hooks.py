"""What the hooks say while a step-mode run is open."""

import os
import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from autoimprove.clients.step.driver import Driver
from autoimprove.clients.step.saved_checkout import SavedCheckout
from autoimprove.engine.stopping import stop_reason
from autoimprove.journal.file import load_state
from autoimprove.journal.state import RunState
from autoimprove.system.git import Repository
from autoimprove.system.resources import render
from autoimprove.system.store import Store
from autoimprove.text import number

MOST_PUSHES = 3
# Printed by `start` and `try`, so a transcript without it belongs to some other chat.
_SIGN_OF_DRIVING = re.compile(rb"Next: autoimprove (?:next|try)")
_TRANSCRIPT_BYTES = 8 * 2**20
# One of ours, up to whatever is chained after it. A title may name a holdout file without reading it.
_OWN_COMMAND = re.compile(
    r"""(?:^|(?<=[;&|\n]))\s*autoimprove (?:"(?:\\.|[^"\\])*"|'[^']*'|\\\n|[^;&|\n"'])*"""
)


def reply_to(event: str, payload: Mapping[str, Any], root: str, marker_folder: str) -> object:
    """A JSON value or plain text for the agent, or None."""
    folder = Path(marker_folder)
    original = SavedCheckout.read(folder)
    assert original
    driver, store = Driver.read(folder), Store(Path(root, original.prefix), original.inner)
    drives = _drives(driver, payload)
    if event == "pre-tool":
        return _guard_holdout(payload, root, original) if drives else None
    state = load_state(store)
    if not (state and state.stepping and state.run_id == original.run_id):
        return None
    # Whoever switched branch has other work in mind, and no edit there is judged.
    if Repository.containing(Path(root)).current_branch() != state.branch:
        return None
    if event == "sessionstart":
        return _describe("restore" if drives else "bystander", state, store)
    if not drives:
        return None
    if event == "precompact":
        return _describe("precompact", state, store)
    return _on_stop(driver, payload, folder, original, state, store)


def _drives(driver: Driver, payload: Mapping[str, Any]) -> bool:
    chat = payload.get("session_id")
    if driver.chats and chat:
        return chat in driver.chats
    if payload.get("source") in ("startup", "clear"):
        return False
    try:
        with open(payload.get("transcript_path") or "", "rb") as transcript:
            transcript.seek(max(0, os.fstat(transcript.fileno()).st_size - _TRANSCRIPT_BYTES))
            text = transcript.read()
    except OSError:
        return True
    return not text or bool(_SIGN_OF_DRIVING.search(text))


def _on_stop(
    driver: Driver,
    payload: Mapping[str, Any],
    folder: Path,
    original: SavedCheckout,
    state: RunState,
    store: Store,
) -> object:
    silence_s = min(time.time() - store.journal.stat().st_mtime, original.longest_silence_s)
    if not state.locked and stop_reason(state, state.stop_rules, state.duration_s + silence_s):
        return {"systemMessage": _describe("due", state, store)}
    if store.stop_request.exists() and state.locked:
        return None
    if driver.experiments != len(state.experiments):
        driver.pushes, driver.experiments = 0, len(state.experiments)
    driver.pushes += 1
    driver.chats = driver.chats or [chat for chat in [payload.get("session_id")] if chat]
    # If this cannot be written the hook fails, and so lets go: pushes are never left uncounted.
    driver.write(folder)
    if driver.pushes <= MOST_PUSHES:
        return {"decision": "block", "reason": _describe("push", state, store)}
    return {"systemMessage": _describe("idle", state, store)} if driver.pushes == MOST_PUSHES + 1 else None


def _guard_holdout(payload: Mapping[str, Any], root: str, original: SavedCheckout) -> object:
    """Stops a look that names a holdout file. A search of the whole project still finds one."""
    given = payload.get("tool_input") or {}
    words = re.split(r"[\s\"'`;|&<>()=]+", _OWN_COMMAND.sub("", str(given.get("command") or "")))
    here = str(payload.get("cwd") or root)
    hidden = {os.path.realpath(os.path.join(root, path)) for path in original.holdout}
    for word in filter(None, [given.get("file_path"), given.get("path"), *words]):
        path = Path(os.path.realpath(os.path.join(here, word)))
        if not hidden.isdisjoint(map(str, (path, *path.parents))):
            reason = f"{word} is part of the holdout, which must stay unseen until the autoimprove run ends."
            if payload.get("hook_event_name") == "BeforeTool":
                return {"decision": "deny", "reason": reason}
            denial = {"permissionDecision": "deny", "permissionDecisionReason": reason}
            return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **denial}}
    return None


def _describe(occasion: str, state: RunState, store: Store) -> str:
    values = {"state": state, "folder": store.project_folder, "number": number}
    return render("hooks.md", occasion=occasion, **values).strip()
