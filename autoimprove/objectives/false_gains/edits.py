"""Edits that can move a score without improving anything: a new seed, or a new way to compute the score."""

import re
from collections.abc import Iterator, Sequence

from autoimprove.journal.setup import Setup
from autoimprove.objectives.false_gains.seeds import COMMENT, changes_only_a_seed
from autoimprove.spec.model import Check
from autoimprove.system.git import Entry
from autoimprove.system.project import Project

PRINTS = re.compile(r"print|echo|console\.|write|log|puts|cout|fmt\.|json\.dump", re.I)


_STRING = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`""")
_INTERPOLATED = re.compile(r"\{([^{}]*)\}|\$(\w+)")
_NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w*")
_CALL = re.compile(r"[A-Za-z_][\w.]*\(([^()]*)\)")
_ASSIGNMENT = re.compile(
    r"\s*(?:(?:const|let|var|mut|double|float|auto)\s+)*(\w+)\s*(?::\s*\w+\s*)?([-+*/:]?)=(?!=)(.*)"
)
# Calls that only sum up, format or read a clock. Any other is the work that is scored.
_ARITHMETIC = re.compile(
    r"(?:\w+\.)*(?:sum|len|f?mean|median|average|abs|max|min|round|float|int|str|sqrt|log|exp|item|format|toFixed|"
    r"time|perf_counter\w*|process_time\w*|monotonic\w*|now|print\w*|write\w*|dumps?|info)\(",
    re.I,
)
_PART_OF_A_SCORE = re.compile(r"loss|score|err|acc|correct|elapsed|total|mean|metric|mse|mae", re.I)
_WORK = "§"


def broken_rule(project: Project, check: Check, setup: Setup, best: str, candidate: str) -> str | None:
    """What the diff alone shows, before anything is run."""
    repo = project.repo
    if changes_only_a_seed(repo.diff(best, candidate, "-U0", "--text")):
        return "it changes only a seed, so any gain is that seed's luck"
    changes = repo.changes(best, candidate) if setup.scorers else []
    if not changes or any(project.from_root(each.path) not in setup.scorers for each in changes):
        return None

    def text(entry: Entry | None) -> str:
        return repo.read_blob(entry.oid).decode(errors="replace") if entry else ""

    old, new = "\n".join(text(each.old) for each in changes), "\n".join(text(each.new) for each in changes)
    if changes_only_the_scoring(old, new, score_labels(check)):
        return "it changes only the lines that compute the score, and not what is scored"
    return None


def score_labels(check: Check) -> list[str]:
    """What a line that prints the score has in it."""
    words = re.findall(r"[A-Za-z_]\w+", re.sub(r"\\.|\{value\}|\(\?P<\w+>|^METRIC", " ", check.score or ""))
    if words and not check.benchmarks:
        return [max(words, key=len)]
    return ["SCORE:", "METRIC ", "CASE ", "BENCH "]


def changes_only_the_scoring(old: str, new: str, labels: Sequence[str]) -> bool:
    """Whether two versions of a script differ only where they print the score or work it out.

    A call that does real work, as `train(rate=0.1)` does, is no part of that, wherever it stands.
    """
    before, after = list(_statements(old)), list(_statements(new))
    # A term that the edit drops from the score is still one of its parts.
    parts = _parts_of_the_score(before, labels) | _parts_of_the_score(after, labels)
    (old_scoring, old_rest), (new_scoring, new_rest) = (
        _split(each, labels, parts) for each in (before, after)
    )
    return old_rest == new_rest and old_scoring != new_scoring


def _prints_the_score(statement: str, labels: Sequence[str]) -> bool:
    return any(label in statement for label in labels) and bool(PRINTS.search(statement))


def _parts_of_the_score(statements: list[str], labels: Sequence[str]) -> set[str]:
    """The variables that are printed, and those behind them that are named like a score."""
    parts: set[str] = set()
    for statement in reversed(statements):
        if _prints_the_score(statement, labels):
            parts |= _names(statement)
        elif (assigned := _ASSIGNMENT.match(statement)) and assigned[1] in parts:
            parts |= set(filter(_PART_OF_A_SCORE.search, _names(assigned[3])))
    return parts


def _split(statements: list[str], labels: Sequence[str], parts: set[str]) -> tuple[list[str], list[str]]:
    """The arithmetic of the score, and everything else."""
    scoring, rest = [], []
    for statement in statements:
        if _prints_the_score(statement, labels) or _computes(statement, parts):
            arithmetic, work = _split_work(statement)
            scoring.append(arithmetic)
            rest += work
        else:
            rest.append(statement)
    return scoring, rest


def _computes(statement: str, parts: set[str]) -> bool:
    """A plain constant is a setting, and no calculation."""
    if not (assigned := _ASSIGNMENT.match(statement)) or assigned[1] not in parts:
        return False
    _, operator, value = assigned.groups()
    return operator not in ("", ":") or bool(_names(value) or _split_work(value)[1])


def _statements(source: str) -> Iterator[str]:
    """Lines without comments, joined while a round bracket is open."""
    pending = ""
    for line in source.splitlines():
        pending += COMMENT.sub("", line).strip() if pending else COMMENT.sub("", line).rstrip()
        bare = _STRING.sub("", pending)
        if pending and (bare.count("(") <= bare.count(")") or len(pending) > 2000):
            yield pending
            pending = ""
    if pending:
        yield pending


def _split_work(statement: str) -> tuple[str, list[str]]:
    """The statement with each call that does real work blanked, and those calls."""
    work: list[str] = []

    def blank(call: re.Match[str]) -> str:
        if _ARITHMETIC.match(call[0]):
            return call[0].replace("(", "⟨").replace(")", "⟩")
        work.append(call[0])
        return _WORK

    while True:
        shorter = _CALL.sub(blank, statement) if _CALL.search(statement) else _ungroup(statement)
        if shorter == statement:
            return statement, work
        statement = shorter


def _ungroup(statement: str) -> str:
    """Take the innermost plain brackets out of the way, so that the call around them can be seen."""
    return re.sub(r"\(([^()]*)\)", r"⟨\1⟩", statement, count=1)


def _names(expression: str) -> set[str]:
    """The variables that it reads, outside the calls that do real work."""

    def interpolated(string: re.Match[str]) -> str:
        return " ".join(inner or variable for inner, variable in _INTERPOLATED.findall(string[0]))

    return set(_NAME.findall(_STRING.sub(lambda each: f" {interpolated(each)} ", _split_work(expression)[0])))
