"""Turns a file of the user's into cases: which column is which, and what its cells hold."""

import re
from pathlib import Path

from autoimprove.dialog import Dialog, Question
from autoimprove.errors import UsageError
from autoimprove.text import count, some
from autoimprove.wizard.evals.cases import CONFIRMED, IMPORTED, MODEL_LABELLED, Case, expected_value
from autoimprove.wizard.evals.features import feature_rows
from autoimprove.wizard.evals.tables import Table, column_key, read_table

# Column names as `column_key` gives them, likeliest first.
INPUT_NAMES = (
    *("input", "inputs", "query", "queries", "question", "questions", "userinput", "prompt", "request"),
    *("text", "message", "q"),
)
_ID_NAMES = (
    *("relevant", "relevantids", "relevantdocs", "relevantdocids", "expectedids", "expecteddocs"),
    *("docids", "docid", "documents", "docs", "ids"),
)
_ANSWER_NAMES = (
    *("expectedoutput", "expectedanswer", "groundtruth", "gold", "ideal", "reference", "answer", "answers"),
    *("label", "target", "class", "y", "shouldtrigger", "output", "completion", "response", "a"),
)
KNOWN_NAMES = frozenset((*INPUT_NAMES, "expected", *_ID_NAMES, *_ANSWER_NAMES))


def import_cases(dialog: Dialog, kind: str, path: Path, name: str) -> list[Case]:
    table = read_table(path, name, KNOWN_NAMES)
    if not any(column_key(column) in KNOWN_NAMES for column in table.columns):
        table = _confirm_header(dialog, table)
    if not table.rows:
        raise UsageError(f"{name} has column names but no cases.", "Put one case on each line below them.")
    given, wanted = _choose_columns(dialog, kind, table)
    if given is None:
        inputs = feature_rows(dialog, table, [column for column in table.columns if column != wanted])
    else:
        inputs = [row.get(given) for _, row in table.rows]
    cases, blank = [], []
    for (line, row), value in zip(table.rows, inputs, strict=True):
        if value is None or value == "":
            blank.append(str(line))
            continue
        source = row["source"] if row.get("source") in (CONFIRMED, MODEL_LABELLED) else IMPORTED
        cases.append(Case(value, expected_value(kind, row.get(wanted or "")), source))
    if not cases:
        raise UsageError(f"{name} has nothing under {given}.", "Put the inputs in that column.")
    if blank:
        dialog.warn(f"{name}: left out {count(len(blank), 'row')} with no {given} (line {some(blank)}).")
    answers = f"answers from {wanted}" if wanted else "no answers"
    dialog.say(f"Read {count(len(cases), 'case')}: inputs from {given or 'the other columns'}, {answers}.")
    return cases


def _confirm_header(dialog: Dialog, table: Table) -> Table:
    if table.delimiter is None:
        return table
    like_names = all(re.fullmatch(r"[^\W\d][\w ()%/-]{0,30}", column) for column in table.columns)
    like_names = like_names and not any(row.get(c) == c for _, row in table.rows for c in table.columns)
    question = f"Is this row the names of the columns: {some(table.columns)}?"
    if dialog.confirm("eval-header", question, like_names):
        return table
    names = {column: f"column{at}" for at, column in enumerate(table.columns, 1)}
    rows = [(1, {column: column for column in table.columns}), *table.rows]
    renamed = [(line, {names[column]: cell for column, cell in row.items()}) for line, row in rows]
    return Table(table.name, list(names.values()), renamed, table.delimiter)


def _choose_columns(dialog: Dialog, kind: str, table: Table) -> tuple[str | None, str | None]:
    """The input's column (None: all but the answer's) and the answer's (None: there are no answers)."""
    by_key = {column_key(column): column for column in table.columns}
    answer_names = ("expected", *(_ID_NAMES if kind == "rag" else ()), *_ANSWER_NAMES)
    given = next((by_key[key] for key in INPUT_NAMES if key in by_key), None)
    wanted = next((by_key[key] for key in answer_names if key in by_key), None)
    whole_row = kind == "automl" and len(table.columns) > 1 and given != "input"
    if given is None and not whole_row:
        left = [column for column in table.columns if column != wanted] or table.columns
        # The longest text is seldom the id.
        longest = max(left, key=lambda column: sum(len(str(row.get(column, ""))) for _, row in table.rows))
        question = Question("eval-input", f"Which of {some(left, 12)} is the input?", longest, tuple(left))
        given = left[0] if len(left) == 1 else dialog.ask(question)
    left = [column for column in table.columns if column != given and column_key(column) != "id"]
    if wanted in (None, given) and left:
        text = f"Which of {some(left, 12)} is the right answer?"
        wanted = dialog.ask(Question("eval-expected", text, left[-1], (*left, "none")))
    return None if whole_row else given, wanted if wanted in left else None
