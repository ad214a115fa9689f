"""The whole change in words, for `show` and for the report."""

from collections.abc import Sequence
from typing import Any

import click

from autoimprove.journal.state import RunState
from autoimprove.objectives.figures import Figure
from autoimprove.text import one_line
from autoimprove.ui import outcome
from autoimprove.ui.advice import applying
from autoimprove.ui.details import print_diff
from autoimprove.ui.diffs import untested_places
from autoimprove.ui.lines import change
from autoimprove.ui.output import echo
from autoimprove.ui.summary import finding_row, result_rows
from autoimprove.ui.view import View
from autoimprove.ui.whole_change import ChangedFile, WholeChange


def file_name(file: ChangedFile) -> str:
    names = dict.fromkeys((file.old_path, file.path))
    return " → ".join(one_line(name, 300) for name in names)


def file_note(file: ChangedFile) -> str:
    return ", ".join([file.kind] * (file.kind != "modified") + ["binary"] * (file.size is None))


def untested_lines(state: RunState) -> dict[str, list[int]]:
    """Of the whole change."""
    return state.kept[-1].all_untested if state.kept else {}


def share_text(share: float | None) -> str:
    if share is None:
        return ""
    return "<1%" if 0 < share < 0.005 else f"{round(share * 100)}%"


def print_change(view: View, whole: WholeChange) -> None:
    state = view.state
    if not state.kept:
        echo("Nothing was kept, so there is no change. `autoimprove log` lists what was tried.")
        return
    findings = [*result_rows(view), outcome.applied(view)]
    if step := applying(view):
        findings.append(Figure("To apply", step.command))
    echo("\n".join(finding_row(each) for each in findings if each))
    parts = [
        (f"#{each.id}", change(state, each), share_text(share), str(size or ""), one_line(each.title, 200))
        for each, share, size in whole.parts
    ]
    _print_table("Kept changes", [("", "change", "share", "lines", ""), *parts])
    if whole.files is None:
        echo("\nThis repository no longer holds the commits, so there is no diff.")
        return
    files = [(str(each.size or ""), file_note(each), file_name(each)) for each in whole.files]
    _print_table(f"From the baseline to the best: {whole.extent}", files)
    echo()
    for file in whole.files:
        print_diff(file.diff, untested_places(file.diff.shown, untested_lines(state)))
        if file.diff.truncated:
            echo(f"The diff of {file_name(file)} is cut short. For all of it: {whole.git_command}")


def change_as_json(view: View, whole: WholeChange) -> dict[str, Any]:
    files, step = whole.files or (), applying(view)
    unknown = {"added": None, "removed": None}
    return {
        "base_commit": whole.base_commit,
        "best_commit": whole.commit,
        "changes": [
            {
                "id": each.id,
                "title": each.title,
                "share_pct": None if share is None else share * 100,
                **(size._asdict() if size else unknown),
                "applied": each.id in view.arrival.present,
            }
            for each, share, size in whole.parts
        ],
        "files": [
            {
                "path": each.path,
                "old_path": each.old_path,
                "kind": each.kind,
                "untested": untested_lines(view.state).get(each.path, []),
                **(each.size._asdict() if each.size else unknown),
            }
            for each in files
        ],
        "apply_command": step and step.command,
        "diff": None if whole.files is None else "".join(_ended(each.diff.text) for each in files),
        "diff_truncated": any(each.diff.truncated for each in files),
    }


def _ended(text: str) -> str:
    return text.removesuffix("\n") + "\n"


def _print_table(title: str, rows: Sequence[tuple[str, ...]]) -> None:
    """Every column but the last is aligned to the right. One that has only a heading is left out."""
    echo(f"\n{click.style(title, bold=True)}")
    headed = bool(rows) and not rows[0][-1]
    columns = [column for column in zip(*rows, strict=True) if any(column[headed:])]
    widths = [*(max(map(len, column)) for column in columns[:-1]), 0]
    for cells in zip(*columns, strict=True):
        echo("  " + "  ".join(map(str.rjust, cells, widths)).rstrip())
