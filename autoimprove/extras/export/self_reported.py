"""Reading the log that an agent kept by following program.md. No engine wrote it, so it may be untidy."""

import math
import re
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any, get_args

from autoimprove.journal.baseline import Baseline
from autoimprove.journal.experiment import Experiment
from autoimprove.journal.records import StopReason
from autoimprove.journal.state import RunState
from autoimprove.journal.verdict import STATUSES
from autoimprove.system.files import read_json
from autoimprove.system.store import Store
from autoimprove.text import one_line, printable


def load_self_reported(store: Store, warn: Callable[[str], None]) -> RunState | None:
    baseline = read_json(store.folder / "baseline.json")
    if not isinstance(baseline, dict):
        return None
    state = RunState.measured(
        Baseline(score=_number(baseline.get("score"))),
        _commit(baseline.get("commit")) or "",
        run_id="self-reported",
        self_reported=True,
        name=_line(baseline.get("name")) or store.project_folder.name,
        branch=_line(baseline.get("branch")),
        user_branch=_line(baseline.get("user_branch")) or None,
        started_at=_line(baseline.get("timestamp")),
        stop_reason=baseline["stop_reason"] if baseline.get("stop_reason") in get_args(StopReason) else None,
    )
    for number, path in _numbered(store.folder / "experiments"):
        stored = read_json(path)
        if isinstance(stored, dict) and stored.get("status") in STATUSES and number not in state.by_id:
            state.add(_experiment(number, stored, state))
        else:
            warn(f"Skipped {path.name}: it is not a JSON object with a known status and a number of its own.")
    rose = (state.best_score or 0) > (state.baseline_score or 0)
    state.goal = (
        baseline["goal"] if baseline.get("goal") in ("lower", "higher") else "higher" if rose else "lower"
    )
    state.updated_at = state.experiments[-1].timestamp if state.experiments else state.started_at
    state.duration_s = _seconds_between(state.started_at, state.updated_at)
    return state


def _numbered(folder: Path) -> list[tuple[int, Path]]:
    matches = ((re.match(r"[0-9]{1,9}", path.name), path) for path in folder.glob("*.json"))
    return sorted((int(match[0]), path) for match, path in matches if match)


def _experiment(number: int, stored: dict[str, Any], state: RunState) -> Experiment:
    score, before = _number(stored.get("score")), _number(stored.get("baseline_score"))
    before = state.best_score if before is None else before
    files = stored.get("files_changed")
    return Experiment(
        number,
        _line(stored.get("title")) or f"Experiment {number}",
        stored["status"],
        reason=_line(stored.get("reason"), 1000),
        commit=_commit(stored.get("commit")),
        score=score,
        baseline_score=before,
        delta_pct=_number(100 * (score - before) / abs(before)) if before and score is not None else None,
        runs=int(_number(stored.get("runs")) or 0),
        reasoning=printable(str(stored.get("reasoning") or ""))[:4000],
        files_changed=tuple(_line(each, 300) for each in files) if isinstance(files, list) else (),
        timestamp=_line(stored.get("timestamp")),
        parent=state.best_commit or None,
    )


def _line(value: object, limit: int = 120) -> str:
    return one_line(value, limit) if isinstance(value, str) else ""


def _number(value: Any) -> float | None:
    try:
        return float(value) if math.isfinite(float(value)) else None
    except (TypeError, ValueError, OverflowError):
        return None


def _commit(value: object) -> str | None:
    return value if isinstance(value, str) and re.fullmatch(r"[0-9a-f]{4,64}", value) else None


def _seconds_between(start: str, end: str) -> float:
    try:
        return max(0.0, (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds())
    except (TypeError, ValueError):
        return 0.0
