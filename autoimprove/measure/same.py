"""`same`: under one new seed, a candidate has to print what the baseline prints."""

import difflib
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import reduce
from itertools import islice
from operator import and_

from autoimprove.execute import process
from autoimprove.execute.completed import Completed
from autoimprove.measure.checkout_pair import CheckoutPair, fresh_seed
from autoimprove.measure.job import CheckJob, Context
from autoimprove.measure.sample import Failure, failures_of
from autoimprove.measure.testing import Place
from autoimprove.text import clip

SEEDS_TO_VERIFY = 5
# A script ends a line with this where the code has no behaviour to keep, as when it ran out of time.
NO_ANSWER = "[no answer]"
# A baseline that fails on one seed, or disagrees with itself, is no oracle for it. Another is drawn.
_MOST_SEEDS = 3
_LINES_SHOWN = 14
# How often the baseline is run again before a difference counts, and how often once it has been seen to vary.
_REPEATS, _REPEATS_IF_VARIED = 4, 10
_HASH_SEEDS = ("PYTHONHASHSEED", "PERL_HASH_SEED")
# Only Linux has setarch, and a container may forbid it.
_FIXED_ADDRESSES = ("bash", "-c", 'setarch -R true 2>/dev/null && exec setarch -R "$@"; exec "$@"', "same")
_WORD = re.compile(r"[-\w.]+")


def require_same(checkouts: CheckoutPair, seed: int | None = None) -> None:
    """Raises Failure. A `seed` repeats an earlier comparison."""
    seeds = [fresh_seed() for _ in range(_MOST_SEEDS)]
    for each in seeds if seed is None else [seed, *seeds[1:]]:
        if not (expected := _output(checkouts, "baseline", each)).ok:
            continue
        if not (got := _output(checkouts, "candidate", each)).ok:
            raise Failure("test_failed", f"`same` {got.failure} with AUTOIMPROVE_SEED={each}", got, each)
        if agree(expected, got):
            return
        if (differs := _differs(checkouts, each, expected, got)) is None:
            continue
        if differs:
            reason = f"`same` prints something else than for the baseline, with AUTOIMPROVE_SEED={each}"
            raise Failure("test_failed", reason, _difference(expected, got, "baseline", "candidate"), each)
        return
    raise Failure(
        "error", f"on the baseline, `same` failed or varied with {_MOST_SEEDS} seeds running", expected
    )


def _differs(checkouts: CheckoutPair, seed: int, expected: Completed, got: Completed) -> bool | None:
    """Whether the baseline agrees with itself on what the candidate changed. None if it agrees on nothing.

    A harmless edit can move objects in memory, or fill a set in another order. So the baseline runs again with
    other hash seeds and addresses, to show which of its output was never its behaviour.
    """
    outputs = [expected]
    while len(outputs) <= (
        _REPEATS if all(agree(expected, each) for each in outputs) else _REPEATS_IF_VARIED
    ):
        outputs.append(again := _output(checkouts, "baseline", seed, shuffled=True))
        if not again.ok or not (agree(expected, again) or _is_whole(again)):
            return None
        if _is_whole(got) and not agree(expected, again):
            fits = _fits([each.stdout for each in outputs], _answered(expected, got))
            if fits is None:
                return None
            if fits:
                return False
    return True


def _fits(outputs: Sequence[str], got: str) -> bool | None:
    """Whether `got` has all that the outputs have in common. None if that is nothing.

    A line on which they agree has to be in its place. Of the other lines, the words that every output has must be
    there in any order.
    """
    texts = [each.split("\n") for each in outputs]
    rows = enumerate(zip(*texts, strict=False))
    steady = {at: lines[0] for at, lines in rows if len(set(lines)) == 1 and lines[0]}

    def words(lines: list[str]) -> Counter[str]:
        return Counter(
            word for at, line in enumerate(lines) if at not in steady for word in _WORD.findall(line)
        )

    bags, lines = list(map(words, texts)), got.split("\n")
    common = reduce(and_, bags)
    if not steady and not common:
        return None
    only_reordered = all(bag == common for bag in bags)
    as_long = min(map(len, texts)) <= len(lines) <= max(map(len, texts))
    if not as_long or any(lines[at] != line for at, line in steady.items()):
        return False
    return words(lines) == common if only_reordered else words(lines) >= common


@dataclass(frozen=True, kw_only=True)
class TrySame(CheckJob[None]):
    """Whether the baseline agrees with itself in two checkouts."""

    def perform(self, checkouts: CheckoutPair, context: Context) -> None:
        for seed in (fresh_seed(), fresh_seed()):
            one, other = _output(checkouts, "baseline", seed), _output(checkouts, "candidate", seed)
            if failed := next((each for each in (one, other) if not each.ok), None):
                raise Failure("error", f"`same` {failed.failure} with AUTOIMPROVE_SEED={seed}", failed)
            if not agree(one, other):
                reason = f"`same` printed two different things with AUTOIMPROVE_SEED={seed}"
                raise Failure("error", reason, _difference(one, other, "first run", "second run"))
            if not one.stdout.strip():
                raise Failure(
                    "error", "`same` printed nothing on stdout, so there is nothing to compare", one
                )


def _output(checkouts: CheckoutPair, side: Place, seed: int, *, shuffled: bool = False) -> Completed:
    """Unless `shuffled`, the order of sets and the addresses of objects follow from the seed."""
    assert checkouts.check.same
    argv = [*(() if shuffled else _FIXED_ADDRESSES), *process.bash(checkouts.check.same, pipefail=True)]
    env = dict.fromkeys(_HASH_SEEDS, str(fresh_seed() if shuffled else seed))
    with failures_of("the baseline") if side == "baseline" else nullcontext():
        checkouts.prepare(side, seed)
        with checkouts.seconds.step("same"):
            done = checkouts.commands(side).execute("same", argv, seed, env=env)
    # Each checkout has a path of its own, which a traceback would show.
    return replace(done, stdout=done.stdout.replace(str(checkouts.checkout(side).root), "<checkout>"))


def agree(one: Completed, other: Completed) -> bool:
    whole_text = _is_whole(one) and not other.truncated
    return other.ok and (one.digest == other.digest or (whole_text and one.stdout == _answered(one, other)))


def _is_whole(done: Completed) -> bool:
    """Whether its text stands for every byte that it printed."""
    return not done.truncated and "\ufffd" not in done.stdout


def _answered(one: Completed, other: Completed) -> str:
    """The other's output, with the lines for which the first has no answer taken as equal."""
    old, new = one.stdout.split("\n"), other.stdout.split("\n")
    return "\n".join(
        [*(a if a.endswith(NO_ANSWER) else b for a, b in zip(old, new, strict=False)), *new[len(old) :]]
    )


def _difference(one: Completed, other: Completed, *names: str) -> Completed:
    """The first lines that differ, in the form of a command's output."""
    old, new = one.stdout.split("\n"), _answered(one, other).split("\n")
    first = _first_difference(old, new)
    start = max(0, first - 1)
    lines = islice(
        difflib.unified_diff(old[start:][:200], new[start:][:200], lineterm="", n=1), 3, 3 + _LINES_SHOWN
    )
    column = _first_difference("".join(old[first:][:1]), "".join(new[first:][:1]))
    shown = [clip(line if column < 90 else f"{line[:30]}…{line[column - 30 :]}", 130) for line in lines]
    heading = f"From line {first + 1}, - {names[0]}, + {names[1]}:"
    return Completed(
        1, "\n".join([heading, *shown]) if shown else "They differ in bytes that cannot be shown.", "", 0.0
    )


def _first_difference(one: Sequence[str], other: Sequence[str]) -> int:
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))
