"""The fleet's tmux session. Its windows only show the runs, so closing them stops nothing."""

import os
import shutil
import subprocess
import sys

from autoimprove.errors import AutoimproveError
from autoimprove.extras.fleet.config import Fleet, unused_name
from autoimprove.system.project import home

_NAME = "autoimprove"
# A session is ours by this option, never by its name, which the user may have chosen too.
_MARK = "@autoimprove-fleet"


def open_session(fleet: Fleet) -> str | None:
    """The session's name, or None without tmux. Raises AutoimproveError if tmux refuses."""
    if not shutil.which("tmux"):
        return None
    if own := _own():
        session, name = own[0]
    else:
        name = unused_name(_NAME, {name for _, name, _ in _sessions()})
        new = ("new-session", "-d", "-P", "-F", "#{session_id}", "-s", name, "-c", "/", "-n", "overview")
        session = _tmux(*new, *_viewer())
        _tmux("set-option", "-t", session, _MARK, _owner())
    windows = _tmux("list-windows", "-t", session, "-F", "#{window_name}").splitlines()
    wanted = [("overview", _viewer()), *((each.name, _viewer(each.name)) for each in fleet.projects)]
    for window, viewer in wanted:
        if window in windows:
            windows.remove(window)
        else:
            _tmux("new-window", "-d", "-t", f"{session}:", "-c", "/", "-n", window, *viewer)
    return name


def session_name() -> str | None:
    return next((name for _, name in _own()), None)


def close_session() -> None:
    for session, _ in _own():
        _tmux("kill-session", "-t", session)


def attach_command(name: str) -> str:
    return f"tmux {'switch-client' if os.environ.get('TMUX') else 'attach'} -t {name}"


def _viewer(*project: str) -> tuple[str, ...]:
    program = (sys.executable, "-P", "-m", "autoimprove")
    return ("env", f"AUTOIMPROVE_HOME={home()}", *program, "fleet", "view", *project)


def _owner() -> str:
    return os.fsencode(home()).hex()


def _own() -> list[tuple[str, str]]:
    return [(session, name) for session, name, owner in _sessions() if owner == _owner()]


def _sessions() -> list[tuple[str, str, str]]:
    try:
        listed = _tmux("list-sessions", "-F", f"#{{session_id}}:#{{session_name}}:#{{{_MARK}}}")
    except AutoimproveError:
        return []  # No tmux, or no server yet.
    rows = (line.split(":") for line in listed.splitlines())
    return [(row[0], row[1], row[-1]) for row in rows]


def _tmux(*arguments: str) -> str:
    try:
        done = subprocess.run(
            ["tmux", *arguments],
            cwd="/",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=5,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise AutoimproveError(f"tmux did not answer: {error}") from None
    if done.returncode:
        raise AutoimproveError(f"tmux failed: {done.stderr.strip()}")
    return done.stdout.strip()
