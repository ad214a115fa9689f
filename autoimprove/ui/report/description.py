"""The result as a pull request description, for a maintainer who has never heard of autoimprove."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from autoimprove.journal.experiment import Experiment
from autoimprove.journal.state import RunState
from autoimprove.merge.wording import reasoning_of, title_of
from autoimprove.objectives.figures import Figure, doubt, ends, gain_text, measured
from autoimprove.stats.evidence import Gain
from autoimprove.system.files import write_atomically
from autoimprove.system.resources import render
from autoimprove.system.store import Store
from autoimprove.text import count, one_line, slug, with_unit
from autoimprove.ui import outcome
from autoimprove.ui.nights import night_rows
from autoimprove.ui.report.markdown import as_code, as_shell_block, as_text
from autoimprove.ui.report.plain_words import condition, plain, what_is_measured
from autoimprove.ui.report.saving import MARKER
from autoimprove.ui.review import file_name, file_note, share_text
from autoimprove.ui.view import View
from autoimprove.ui.whole_change import WholeChange, read_change

if TYPE_CHECKING:  # A report need not load the code that measures.
    from autoimprove.merge.finalize import Improvement

# GitHub refuses a description over 65,536 characters. Each try gives the lists fewer rows and less text.
_LONGEST_BYTES = 65_000
_ROWS_AND_TEXT = ((100, 900), (40, 200), (10, 200), (3, 100))
_HELD_OUT = "Held-out benchmark"


@dataclass(frozen=True)
class _Subject:
    """What a description is about: the whole result, or a part of it."""

    whole: WholeChange
    figures: Sequence[Figure | None]
    # What fresh runs showed on the benchmark, and whether that was of all the kept changes together.
    gain: Gain | None
    of_all: bool = True
    notes: Sequence[str] = ()


def as_markdown(folder: Path, state: RunState) -> str:
    view = View.of(state)
    return _render(view, _of_all(view, read_change(folder, state)))


def describe_pull_request(
    folder: Path, view: View, kept: Sequence[Experiment], base: str, commit: str, *, tested: bool
) -> tuple[str, str]:
    """The title and the description of the changes `kept`, as they lead from `base` to `commit`."""
    state, notes = view.state, []
    whole = read_change(folder, state, kept=kept, base=base, commit=commit)
    if others := len(state.kept) - len(kept):
        notes.append(f"The figures include {count(others, 'change')} that this pull request leaves out.")
    if base != state.base_commit:
        checked = "Behaviour was checked again" if tested else "Nothing was run"
        notes.append(
            f"The figures are from {state.base_commit[:10]}. {checked} on today's base, {base[:10]}."
        )
    return _title(state, whole), _render(view, replace(_of_all(view, whole), notes=notes), titled=False)


def describe_branch(store: Store, view: View, improvement: "Improvement") -> Path:
    """Write the description of one of `finalize`'s branches, and return where it is."""
    state, gain, notes = view.state, improvement.gain, []
    kept = [state.by_id[each] for each in improvement.experiments]
    whole = read_change(store.project_folder, state, kept=kept, commit=improvement.commit)
    holdout = _held_out(view)
    if others := len(state.kept) - len(kept):
        notes.append(
            f"It was developed together with {count(others, 'other change')}, and does not need them."
        )
        holdout = holdout and replace(holdout, label=f"{holdout.label}, with the other changes")
    if improvement.droppable:
        notes.append("Leaving it out of the whole result showed no loss.")
    subject = _Subject(whole, [_on_its_own(view, gain), holdout], gain, not others, notes)
    path = store.folder / "descriptions" / f"{slug(improvement.branch or improvement.title, limit=200)}.md"
    write_atomically(path, _render(view, subject))
    return path


def _of_all(view: View, whole: WholeChange) -> _Subject:
    summary = view.summary
    return _Subject(
        whole, [summary.lead, summary.beside], summary.verified if view.objective.scored else None
    )


def _on_its_own(view: View, gain: Gain | None) -> Figure:
    summary = view.summary
    if gain is None:
        return Figure("Result", "Not measured on its own", view.objective.unmeasured)
    if not gain.holds:
        return Figure("Result", "No gain shown on its own", doubt(view.state, gain))
    is_verified = summary.holds and not summary.doubts and summary.headline == "verified"
    return measured(view.state, "Verified gain" if is_verified else "Gain on the benchmark", gain)


def _held_out(view: View) -> Figure | None:
    if not (gain := view.summary.holdout):
        return None
    if not gain.holds:
        return Figure(_HELD_OUT, "Did not hold", doubt(view.state, gain, of_holdout=True))
    return measured(view.state, _HELD_OUT, gain, of_holdout=True)


def _render(view: View, subject: _Subject, *, titled: bool = True) -> str:
    state, summary = view.state, view.summary
    kept = [part.experiment for part in subject.whole.parts]
    settings = state.setup.settings if state.setup else {}
    values = {
        "marker": MARKER,
        "state": state,
        "summary": summary,
        "subject": subject,
        "title": _title(state, subject.whole) if titled else "",
        "changes": [(title_of(state, each), reasoning_of(state, each)) for each in kept],
        "scored": view.objective.scored,
        "iterates": view.objective.iterates,
        "reviewed": bool(kept) and all(each.reviewed for each in kept),
        "warnings": _warnings(view, kept),
        "comparison": _comparison(view, subject),
        "settings": settings,
        "commands": "\n".join(filter(None, (settings.get(key) for key in ("setup", "build", "run")))),
        "machine": _machine(state),
        "grants": outcome.grants(state),
        "withdrawn": outcome.withdrawn(view),
        "nights": night_rows(state) if view.objective.scored else [],
        "cost": outcome.cost(state).figure,
        "time": outcome.running_time(state).figure,
        "time_split": plain(outcome.time_split(state)),
        "text": as_text,
        "code": as_code,
        "shell": as_shell_block,
        "plain": plain,
        "condition": condition,
        "measure": what_is_measured(settings.get("score")),
        "count": count,
        "share": share_text,
        "file_name": file_name,
        "file_note": file_note,
    }
    for most, longest in _ROWS_AND_TEXT:
        text = render("report/description.md", most=most, longest=longest, **values)
        if len(text.encode(errors="replace")) <= _LONGEST_BYTES:
            break
    return re.sub(r"\n{3,}", "\n\n", text)


def _title(state: RunState, whole: WholeChange) -> str:
    if not whole.parts:
        return f"{one_line(state.name)}: no change"
    title = one_line(title_of(state, max(whole.parts, key=lambda part: part.share or 0).experiment), 100)
    more = len(whole.parts) - 1
    return f"{title.removesuffix('.')}, and {count(more, 'more change')}" if more else title


def _warnings(view: View, kept: list[Experiment]) -> list[str]:
    """A doubt's remedy is left out, since it is for whoever runs autoimprove."""
    ours = [each.reason for each in outcome.open_doubts(view)]
    ours += outcome.caveat_texts(view.summary, "flagged", "holdout_gap")
    flagged = [
        f"Please read “{one_line(title_of(view.state, each), 80)}” closely: {one_line('; '.join(each.flags), 300)}"
        for each in kept
        if each.flags
    ]
    return [*map(plain, ours), *flagged]


def _comparison(view: View, subject: _Subject) -> list[tuple[str, ...]]:
    """What was measured, its value before and after, and the change."""
    state, summary = view.state, view.summary
    gains = [("Overall" if summary.benchmarks else "Benchmark", subject.gain, state.unit)]
    if subject.of_all and view.objective.scored and state.setup:
        gains.append((_HELD_OUT, summary.holdout, state.setup.holdout.unit))
    rows = [
        (name, *(with_unit(score, unit) for score in ends(gain)), gain_text(gain, state))
        for name, gain, unit in gains
        if gain and gain.before is not None
    ]
    others = [*outcome.benchmark_rows(summary.benchmarks), *outcome.moved_rows(summary)]
    if subject.of_all and rows:
        rows += [(each.label, *each.figure.partition(" → ")[::2], each.detail) for each in others]
    return rows


def _machine(state: RunState) -> str:
    found = state.baseline.machine
    cores, memory = found.get("cores"), found.get("memory_gib")
    parts = (
        found.get("cpu_model") or found.get("cpu"),
        cores and f"{cores} cores",
        memory and f"{memory} GiB",
        found.get("system"),
    )
    return ", ".join(str(each) for each in parts if each)
