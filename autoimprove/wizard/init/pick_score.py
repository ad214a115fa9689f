"""Letting the user point at the number that counts, so that nobody has to write a regex."""

import re

from autoimprove.dialog import Dialog, Question
from autoimprove.execute.completed import Completed
from autoimprove.spec.goal import Goal
from autoimprove.text import duration, number
from autoimprove.wizard.init.numbers import Number, find_numbers

WALL_TIME = "wall-time"
_MOST_SHOWN = 30
_RATE = r"/s(ec)?\b|per.sec|throughput|(?<![a-z])([tqrf]ps|hz)\b"
_GOOD = r"acc(uracy)?|f1|auc|recall|precision|mrr|ndcg|bleu|rouge|reward|score|pass.?rate|exact.?match|r2"
_QUALITY = rf"(?<![a-z])({_GOOD}|loss|bpb|ppl|perplexity|rmse|mae)(?![a-z])"
_BAD = r"(?<![a-z])(loss|bpb|ppl|perplexity|r?mse|mae|err(or)?s?|fail(ed|ures?)|residual)(?![a-z])"
_COST = r"(?<![a-z])(time|latency|cost|size|memory|rss|bytes|[kmg]i?b|allocs)(?![a-z])"
_PER_CALL = r"s/(op|it|iter|step)\b"
_TIME = r"(?<![a-z])([nµμum]?s|sec(ond)?s?|time|latency|elapsed|duration)$"


def pick_score(dialog: Dialog, output: Completed) -> str | None:
    """An extractor for the number that the user picks from the output, or None if none of them will do."""
    picked = pick_number(dialog, output)
    return picked.extractor if picked else None


def pick_number(
    dialog: Dialog, output: Completed, report: Number | None = None, *, speed: bool = False
) -> Number | None:
    """`report` is the score from the tool's own report, which then is the default. `speed` is the user's aim."""
    numbers = find_numbers(output.stdout, output.stderr)
    clock = Number(output.seconds, "seconds", "how long the command takes", WALL_TIME)
    likeliest = report or likeliest_of(numbers) or clock
    if speed and likeliest.line.strip().isdecimal():  # Likelier a checksum than a time.
        likeliest = clock
    shown = numbers[-_MOST_SHOWN:]
    if likeliest not in (*shown, report, clock):
        shown = [likeliest, *shown[1:]]
    choices = {str(place): each for place, each in enumerate(shown, 1)}
    choices |= ({"all": report} if report else {}) | {WALL_TIME: clock}
    dialog.say("It printed these numbers:" if shown else "It printed no numbers, but it can be timed:")
    above = None
    for name, each in choices.items():
        value = duration(each.value) if each is clock else number(each.value)
        dialog.say(f"  {name:>9}  {value:<11} {'  (same line)' if each.line == above else each.line}")
        above = each.line
    default = next(name for name, each in choices.items() if each == likeliest)
    text = "Which one is the score?" + (" (or `none`)" if len(choices) > 4 else "")
    picked = choices.get(dialog.ask(Question("score", text, default, (*choices, "none"))))
    tool = likeliest.tool
    if tool and tool.goal and not tool.is_timer:
        results = [each for each in numbers if each.tool is tool]
        if picked is clock:
            dialog.warn(f"The clock says little here: {tool.name} may repeat the work until its time is up.")
        elif picked in results and len(results) > 1:
            dialog.warn(f"Only `{picked.label}` counts. A `guard` can keep the others from getting worse.")
    return picked


def pick_goal(dialog: Dialog, picked: Number, *, quality: bool = False) -> Goal:
    """With `quality`, a number that has no label is taken to be better high."""
    if picked.extractor == WALL_TIME:
        return "lower"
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


def likeliest_of(numbers: list[Number]) -> Number | None:
    def labelled(pattern: str) -> list[Number]:
        """In the order printed, but with the last number of each label."""
        return list({each.label: each for each in numbers if re.search(pattern, each.label.lower())}.values())

    declared = [each for each in numbers if each.extractor.startswith("SCORE")]
    declared += [each for each in numbers if each.extractor.startswith("METRIC")]
    results = [each for each in numbers if each.tool and each.tool.goal and not each.tool.is_timer]
    quality = labelled(_QUALITY)
    held_out = [each for each in quality if re.search(r"val|test", each.label.lower())]
    # A benchmark that reports a rate runs for a fixed time, so the clock says nothing about it.
    rates = [each for each in numbers if re.search(rf"{_RATE}|{_PER_CALL}", each.label.lower())]
    timers = [each for each in numbers if each.tool and each.tool.is_timer]
    times = [each for each in numbers if re.search(_TIME, each.label.lower())]
    whole = [each for each in times if len(times) == 1 or re.search(r"total|real", each.label.lower())]
    # A time for each step says less than the whole command's time does.
    series = [each for each in reversed(numbers) if (each.is_series or each.tool) and each not in times]
    return next(iter(declared or results or held_out or quality or rates or timers or whole or series), None)
