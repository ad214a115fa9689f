"""Letting the user point at the number that counts, so that nobody has to write a regex.

A number is the default only where the output leaves no doubt. A wrong score looks like a right one all night.
"""

import glob
import re
from collections.abc import Collection

from autoimprove.dialog import Dialog, Question
from autoimprove.execute.completed import Completed
from autoimprove.measure.reports import BENCH, read_benchmarks
from autoimprove.spec.goal import Goal
from autoimprove.spec.reading import ScoreError
from autoimprove.text import count, duration, number, some, strip_escapes
from autoimprove.wizard.init.numbers import Number, find_numbers

WALL_TIME = "wall-time"
SUITE = "benchmarks"
_MOST_SHOWN = 30
_RATE = r"/s(ec)?\b|per.sec|throughput|(?<![a-z])([tqrf]ps|hz)\b"
_GOOD = r"acc(uracy)?|f1|auc|recall|precision|mrr|ndcg|bleu|rouge|reward|score|pass.?rate|exact.?match|r2"
_QUALITY = rf"(?<![a-z])({_GOOD}|loss|bpb|ppl|perplexity|rmse|mae)(?![a-z])"
_BAD = r"(?<![a-z])(loss|bpb|ppl|perplexity|r?mse|mae|err(or)?s?|fail(ed|ures?)|residual)(?![a-z])"
_COST = r"(?<![a-z])(time|latency|cost|size|memory|rss|bytes|[kmg]i?b|allocs)(?![a-z])"
_PER_CALL = r"s/(op|it|iter|step)\b"
_TIME = r"(?<![a-z])([nµμum]?s|sec(ond)?s?|time|latency|elapsed|duration)$"
# Lines about the harness or the build, which no change to the code can move.
_ASIDE = re.compile(r"(?i)warm.?up|overhead|calibrat|timer|resolution|^\s*(finished|compil|built)|\bpassed\b")
_BUILDS = re.compile(
    r"^(\w+=\S* )*(make|just|cmake|ninja|meson|cargo|go|mvn|(\./)?gradlew?|ctest)\b|\b(py)?test\b"
)


def pick_number(
    dialog: Dialog, output: Completed, command: str = "", names: Collection[str] = (), *, speed: bool = False
) -> Number | None:
    """`names` are the project's own, and `speed` is the user's aim."""
    numbers, suite = find_numbers(output.stdout, output.stderr), _suite(output, command)
    clock = Number(output.seconds, "seconds", "how long the command takes", WALL_TIME, goal="lower")
    lines = strip_escapes(f"{output.stdout}\n{output.stderr}").splitlines()
    default = _declared(numbers, "SCORE") or suite or _evident(numbers, names, lines)
    if speed and default and default.line.strip().isdecimal():  # Likelier a checksum than a time.
        default = None
    if not default and not _BUILDS.search(command) and _clock_tells(numbers, output.seconds):
        default = clock
    shown = numbers[-_MOST_SHOWN:]
    if default and default not in (*shown, suite, clock):
        shown = [default, *shown[1:]]
    choices = {str(place): each for place, each in enumerate(shown, 1)}
    choices |= ({"all": suite} if suite else {}) | {WALL_TIME: clock}
    dialog.say("It printed these numbers:" if shown else "It printed no numbers, but it can be timed:")
    above = None
    for name, each in choices.items():
        value = duration(each.value) if each is clock else "" if each is suite else number(each.value)
        dialog.say(f"  {name:>9}  {value:<11} {'  (same line)' if each.line == above else each.line}")
        above = each.line
    answer = next((name for name, each in choices.items() if each == default), "none")
    text = "Which one is the score?" + (" (or `none`)" if len(choices) > 4 and default else "")
    picked = choices.get(dialog.ask(Question("score", text, answer, (*choices, "none"))))
    results = [each for each in numbers if each.tool and each.tool.goal and not each.tool.is_timer]
    if picked is clock and (suite or results):
        dialog.warn("The clock says little here: a benchmark tool may repeat the work until its time is up.")
    elif picked in results and len(results) > 1:
        dialog.warn(f"Only `{picked.label}` counts. A `guard` can keep the others from getting worse.")
    return picked


def pick_goal(dialog: Dialog, picked: Number, *, quality: bool = False) -> Goal:
    """With `quality`, a number that has no label is taken to be better high."""
    if picked.goal:
        return picked.goal
    known = likely_goal(picked)
    default = known or ("higher" if quality and not picked.label else "lower")
    text = f"The score is {number(picked.value)} now. Which is better?"
    if not known:
        dialog.warn(f"The output does not say which way is better, so `{default}` is a guess. Check `goal`.")
    return (
        "higher" if dialog.ask(Question("goal", text, default, ("lower", "higher"))) == "higher" else "lower"
    )


def likely_goal(picked: Number) -> Goal | None:
    """Which way is better, if the tool or the number's label says so."""
    if picked.tool and picked.tool.goal:
        return picked.tool.goal
    label = picked.label.lower()
    # A unit decides before a word does: `passed in 2 s` is a time.
    if re.search(_RATE, label):
        return "lower" if re.search(_BAD, label) else "higher"
    if re.search(rf"{_TIME}|{_PER_CALL}|{_BAD}|{_COST}", label):
        return "lower"
    return "higher" if re.search(rf"(?<![a-z])({_GOOD}|speedup|coverage|passed)(?![a-z])", label) else None


def _suite(output: Completed, command: str) -> Number | None:
    try:
        found = read_benchmarks(output.stdout, output.stderr)
    except ScoreError:
        return None
    if not found:
        return None
    names, first, extractor = list(found), next(iter(found.values())), SUITE
    # hyperfine lists its reference first, and that command never changes.
    if first.tool == "hyperfine" and "--reference" in command and names[1:]:
        names, extractor = names[1:2], f"{SUITE} {glob.escape(names[1])}"
    line = f"the geometric mean of {count(len(names), 'benchmark')}: {some(names, 3)}"
    return Number(first.value, first.unit, line, extractor, goal=None if first.tool == BENCH else "lower")


def _declared(numbers: list[Number], word: str) -> Number | None:
    return next((each for each in numbers if each.extractor.startswith(word)), None)


def _labelled(numbers: list[Number], pattern: str) -> list[Number]:
    wanted = (each for each in numbers if re.search(pattern, each.label.lower()))
    return [each for each in wanted if not _ASIDE.search(each.line)]


def _evident(numbers: list[Number], names: Collection[str], lines: list[str]) -> Number | None:
    """The number that the output marks as its result, or the only one of its kind."""
    named = re.compile(rf"(?i)(?<![\w-])({'|'.join(map(re.escape, names)) or '(?!)'})(?![\w-])")

    def own(candidates: list[Number]) -> list[Number]:
        """A benchmark that lists rivals has the project's name on its own line."""
        return [each for each in candidates if named.search(each.line)] or candidates

    def is_a_row(found: Number) -> bool:
        """Of a table's rows, `numbers` has only the last, and only if a pattern can tell it from the rest."""
        with_unit = re.compile(rf"\d ?{re.escape(found.label.rpartition(' ')[2])}(?!\w)")
        rows = [line for line in lines if with_unit.search(line) and not _ASIDE.search(line)]
        return len([row for row in rows if named.search(row)] or rows) > 1

    def only_line(candidates: list[Number]) -> list[Number]:
        alone = len({each.line for each in candidates}) == 1 and not is_a_row(candidates[0])
        return candidates if alone else []

    results = [each for each in numbers if each.tool and each.tool.goal and not each.tool.is_timer]
    # Of a metric that is printed at each step, the last counts.
    quality = list({each.label: each for each in _labelled(numbers, _QUALITY)}.values())
    held_out = [each for each in quality if re.search(r"val|test", each.label.lower())]
    rates = only_line(own(_labelled(numbers, rf"{_RATE}|{_PER_CALL}")))
    timers = [each for each in numbers if each.tool and each.tool.is_timer]
    times = own(_labelled(numbers, _TIME))
    whole = (only_line(times) if len(times) == 1 else []) or _labelled(times, "total|real")
    likeliest = own(results) or held_out or quality or rates or timers or whole
    return _declared(numbers, "METRIC") or next(iter(likeliest), None)


def _clock_tells(numbers: list[Number], seconds: float) -> bool:
    """Whether the command does a fixed amount of work. One that reports on single calls may run for a set time."""
    if not (measured := _labelled(numbers, rf"{_RATE}|{_PER_CALL}|{_TIME}")):
        return True
    scales = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3}
    durations = (each.value * scales.get(each.label.rpartition(" ")[2], 0) for each in measured)
    return seconds / 20 < sum(durations) <= seconds
