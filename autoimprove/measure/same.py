"""`same`: under one new seed, a candidate has to print what the baseline prints."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from autoimprove.execute import process
from autoimprove.execute.completed import Completed
from autoimprove.measure.checkout_pair import CheckoutPair, Place, fresh_seed
from autoimprove.measure.job import Context, Job
from autoimprove.measure.sample import Failure
from autoimprove.text import clip

SEEDS_TO_VERIFY = 5
# A script ends a line with this where the code has no behaviour to keep, as when it ran out of time.
NO_ANSWER = "[no answer]"
# A baseline that fails on one seed, or disagrees with itself, is no oracle for it. Another is drawn.
_MOST_SEEDS = 3
_LINES_SHOWN = 14


def require_same(checkouts: CheckoutPair) -> None:
    """Raises Failure."""
    for _ in range(_MOST_SEEDS):
        seed = fresh_seed()
        try:
            if not (expected := _output(checkouts, "baseline", seed)).ok:
                continue
        except Failure as failure:
            raise Failure("error", f"the baseline failed: {failure.reason}", failure.completed) from None
        if not (got := _output(checkouts, "candidate", seed)).ok:
            raise Failure("test_failed", f"`same` {got.failure} with AUTOIMPROVE_SEED={seed}", got)
        if agree(expected, got):
            return
        if agree(expected, _output(checkouts, "baseline", seed)):
            reason = f"`same` prints something else than for the baseline, with AUTOIMPROVE_SEED={seed}"
            raise Failure("test_failed", reason, _difference(expected, got, "baseline", "candidate"))
    raise Failure(
        "error", f"on the baseline, `same` failed or varied with {_MOST_SEEDS} seeds running", expected
    )


@dataclass(frozen=True, kw_only=True)
class TrySame(Job[Failure | None]):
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

    def failed(self, failure: Failure) -> Failure:
        return failure


def _output(checkouts: CheckoutPair, side: Place, seed: int) -> Completed:
    assert checkouts.check.same
    checkouts.prepare(side, seed)
    done = checkouts.execute(side, "same", process.bash(checkouts.check.same, pipefail=True), seed)
    # Each checkout has a path of its own, which a traceback would show.
    return replace(done, stdout=done.stdout.replace(str(checkouts.checkout(side).root), "<checkout>"))


def agree(one: Completed, other: Completed) -> bool:
    whole_text = not (one.truncated or other.truncated or "\ufffd" in one.stdout)
    return other.ok and (one.digest == other.digest or (whole_text and one.stdout == _answered(one, other)))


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
