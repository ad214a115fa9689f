"""`--on post-edit`: running the tests related to an agent's edit, in its own checkout, and telling it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from autoimprove.dialog import Dialog
from autoimprove.errors import NotReady
from autoimprove.execute import process
from autoimprove.execute.running import OwnFiles
from autoimprove.execute.withheld import explain
from autoimprove.extras.loops.definition import DEFAULT_ROUNDS, Definition
from autoimprove.spec.grants import parse_grant
from autoimprove.spec.model import Check, Spec
from autoimprove.system import checkout_extras, confirmations
from autoimprove.system.checkout_config import CheckoutConfig
from autoimprove.system.files import read_json, write_json
from autoimprove.system.project import Project
from autoimprove.system.resources import render
from autoimprove.system.secrets import redact
from autoimprove.text import printable, some

# What was confirmed is what runs. The agent can edit the loop file, so that is not read again.
_SUBJECT = "post-edit"
_PATH_KEYS = ("file_path", "filePath", "notebook_path", "path")
_PATCHED = re.compile(r"\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)(?:\\n|$)", re.MULTILINE)
_MOST_CHATS = 50


def switch_on(project: Project, dialog: Dialog, loop: Definition, spec: Spec) -> None:
    from autoimprove.extras.loops import guard_needs
    from autoimprove.wizard import ready_consent

    check, subject = spec.check, f"{_SUBJECT} {loop.name}"
    shown = Spec("", check=Check(test=check.test, sandbox=check.sandbox, allow=check.allow))
    ready_consent.confirm(project, dialog, shown, subject=subject)
    # In the user's own checkout there is nothing to set up.
    found = guard_needs.find(project, dialog, replace(spec, check=replace(check, setup=None)))
    guard = {
        "command": spec.check.test,
        "timeout_s": spec.check.timeout_s,
        "sandbox": check.sandbox,
        "allow": found["allow"],
        "cap": spec.stop.rounds or DEFAULT_ROUNDS,
        "notes": loop.notes,
    }
    confirmations.remember(project, _SUBJECT, {**guards(project), loop.name: guard})


def switch_off(project: Project, name: str) -> bool:
    """Returns whether it was on."""
    left = guards(project)
    if not left.pop(name, None):
        return False
    confirmations.remember(project, _SUBJECT, left)
    return True


def guards(project: Project) -> dict[str, dict[str, Any]]:
    return dict(confirmations.recall(project, _SUBJECT) or {})


def post_edit_hook(payload: Mapping[str, Any]) -> dict[str, Any] | None:
    """The answer to an agent's hook after an edit, or None if all is well."""
    start = Path(payload.get("cwd") or ".").absolute()
    files = [(start / path).resolve() for path in _edited(payload.get("tool_input"))]
    if not files or not (project := _guarded(files[0].parent)):
        return None
    inside = [
        file.relative_to(project.folder).as_posix() for file in files if file.is_relative_to(project.folder)
    ]
    listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--")
    ignored = project.repo.fields(*listing, *map(project.to_root, inside))
    touched = [
        path for path in dict.fromkeys(inside) if path[0] != "." and project.to_root(path) not in ignored
    ]
    chat = str(payload.get("session_id") or "")
    reports = (_run(project, f"{name} {chat}", guard, touched) for name, guard in guards(project).items())
    said, event = "\n\n".join(filter(None, reports)), payload.get("hook_event_name") or "PostToolUse"
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": said}} if said else None


def _edited(tool_input: object) -> Iterator[str]:
    """Claude Code and Gemini name the file; Codex sends a patch."""
    values = tool_input if isinstance(tool_input, dict) else {"patch": tool_input}
    if named := [str(values[key]) for key in _PATH_KEYS if isinstance(values.get(key), str)]:
        yield from named
        return
    for value in values.values():
        for text in value if isinstance(value, list) else [value]:
            yield from (path.strip() for path in _PATCHED.findall(str(text)))


def _guarded(start: Path) -> Project | None:
    above = [folder for folder in (start, *start.parents) if folder.is_dir()]
    root = next((index for index, folder in enumerate(above) if (folder / ".git").exists()), -1)
    return next((project for project in map(Project, above[: root + 1]) if guards(project)), None)


def _run(project: Project, streak_name: str, guard: dict[str, Any], touched: list[str]) -> str:
    from autoimprove.extras.loops.related import related_command
    from autoimprove.wizard.init.survey import Survey

    if not (command := related_command(guard["command"], touched, Survey(project.folder))):
        return ""
    for path in touched:
        checkout_extras.drop_bytecode(project.folder / path)
    config = CheckoutConfig(
        timeout_s=guard["timeout_s"],
        sandbox=guard.get("sandbox", "auto"),
        allow=tuple(map(parse_grant, guard.get("allow", ()))),
    )
    try:
        done = OwnFiles(project, config).run(process.bash(command, pipefail=True))
    except NotReady as error:
        return f"The tests related to your edit were not run. {error}"
    failures = _count(project, streak_name, failed=not done.ok)
    if not 0 < failures <= guard["cap"]:
        return ""
    said = render(
        "loops/post-edit.md",
        files=some(touched),
        command=command,
        failure=done.failure,
        output=f"{redact(done.tail(6000))[-3000:]}\n{explain(done, project, config) or ''}".strip(),
        last=failures == guard["cap"],
        cap=guard["cap"],
        notes=guard["notes"],
    )
    return printable(said).strip()


def _count(project: Project, name: str, *, failed: bool) -> int:
    """Failures in a row, for one loop in one chat."""
    file = project.store.folder / "post-edit.json"
    streaks: dict[str, int] = read_json(file, {})
    failures = streaks.pop(name, 0) + 1
    project.store.create()
    write_json(file, dict([*streaks.items(), *([(name, failures)] if failed else [])][-_MOST_CHATS:]))
    return failures if failed else 0
