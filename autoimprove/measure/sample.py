"""What one execution of a command gave: a sample, or a failure."""

import statistics
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass, field

from autoimprove.execute.completed import Completed, Usage
from autoimprove.journal.verdict import Resources, Status
from autoimprove.measure.reports.report import Benchmark
from autoimprove.spec.cases import NO_CASES, Cases
from autoimprove.spec.reading import Reading
from autoimprove.stats.estimators import averages
from autoimprove.system.secrets import redact


@dataclass(frozen=True)
class Sample:
    """All that one execution of `run` or `holdout` told us. `score` is None where the check has none."""

    score: Reading | None
    resources: Resources
    # What our meters saw of this very execution. Where it shared a core, its wall time is stretched.
    usage: Usage
    metrics: dict[str, float] = field(default_factory=dict)
    guards: dict[str, Reading] = field(default_factory=dict)
    # The end of what it printed.
    output: str = ""
    cases: Cases = NO_CASES
    # By the text of each `also`.
    objectives: dict[str, Reading] = field(default_factory=dict)
    # Each benchmark and each metric of quality, by name.
    benchmarks: dict[str, Benchmark] = field(default_factory=dict)
    seed: int = 0
    # Under `CheckoutPair.watch`, and where that can be told: how often it opened each file.
    opened: dict[str, int] | None = None


class Failure(Exception):
    """Ends an evaluation early. It becomes a value at the evaluation's edge."""

    def __init__(
        self, status: Status, reason: str, completed: Completed | None = None, seed: int | None = None
    ) -> None:
        super().__init__(status, reason, completed, seed)
        # With which `build`, `test` or `same` failed.
        self.seed = seed
        self.status = status
        self.reason = reason
        self.completed = completed

    def __str__(self) -> str:
        return self.reason

    @property
    def output(self) -> str:
        return end_of_output(self.completed) if self.completed else ""


class ReferenceFailure(Failure):
    """Of the code that the candidate is held against, so it says nothing of the candidate."""


@contextmanager
def failures_of(reference: str) -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        raise ReferenceFailure("error", f"{reference} failed: {failure.reason}", failure.completed) from None


def end_of_output(done: Completed) -> str:
    # Redacted before it is cut, so that no piece of a key is left at the cut.
    return redact(done.tail(4000))[-2000:]


def median_metrics(samples: Sequence[Sample]) -> dict[str, float]:
    return averages([each.metrics for each in samples], statistics.median)


def median_objectives(samples: Sequence[Sample]) -> dict[str, float]:
    names = samples[0].objectives if samples else ()
    return {name: statistics.median(each.objectives[name].value for each in samples) for name in names}


def mean_cases(samples: Sequence[Sample]) -> dict[str, float]:
    return averages([each.cases.values for each in samples])


def median_resources(samples: Sequence[Sample]) -> Resources | None:
    if not samples:
        return None
    columns = zip(*(astuple(each.resources) for each in samples), strict=True)
    # Of two, the lower: the first sample may have built something.
    return Resources(*(round(statistics.median_low(values), 6) for values in columns))


def score_of(sample: Sample) -> float:
    assert sample.score
    return sample.score.value


def score_scale(samples: Sequence[Sample]) -> float | None:
    """What the cases' mean is multiplied by to give the score: 1, 100 or their number. None if it is none of those."""
    figures = [
        (each.score.value, list(each.cases.values.values()))
        for each in samples
        if each.score and each.cases.values
    ]
    for scale in (1.0, 100.0, float(len(figures[0][1]))) if figures else ():
        # A printed score is rounded.
        if all(
            abs(score - scale * statistics.fmean(values)) <= 0.006 * max(scale, abs(score))
            for score, values in figures
        ):
            return scale if any(score for score, _ in figures) else None
    return None
