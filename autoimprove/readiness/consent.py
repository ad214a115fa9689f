"""No command from improve.md runs until a person has seen it."""

from collections.abc import Sequence
from dataclasses import replace

from autoimprove.dialog import Dialog
from autoimprove.errors import NotReady
from autoimprove.execute import sandbox
from autoimprove.journal.setup import Setup
from autoimprove.spec.grants import parse_grant
from autoimprove.spec.model import TOOLS, Spec
from autoimprove.system import confirmations
from autoimprove.system.project import Project


def terms(spec: Spec) -> dict[str, str]:
    """What a confirmation covers: whatever runs, and whatever decides where it may write or send keys."""
    check, agent = spec.check, spec.agent
    listed = {
        "scope": ", ".join(spec.change.scope),
        "exclude": ", ".join(spec.change.exclude),
        "test-files": ", ".join(check.test_files),
        "setup": check.setup,
        "test": check.test,
        "run": check.run,
        "holdout": check.holdout,
        "build": check.build,
        "same": check.same,
        **{
            key: each
            for key, each in (("coverage", check.coverage), ("profile", check.profile))
            if each in check.commands
        },
        "tools": agent.tools if "exec" in agent.tools else None,
        "link": ", ".join(check.link),
        "sandbox": "off" if check.sandbox == "off" else None,
        "workspace": "in-place" if check.workspace == "in-place" else None,
        "command": agent.command,
        "base-url": agent.base_url,
        "before": agent.before,
        "after": agent.after,
    }
    return {key: value for key, value in listed.items() if value}


def is_confirmed(project: Project, spec: Spec, subject: str = "commands") -> bool:
    return bool(confirmations.recall(project, subject) == terms(spec))


def confirm(
    project: Project, dialog: Dialog, spec: Spec, files: Sequence[str] = (), subject: str = "commands"
) -> None:
    """Ask, unless these very terms were confirmed before. A closed loop passes a subject of its own."""
    if is_confirmed(project, spec, subject):
        return
    earlier = confirmations.recall(project, subject)
    lines = [f"    {path}" for path in files[:15]] + (
        [f"    and {len(files) - 15} more"] if files[15:] else []
    )
    if lines:
        dialog.say("  The agent may change:\n" + "\n".join(lines))
    dialog.say(
        "  These settings changed since you confirmed them:" if earlier else "  These will run unattended:"
    )
    for key, value in terms(spec).items():
        changed = "  (changed)" if earlier and earlier.get(key) != value else ""
        dialog.say(f"    {key + ':':<12}" + value.replace("\n", "\n" + " " * 16) + changed)
    for key in sorted(set(earlier or ()) - set(terms(spec))):
        dialog.say(f"    {key + ':':<12}(removed)")
    if shows_exec := subject == "commands" and spec.agent.tools == "auto" and _sandboxed(spec):
        dialog.say("  To try its edits, the agent may also run commands of its own in the sandbox (`tools`).")
    if not dialog.confirm("confirm", "Go ahead with this scope and these commands?"):
        raise NotReady(
            "Not confirmed, so nothing was run.", "Change what you do not agree with, then run this again."
        )
    confirmations.remember(project, subject, terms(spec))
    if shows_exec:
        confirmations.remember(project, "exec", True)


def granted(project: Project, spec: Spec, setup: Setup) -> Spec:
    """With the grants that readiness found, as far as the user agreed to them. A journal alone grants nothing."""
    if spec.check.sandbox != "auto":
        return spec
    agreed = confirmations.recall(project, "grants") or ()
    found = [parse_grant(text) for text in setup.allow or () if text in agreed]
    return replace(spec, check=replace(spec.check, allow=tuple(dict.fromkeys([*spec.check.allow, *found]))))


def offered_tools(project: Project, spec: Spec) -> tuple[str, ...]:
    """`auto` includes `exec` only inside a sandbox, and under a confirmation that said so."""
    check, wanted = spec.check, spec.agent.tools
    if wanted == "off":
        return ()
    may_exec = _sandboxed(spec) and confirmations.recall(project, "exec")
    chosen = (
        [each for each in TOOLS if each != "exec" or may_exec] if wanted == "auto" else wanted.split(", ")
    )
    possible = {"measure": check.scored, "profile": bool(check.run) and check.profile != "off"}
    return (*(each for each in dict.fromkeys(chosen) if possible.get(each, True)), "history")


def _sandboxed(spec: Spec) -> bool:
    return spec.check.sandbox != "off" and bool(sandbox.available())
