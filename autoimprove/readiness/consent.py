"""No command from improve.md runs until a person has seen it, and no access widens until they have agreed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from autoimprove.dialog import YES_NO, Question
from autoimprove.execute import executors
from autoimprove.journal.setup import Setup
from autoimprove.readiness.problem import Problem
from autoimprove.spec.grants import Grant, parse_grant
from autoimprove.spec.keys import KEYS, Key
from autoimprove.spec.model import TOOLS, Spec
from autoimprove.spec.writer import texts_of
from autoimprove.system import confirmations
from autoimprove.system.project import Project

# The keys that run nothing and open nothing. Any other needs confirming, and so does a key that is added later.
_HARMLESS = {
    "score", "goal", "guard", "also", "keep_if_equal", "min-gain", "max-loss", "runs", "pairing", "timeout",
    "cpus", "gpus", "cache", "artifacts", "budget", "rounds", "target", "stale", "cost", "stuck",
    "provider", "model", "price", "judge", "review", "parallel", "search",
}  # fmt: skip
# Lists of which each entry opens something, and lists of which each entry closes something.
_OPENING, _CLOSING = ("allow", "agent allow"), ("context", "holdout-files")
_TIGHTEST_FIRST = ("strict", "auto", "off")
_MOST_FILES_SHOWN = 15

CONFIRM = Question("confirm", "Go ahead with this scope and these commands?", "yes", YES_NO)


def terms(spec: Spec) -> dict[str, str]:
    """What a confirmation covers: whatever runs, and whatever decides what it may reach."""
    found = {}
    for key in KEYS:
        if key.name not in _HARMLESS and key.is_set(spec) and _runs_or_opens(key, spec):
            name = "agent allow" if (key.section, key.name) == ("Agent", "allow") else key.name
            found[name] = ("\n" if name in (*_OPENING, *_CLOSING) else ", ").join(texts_of(key, spec))
    return found


def _runs_or_opens(key: Key, spec: Spec) -> bool:
    if key.name in ("coverage", "profile"):
        return key.value(spec) in spec.check.commands
    return key.name != "tools" or "exec" in spec.agent.tools


def covers(confirmed: Mapping[str, str] | None, spec: Spec) -> bool:
    """Whether the terms are those confirmed, or only give less access."""
    now = terms(spec)
    return confirmed is not None and all(
        _within(name, confirmed.get(name, ""), now.get(name, "")) for name in {*confirmed, *now}
    )


def _within(name: str, was: str, now: str) -> bool:
    if name == "sandbox":
        return _TIGHTEST_FIRST.index(now or "auto") <= _TIGHTEST_FIRST.index(was or "auto")
    if name in _OPENING:
        return set(now.splitlines()) <= set(was.splitlines())
    if name in _CLOSING:
        return set(now.splitlines()) >= set(was.splitlines())
    return now == was


def is_confirmed(project: Project, spec: Spec, subject: str = "commands") -> bool:
    return covers(confirmations.recall(project, subject), spec)


def unconfirmed(confirmed: Mapping[str, str] | None, spec: Spec, files: Sequence[str] = ()) -> Problem:
    """Its text is what a person has to see."""
    lines = ["The agent may change:", *(f"  {path}" for path in files[:_MOST_FILES_SHOWN])] if files else []
    if more := files[_MOST_FILES_SHOWN:]:
        lines.append(f"  and {len(more)} more")
    lines.append(
        "These settings changed since you confirmed them:" if confirmed else "These will run unattended:"
    )
    now = terms(spec)
    for name, value in now.items():
        changed = "  (changed)" if confirmed and confirmed.get(name) != value else ""
        lines.append(f"  {name + ':':<11} " + value.replace("\n", "\n" + " " * 14) + changed)
    for name in sorted(set(confirmed or ()) - set(now)):
        lines.append(
            f"  {name + ':':<11} (removed; it was {', '.join((confirmed or {})[name].splitlines())})"
        )
    remedy = "Read that, then confirm it in a terminal, or pass --yes."
    return Problem(
        "Scope", "\n".join(lines), remedy, "confirm", "not confirmed", question=CONFIRM, items=tuple(files)
    )


def with_grants(spec: Spec, grants: Iterable[Grant]) -> Spec:
    allow = tuple(dict.fromkeys([*spec.check.allow, *grants]))
    return replace(spec, check=replace(spec.check, allow=allow))


def granted(project: Project, spec: Spec, setup: Setup) -> Spec:
    """With the grants that readiness found, as far as the user agreed to them. A journal alone grants nothing."""
    agreed = (confirmations.recall(project, "grants") or ()) if spec.check.sandbox == "auto" else ()
    return with_grants(spec, [parse_grant(text) for text in setup.allow or () if text in agreed])


def may_offer_exec(spec: Spec) -> bool:
    return spec.agent.tools == "auto" and spec.check.sandbox != "off" and bool(executors.available())


def offered_tools(project: Project, spec: Spec) -> tuple[str, ...]:
    """`auto` includes `exec` only inside a sandbox, and under a confirmation that said so."""
    check, wanted = spec.check, spec.agent.tools
    if wanted == "off":
        return ()
    may_exec = may_offer_exec(spec) and confirmations.recall(project, "exec")
    chosen = (
        [each for each in TOOLS if each != "exec" or may_exec] if wanted == "auto" else wanted.split(", ")
    )
    possible = {"measure": check.scored, "profile": bool(check.run) and check.profile != "off"}
    return (*(each for each in dict.fromkeys(chosen) if possible.get(each, True)), "history")
