"""Our own terms and notations, in words that need no manual."""

import re

from autoimprove.ui.report.markdown import as_code

_WORDS = {
    "there is no holdout": "no held-out benchmark confirms it",
    "holdout": "held-out benchmark",
    "Holdout": "Held-out benchmark",
    "the scope": "the changed code",
    "in scope": "among those changed",
    "kept experiment": "change",
    "the kept gains": "the changes' gains",
    "what was kept": "the changes",
    "Nothing kept": "No change",
    "candidate": "change",
    "the best": "the best version so far",
    "baseline": "original code",
    "each verdict": "each comparison",
    "one run decided": "a single run decided",
    "same": "output comparison",
}
# Not within a path, a name or a quoted command. `same` is ours only before its share of the time.
_TERM = re.compile(
    r"(?<![\w/.`-])("
    + "|".join(each for each in _WORDS if each != "same")
    + r"|same(?= \d+%))(?![\w/`-]|\.\w)"
)
_METERS = {
    "wall-time": "the time that the last command takes",
    "cpu-time": "the CPU time that the last command uses",
    "peak-memory": "the last command's peak memory",
    "instructions": "the number of instructions that the last command executes",
    "lines-changed": "the number of lines changed",
}


def plain(sentence: str) -> str:
    """For a sentence of ours, and never for one that an agent wrote."""
    return _TERM.sub(lambda found: _WORDS[found[1]], re.sub(r"#\d+, ", "", sentence))


def what_is_measured(score: str | None) -> str:
    """As Markdown."""
    if not score:
        return "the number that it prints"
    if score in _METERS:
        return _METERS[score]
    if suite := re.fullmatch(r"benchmarks(?:\s+(.+))?", score):
        return "the geometric mean of its benchmarks" + (
            f" that match {as_code(suite[1])}" if suite[1] else ""
        )
    if named := re.fullmatch(r"METRIC\s+([^\s=()]+)(=\{value\})?", score):
        return f"the {as_code(named[1])} that it prints"
    if "{value}" in score:
        return f"the number that it prints as {as_code(score.replace('{value}', '…'))}"
    return f"the number that {as_code(score)} picks from its output"


def condition(guard: str) -> str:
    """A guard, as Markdown."""
    text = re.sub(r"[:=]?\s*\{value\}", "", guard.removeprefix("METRIC "))
    return as_code(re.sub(r"\bbaseline\b", "original", text))
