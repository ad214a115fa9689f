"""The result as a pull request description, for a maintainer who has never heard of autoimprove."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from autoimprove.journal.caveats import caveats
from autoimprove.journal.state import RunState
from autoimprove.stats.evidence import Gain
from autoimprove.system.files import write_atomically
from autoimprove.system.resources import render
from autoimprove.system.store import Store
from autoimprove.text import count, one_line, slug, with_unit
from autoimprove.ui import outcome
from autoimprove.ui.outcome import Figure
from autoimprove.ui.report.markdown import as_code, as_shell_block, as_text
from autoimprove.ui.report.saving import MARKER
from autoimprove.ui.review import file_name, file_note, share_text
from autoimprove.ui.whole_change import WholeChange, read_change

if TYPE_CHECKING:
    from autoimprove.merge.finalize import Improvement

# GitHub refuses a description over 65,536 characters. Each try gives the lists fewer rows and less text.
_LONGEST = 65_000
_ROWS_AND_TEXT = ((40, 900), (40, 200), (10, 200), (3, 100))


@dataclass(frozen=True)
class _Subject:
    """What a description is about: the whole result, or one branch of it."""

    whole: WholeChange
    headline: Figure
    # Each benchmark that fresh runs were taken of, by its name for the reader.
    gains: dict[str, Gain | None]
    holdout: Figure | None
    notes: Sequence[str] = ()


def as_markdown(folder: Path, state: RunState) -> str:
    trusted = outcome.scored(state) and not (state.one_shot or state.self_reported)
    gains = {
        "Benchmark": state.verified if trusted else None,
        "Held-out benchmark": state.holdout if outcome.scored(state) else None,
    }
    return _render(
        state, _Subject(read_change(folder, state), outcome.headline(state), gains, _held_out(state))
    )


def describe_branch(store: Store, state: RunState, improvement: "Improvement") -> Path:
    """Write the description of one of `finalize`'s branches, and return where it is."""
    kept = [state.by_id[each] for each in improvement.experiments]
    whole = read_change(store.project_folder, state, kept=kept, commit=improvement.commit)
    holdout, notes = _held_out(state), []
    if others := len(state.kept) - len(kept):
        notes.append(
            f"It was developed together with {count(others, 'other change')}, and does not need them."
        )
        holdout = holdout and replace(holdout, label=f"{holdout.label}, with the other changes")
    if improvement.droppable:
        notes.append("Leaving it out of the whole result showed no loss.")
    gain = improvement.gain
    subject = _Subject(whole, _on_its_own(state, gain), {"Benchmark": gain}, holdout, notes)
    path = store.folder / "descriptions" / f"{slug(improvement.branch or improvement.title, limit=200)}.md"
    write_atomically(path, _render(state, subject))
    return path


def _on_its_own(state: RunState, gain: Gain | None) -> Figure:
    if gain is None:
        return Figure("Result", "Not measured on its own", "" if outcome.scored(state) else "model-judged")
    if not gain.holds:
        return Figure("Result", "No gain shown on its own", outcome.doubt(state, gain))
    return outcome.measured(state, "Verified gain", gain)


def _held_out(state: RunState) -> Figure | None:
    holdout = outcome.holdout(state)
    return holdout and replace(holdout, label="On a benchmark that the agent never saw")


def _render(state: RunState, subject: _Subject) -> str:
    kept = [part.experiment for part in subject.whole.parts]
    settings = state.setup.settings if state.setup else {}
    commands = [settings.get(key) for key in ("setup", "build", "run")]
    values = {
        "marker": MARKER,
        "state": state,
        "subject": subject,
        "title": _title(state, subject.whole),
        "alarm": outcome.alarm(state),
        "machine": _machine(state),
        "reviewed": bool(kept) and all(each.reviewed for each in kept),
        "caveats": [each.text for each in caveats(state) if each.kind != "flagged"]
        + [
            f"Please read “{each.figure}” closely: {each.detail}"
            for each in outcome.flagged(replace(state, kept=kept))
        ],
        "comparison": _comparison(state, subject),
        "settings": settings,
        "commands": "\n".join(filter(None, commands)),
        "scored": outcome.scored(state),
        "method": outcome.method(state),
        "tally": outcome.tally(state),
        "cost": outcome.cost(state),
        "time": outcome.running_time(state),
        "stopped": outcome.why_stopped(state),
        "agents": sorted({each.provider for each in kept if each.provider}),
        "text": as_text,
        "code": as_code,
        "shell": as_shell_block,
        "share": share_text,
        "file_name": file_name,
        "file_note": file_note,
    }
    for most, longest in _ROWS_AND_TEXT:
        if len(text := render("report/description.md", most=most, longest=longest, **values)) <= _LONGEST:
            break
    return text


def _title(state: RunState, whole: WholeChange) -> str:
    if not whole.parts:
        return f"{state.name}: no change"
    title = one_line(max(whole.parts, key=lambda part: part.share or 0).experiment.title, 100)
    more = len(whole.parts) - 1
    return f"{title.removesuffix('.')}, and {count(more, 'more change')}" if more else title


def _comparison(state: RunState, subject: _Subject) -> list[tuple[str, ...]]:
    """What was measured, its value before and after, and the change."""
    units = {
        name: state.setup.holdout.unit if gain is state.holdout and state.setup else state.unit
        for name, gain in subject.gains.items()
    }
    rows = [
        (
            name,
            *(with_unit(score, units[name]) for score in outcome.ends(gain)),
            outcome.gain_text(gain, state),
        )
        for name, gain in subject.gains.items()
        if gain and gain.before is not None
    ]
    # Those figures are for all the changes together.
    others = outcome.moved_rows(state) if len(subject.whole.parts) == len(state.kept) and rows else []
    return rows + [(each.label, *each.figure.partition(" → ")[::2], each.detail) for each in others]


def _machine(state: RunState) -> str:
    found = state.machine
    cores, memory = found.get("cores"), found.get("memory_gib")
    parts = (
        found.get("cpu_model") or found.get("cpu"),
        cores and f"{cores} cores",
        memory and f"{memory} GiB",
        found.get("system"),
    )
    return ", ".join(str(each) for each in parts if each)
