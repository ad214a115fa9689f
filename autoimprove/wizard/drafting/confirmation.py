"""The one question: is this what you meant, and may it run?"""

import re
from collections.abc import Iterator

from autoimprove.readiness import consent
from autoimprove.spec.keys import KEYS
from autoimprove.spec.model import Spec
from autoimprove.spec.writer import texts_of
from autoimprove.system import confirmations
from autoimprove.text import count, dollars, duration, one_line, some
from autoimprove.wizard import ready_consent
from autoimprove.wizard.drafting.proving import Findings, Proved
from autoimprove.wizard.guide import Guide

_NIGHT_S = 8 * 3600
# These have a line of their own, or say nothing that needs agreeing to.
_SHOWN_ELSEWHERE = ("goal", "budget", "cost", "provider", "model")


def ask(guide: Guide, proved: Proved, spent_usd: float) -> bool:
    lines = [f"  {name:<12}{text}" for name, text in _summary(proved, spent_usd)]
    settings = [
        f"    {name + ':':<15}" + text.replace("\n", "\n" + " " * 19) for name, text in _settings(proved.spec)
    ]
    reading = f"  To read its files first: git show {proved.commit[:12]}"
    guide.dialog.say("\n".join(["", f"The draft is proved: {proved.spec.name}", *lines, *settings, reading]))
    return guide.dialog.confirm("confirm", "Commit this set-up, and let it run unattended?")


def adopt(guide: Guide, proved: Proved) -> None:
    """Commit the draft's files, which are in the checkout by now. The run then has nothing more to ask."""
    # These and no others: an earlier set-up may have left files that the user was not shown.
    confirmations.remember(guide.project, "written", list(proved.files))
    guide.commit_written()
    for subject in ("commands", ready_consent.DRAFT):
        ready_consent.remember(guide.project, proved.spec, subject)
    guide.dialog.step(guide.spec_name, True, f"committed, with {count(len(proved.files) - 1, 'new file')}")


def _summary(proved: Proved, spent_usd: float) -> Iterator[tuple[str, str]]:
    spec, check, found = proved.spec, proved.spec.check, proved.findings
    for topic in ("Measures", "Inputs"):
        if said := re.search(rf"(?s)<!--\s*{topic}:(.*?)-->", proved.text):
            yield topic, f"{one_line(said[1], 400)} (the agent's words)"
    if check.scored:
        names = some(found.benchmarks, 8)
        now = f"{found.score} now, and {check.goal} is better"
        yield "Score", now + (f"; from {names}" if names else "")
        yield "Detects", _detectable(found)
    yield "May change", f"{count(len(found.scope_files), 'file')}: {some(found.scope_files, 8)}"
    yield "Adds", some(sorted(proved.files), 12)
    if not (check.holdout and check.holdout_files):
        yield (
            "Holdout",
            "the agent can read it" if check.holdout else "none, so a gain may fit only these inputs",
        )
    own_commands = (
        ", where the agent may also run commands of its own" if consent.may_offer_exec(spec) else ""
    )
    yield "Access", f"a sandbox{own_commands}. The checks get no key, and no network but in `setup`"
    yield "A night", _night(proved, spent_usd)
    yield "Settings", ""


def _detectable(found: Findings) -> str:
    if found.detectable_pct:
        return f"gains of about {found.detectable_pct:.2g}% or more"
    return "any gain: the score is exact" if found.exact else "not estimated"


def _night(proved: Proved, spent_usd: float) -> str:
    stop = proved.spec.stop
    length = f"up to {duration(stop.budget_s)}" if stop.budget_s else "no time limit"
    if per_hour := proved.findings.per_hour:
        most = round(per_hour * (stop.budget_s or _NIGHT_S) / 3600)
        length += f", about {count(min(most, stop.rounds or most), 'experiment')}"
    cost = (
        f"at most {dollars(stop.cost_usd)}"
        if stop.cost_usd
        else "no cap on cost: the agent's price is not known"
    )
    drafting = f", of which drafting took {dollars(spent_usd)}" if spent_usd else ""
    return f"{length}; {cost}{drafting}"


def _settings(spec: Spec) -> Iterator[tuple[str, str]]:
    """Every key that is set, so that nothing is agreed to unseen."""
    for key in KEYS:
        if key.is_set(spec) and key.name not in _SHOWN_ELSEWHERE:
            yield key.name, (", " if key.is_list else "\n").join(texts_of(key, spec))
