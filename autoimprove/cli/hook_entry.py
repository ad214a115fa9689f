"""Answering a hook. With no run open this must cost little more than starting Python, so imports wait."""

import json
import os
import select
import sys

from autoimprove.clients.step import marker

EVENTS = ("stop", "sessionstart", "precompact", "pre-tool", "post-edit")
_INPUT_WAIT_S = 2.0


def answer(event: str) -> None:
    """Never fails, since an agent takes exit 2 for an order to go on. Saying nothing allows everything."""
    try:
        reply = _reply(event.lower(), _payload())
    except (Exception, SystemExit) as error:
        print(f"autoimprove hook {event}: {error}", file=sys.stderr)
        return
    if reply:
        print(reply if isinstance(reply, str) else json.dumps(reply))


def _reply(event: str, payload: dict[str, object]) -> object:
    if event not in EVENTS:
        raise ValueError(f"there is no such event. The events: {', '.join(EVENTS)}.")
    # An agent that autoimprove launched is not the user's chat.
    if os.environ.get("AUTOIMPROVE_PROCESS"):
        return None
    if event == "post-edit":
        from autoimprove.extras.loops.post_edit import post_edit_hook

        return post_edit_hook(payload)
    found = marker.find(str(payload.get("cwd") or os.getcwd()))
    if event != "sessionstart":
        return _about_the_run(event, payload, found)
    notes = [_start_fleet(), _about_the_run(event, payload, found)]
    context = "\n\n".join(str(note) for note in notes if note)
    return context and {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": context}}


def _about_the_run(event: str, payload: dict[str, object], found: tuple[str, str] | None) -> object:
    if not found:
        return None
    from autoimprove.clients.chat.hooks import reply_to

    return reply_to(event, payload, *found)


def _payload() -> dict[str, object]:
    """What the agent sent. It may leave the pipe open, so the end of the document counts as the end."""
    received = b""
    while not os.isatty(0) and select.select([0], [], [], _INPUT_WAIT_S)[0] and (chunk := os.read(0, 2**20)):
        received += chunk
        if received.rstrip().endswith(b"}"):
            try:
                return dict(json.loads(received))
            except ValueError:
                continue
    if received.strip():
        raise ValueError("its input is not a JSON object.")
    return {}


def _start_fleet() -> str | None:
    if not any(os.path.exists(os.path.join(home, "fleet", "autostart")) for home in possible_homes()):
        return None
    try:
        from autoimprove.cli.fleet import autostart

        return autostart()
    except Exception:
        return None


def possible_homes() -> list[str]:
    """Where `system.project.home` can point, found without the imports that it needs."""
    if chosen := os.environ.get("AUTOIMPROVE_HOME"):
        return [os.path.expanduser(chosen)]
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    folders = (os.environ.get("XDG_DATA_HOME"), os.path.expanduser(usual))
    return [os.path.join(folder, "autoimprove") for folder in folders if folder]
