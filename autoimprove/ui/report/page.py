"""The run as one HTML page. Rows travel as JSON, and the page builds only those it shows."""

import base64
import hashlib
import json
from collections import Counter
from collections.abc import Container
from pathlib import Path
from typing import Any

from autoimprove import __version__
from autoimprove.journal.experiment import Experiment
from autoimprove.journal.state import RunState
from autoimprove.journal.verdict import STATUSES
from autoimprove.objectives.case_history import case_rows
from autoimprove.objectives.figures import amount
from autoimprove.system.resources import bundled, render
from autoimprove.text import clip, duration, one_line, printable
from autoimprove.ui import outcome
from autoimprove.ui.advice import applying, next_steps
from autoimprove.ui.details import case_sides, diff_note, facts, sample_rows
from autoimprove.ui.diffs import Diff, read_diffs, untested_places
from autoimprove.ui.limits import limits_text
from autoimprove.ui.lines import change, fate
from autoimprove.ui.nights import night_rows
from autoimprove.ui.report import charts, pictures
from autoimprove.ui.report.saving import MARKER
from autoimprove.ui.review import file_name, file_note, share_text, untested_lines
from autoimprove.ui.view import View
from autoimprove.ui.whole_change import ChangedFile, read_change

# Kept experiments share this many bytes of diff, and so do all the others.
_DIFF_BUDGET = 8 * 2**20
_LONGEST_DIFF = 100_000
_SHORTEST_DIFF = 1_000
_LONGEST_TEXT = 8_000
_WHOLE_DIFF_BYTES = 2 * 2**20
_MOST_FILES = 300
# Experiments that were not kept share this many rows of cases, the latest first.
_CASE_BUDGET = 50_000
_ON_THE_PAGE = ("autoimprove report", "autoimprove show")
_SCRIPTS = ("page", "table", "diff", "cases", "plots", "live")


def report_diffs(folder: Path, state: RunState, known: Container[int] = ()) -> dict[int, Diff]:
    sharing = Counter(each.kept for each in state.experiments)
    wanted = [each for each in state.experiments if each.id not in known]
    sizes = {
        each.id: max(_SHORTEST_DIFF, min(_LONGEST_DIFF, _DIFF_BUDGET // sharing[each.kept]))
        for each in wanted
    }
    return read_diffs(folder, wanted, sizes)


def as_html(
    folder: Path, state: RunState, diffs: dict[int, Diff], *, version: str | None = None, known: int = 0
) -> str:
    """With a `version`, the page asks its server for newer ones, which omit the `known` first rows."""
    parts = (bundled(f"protocols/report/{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS)
    script = "\n".join(('"use strict";', *parts, "start();"))
    view = View.of(state, folder)
    wanted = {each.id for each in state.experiments[known:]} | state.rejudged
    with_cases = _with_cases(state)
    whole = read_change(folder, state, diff_bytes=_WHOLE_DIFF_BYTES)
    files = (whole.files or [])[:_MOST_FILES]
    document = {
        "run": state.run_id,
        "version": version,
        "rows": [
            _row(view, state.by_id[each], diffs.get(each), each in with_cases) for each in sorted(wanted)
        ],
        "files": [
            {
                "text": _hunks(each),
                "untested": untested_places(_hunks(each), untested_lines(state), each.path),
            }
            for each in files
        ],
    }
    data = json.dumps(document, ensure_ascii=False, separators=(",", ":"))
    page = render(
        "report/page.html",
        marker=MARKER,
        style=bundled("protocols/report/page.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # Without a `<`, nothing in the data can end its element.
        data=data.replace("<", "\\u003c"),
        served=version is not None,
        release=__version__,
        subfolder=_subfolder(folder),
        whole=whole,
        files=[_file(each) for each in files],
        one_line=one_line,
        change=change,
        share=share_text,
        **_overview(view),
    )
    # Control characters in the run's name, say, have no place in the file either.
    return printable(page)


def _overview(view: View) -> dict[str, Any]:
    state, summary, objective = view.state, view.summary, view.objective
    metrics = charts.metric_cards(state)
    beside = summary.verified if summary.headline == "holdout" else summary.holdout
    benchmarks = outcome.by_interest(summary.benchmarks)
    return {
        "state": state,
        "summary": summary,
        "scored": objective.scored,
        "noun": objective.noun,
        "addressed": view.addressed,
        "tally": outcome.tally(state),
        "cost": outcome.cost(state),
        "time": outcome.running_time(state),
        "spent": [(step, duration(seconds), share) for step, seconds, share in outcome.seconds_spent(state)],
        "doubts": outcome.open_doubts(view),
        "flagged": outcome.flagged(state),
        "withdrawn": outcome.withdrawn(view),
        "grants": outcome.grants(state),
        "caveats": outcome.caveat_texts(summary, "flagged"),
        "benchmarks": list(
            zip(outcome.benchmark_rows(benchmarks), charts.intervals(benchmarks), strict=True)
        ),
        "moved": outcome.moved_rows(summary),
        "nights": night_rows(state),
        "nights_chart": charts.nights_chart(state),
        "tree": pictures.tree(state),
        "front": pictures.front_plot(view),
        "cases": pictures.case_movers(state),
        "profiles": pictures.profiles(state),
        "stopped": outcome.why_stopped(state),
        "limits": limits_text(state),
        "steps": [step for step in next_steps(view) if not step.command.startswith(_ON_THE_PAGE)],
        "applying": applying(view),
        "applied": outcome.applied(view),
        "intervals": charts.intervals([summary.gain, beside] if objective.scored else [None, None]),
        "chart": charts.progress_chart(state),
        "metrics": metrics[: charts.MOST_METRICS],
        "more_metrics": len(metrics[charts.MOST_METRICS :]),
        "statuses": [(name, objective.status_name(name), state.counts[name]) for name in STATUSES],
    }


def _subfolder(folder: Path) -> str:
    """The project's path within its repository. A page may be shared, so the rest of the path stays out."""
    root = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
    return "" if root == folder else f"{folder.relative_to(root)}/"


def _with_cases(state: RunState) -> set[int]:
    """The ids of the experiments whose cases the page has room for."""
    ids, room = set(), _CASE_BUDGET
    for each in reversed(state.experiments):
        if each.cases and not each.kept:
            room -= len(each.cases.fixed) + len(each.cases.broken) + len(each.failing)
        if each.cases and (each.kept or room >= 0):
            ids.add(each.id)
    return ids


def _file(file: ChangedFile) -> dict[str, Any]:
    return {
        # By its path, so that a live page knows the file again when others come before it.
        "id": f"file-{hashlib.sha256(ascii(file.path).encode()).hexdigest()[:12]}",
        "path": one_line(file.path, 1000),
        "name": file_name(file),
        "note": file_note(file),
        "size": file.size,
        "has_lines": bool(_hunks(file)),
        "truncated": file.diff.truncated,
    }


def _hunks(file: ChangedFile) -> str:
    """A file's diff, less the part of git's heading that the list of files has said."""
    heading, start, rest = file.diff.shown.partition("\n@@ ")
    modes = [f"{line}\n" for line in heading.split("\n") if line.startswith(("old mode", "new mode"))]
    return "".join(modes) + start[1:] + rest


def _row(view: View, experiment: Experiment, diff: Diff | None, with_cases: bool) -> dict[str, Any]:
    state = view.state
    measured = view.objective.scored and experiment.score is not None
    notes = [diff_note(experiment, diff)]
    if experiment.cases and not with_cases:
        notes.append(view.addressed(f"For its cases: autoimprove show {experiment.id}"))
    delta = experiment.delta_pct if measured else None
    return {
        "id": experiment.id,
        "title": one_line(experiment.title, 200),
        "status": experiment.status,
        "label": view.objective.status_name(experiment.status),
        "fate": fate(state, experiment),
        "commit": (experiment.commit or "")[:12],
        "flagged": bool(experiment.flags),
        "score": amount(state, experiment.score) if measured else "",
        "change": change(state, experiment),
        "gain": None if delta is None else delta * (1 if state.goal == "higher" else -1),
        "time": duration(experiment.duration_s),
        "facts": facts(state, experiment),
        "reasoning": clip(printable(experiment.reasoning).strip(), _LONGEST_TEXT),
        "output": printable(experiment.output)[-_LONGEST_TEXT:].strip("\n"),
        "samples": sample_rows(state, experiment),
        "diff": diff.shown if diff else "",
        "untested": untested_places(diff.shown, experiment.untested) if diff else [],
        "cases": [
            (each.change, one_line(each.id, 200), *case_sides(each))
            for each in (case_rows(state, experiment) if with_cases else ())
        ],
        "note": " ".join(filter(None, notes)),
    }
