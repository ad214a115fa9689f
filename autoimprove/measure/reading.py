"""Reading a sample off a finished command."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean

from autoimprove.execute import process
from autoimprove.execute.completed import Completed
from autoimprove.journal.setup import Setup
from autoimprove.journal.verdict import Resources, Status
from autoimprove.measure.benchmarks import MEAN, Benchmarks, SuiteReader, has_bench_lines, scored_names
from autoimprove.measure.guards import breaches
from autoimprove.measure.sample import Failure, Sample, end_of_output
from autoimprove.spec.cases import NO_CASES, Cases, read_cases
from autoimprove.spec.conversion import is_speed
from autoimprove.spec.extract import DEFAULT, SCORE_ONLY, extract, metric_amounts
from autoimprove.spec.model import LINES_CHANGED, Check, Metric
from autoimprove.spec.reading import NoMatch, Notation, Reading, ScoreError, WrongUnit
from autoimprove.stats.cases import completed
from autoimprove.text import count

# The form of a score that is not printed, but is the mean of the cases.
_CASES_MEAN = "CASE"
_UNITS = {"wall-time": "s", "cpu-time": "s", "peak-memory": "MiB", "instructions": "", LINES_CHANGED: ""}


class SampleReader:
    """Reads every amount in the baseline's unit. Where `setup` does not know that, the first sample fixes it."""

    def __init__(self, check: Check, setup: Setup, *, holdout: bool) -> None:
        self._check, self._setup = check, setup
        self._name = "holdout" if holdout else "run"
        printed = setup.holdout if holdout else setup.score
        self._extractor = MEAN if check.benchmarks else printed.form or check.score
        self._guards = () if holdout else check.guards
        self._score_like = printed.notation
        self._guards_like = {text: each.notation for text, each in setup.guards.items()}
        self._also = () if holdout else check.also
        self._also_like = dict(setup.objective_notations)
        self._holdout = holdout
        self._fewest = printed.fewest
        # Once the baseline is known to report no suite, there is none to look for.
        has_suite = (printed.benchmarks or not printed.times or printed.form == MEAN) and check.run
        self._suite = SuiteReader(check, printed.benchmarks, self._name) if has_suite else None
        self.metric_units = {} if holdout else dict(setup.metric_units)

    def read(self, done: Completed, seed: int, root: Path, counts: Mapping[str, float]) -> Sample:
        """`root` is the checkout's, and `counts` are the lines changed and the instructions. Raises Failure."""
        if not done.ok:
            raise Failure("error", f"{self._name} {done.failure}", done)
        if done.truncated:
            # A score printed before the cut could be hidden by one printed after it.
            raise Failure("error", f"{self._name} printed more than {process.KEPT_BYTES // 2**20} MiB", done)
        metrics = metric_amounts(done.stdout, done.stderr, self.metric_units)
        self.metric_units |= {name: amount.unit for name, amount in metrics.items()}
        usage = done.usage
        assert usage
        own = {"wall-time": usage.wall_s, "cpu-time": usage.cpu_s, "peak-memory": usage.peak_mb, **counts}
        read = partial(_read, done, own)
        benchmarks = self._suite.read(done, metrics, seed, root) if self._suite else {}
        score, cases = (
            self._score_and_cases(read, done, benchmarks) if self._check.scored else (None, NO_CASES)
        )
        return Sample(
            score=score,
            cases=cases,
            objectives={each.text: self._objective(each, read, done) for each in self._also},
            resources=Resources(usage.wall_s, usage.cpu_s, usage.peak_mb),
            metrics={name: amount.value for name, amount in metrics.items()},
            guards=self._guard_readings(read, done),
            output=end_of_output(done),
            benchmarks=benchmarks,
            seed=seed,
            usage=usage,
        )

    def _score_and_cases(
        self, read: "_Read", done: Completed, benchmarks: Benchmarks
    ) -> tuple[Reading, Cases]:
        try:
            reported = NO_CASES if self._check.metered else read_cases(done.stdout, done.stderr)
            reading = self._printed_score(read, reported, benchmarks)
        except (ScoreError, ValueError) as error:
            raise Failure("error", f"{self._name} gave no score: {error}", done) from None
        if reading and self._lost_a_line(reading, done):
            times = f"{count(reading.pinned_matches or reading.matches, 'time')}, and the unchanged code {self._fewest}"
            raise Failure(
                "error", f"{self._name} printed the score {times}, as if a benchmark had crashed", done
            )
        known = self._setup.cases
        if known and reported.repeated and not known.duplicates and not self._holdout:
            reason = (
                f"the case {reported.repeated[0]} was reported more than once, but once by the unchanged code"
            )
            raise Failure("rejected", reason, done)
        if not known or not known.ids or self._holdout:
            return reading or _mean_of(reported.values), reported
        # Leaving out a hard case, or adding an easy one, must not pay.
        cases = reported._replace(values=completed(reported.values, known.ids, known.worst, self._check.goal))
        if reading and known.scale and cases.values.keys() != reported.values.keys():
            worse = min if self._check.goal == "higher" else max
            reading = replace(reading, value=worse(reading.value, known.scale * fmean(cases.values.values())))
        return reading or _mean_of(cases.values), cases

    def _printed_score(self, read: "_Read", reported: Cases, benchmarks: Benchmarks) -> Reading | None:
        """None where the cases' mean is the score."""
        if self._extractor == _CASES_MEAN:
            if not reported.values:
                raise NoMatch("It printed no CASE line.")
            return None
        if self._extractor == MEAN:
            reading = self._suite_mean(benchmarks)
        elif self._extractor not in (None, DEFAULT):
            reading = read(self._extractor, self._score_like)
        elif not (default := self._default_score(read, reported, benchmarks)):
            return None
        else:
            reading = default
        self._score_like = self._score_like or reading.notation
        return reading

    def _default_score(self, read: "_Read", reported: Cases, benchmarks: Benchmarks) -> Reading | None:
        """A `SCORE` line comes first. Then come cases, `BENCH` lines, the other default forms, and a tool's report."""
        try:
            if reported.values or has_bench_lines(benchmarks):
                return replace(read(SCORE_ONLY, self._score_like), pinned=SCORE_ONLY)
            return read(None, self._score_like)
        except NoMatch:
            if reported.values:
                return None
            if scored_names(self._check, benchmarks):
                return self._suite_mean(benchmarks)
            raise

    def _suite_mean(self, benchmarks: Benchmarks) -> Reading:
        assert self._suite
        return self._suite.mean(benchmarks, self._score_like)

    def _lost_a_line(self, reading: Reading, done: Completed) -> bool:
        """The last match is read, so when its benchmark crashes, an earlier one's line stands in.

        A training run may print fewer lines of one kind, and a progress bar is redrawn less often by faster code.
        """
        if (reading.pinned_matches or reading.matches) >= self._fewest or not self._score_like:
            return False
        progress_bar = re.search(r"\r(?!\n)", done.stdout + done.stderr)
        return reading.notation.label != self._score_like.label or (
            is_speed(reading.unit) and not progress_bar
        )

    def _objective(self, objective: Metric, read: "_Read", done: Completed) -> Reading:
        try:
            reading = read(objective.extractor, self._also_like.get(objective.text))
        except ScoreError as error:
            raise Failure("error", f"`also: {objective.text}` cannot be read: {error}", done) from None
        self._also_like.setdefault(objective.text, reading.notation)
        return reading

    def _guard_readings(self, read: "_Read", done: Completed) -> dict[str, Reading]:
        readings, errors = {}, {}
        for guard in self._guards:
            try:
                readings[guard.text] = read(guard.extractor, self._guards_like.get(guard.text))
            except NoMatch:
                continue
            except ScoreError as error:
                errors[guard.text] = error
            else:
                self._guards_like.setdefault(guard.text, readings[guard.text].notation)
        if errors:
            reasons = [f"guard `{text}` is unreadable: {error}".rstrip(".") for text, error in errors.items()]
            others = [each for each in self._guards if each.text not in errors]
            reasons += breaches(others, self._setup, [readings])
            wrong_unit = any(isinstance(each, WrongUnit) for each in errors.values())
            status: Status = "error" if wrong_unit else "guard_failed"
            raise Failure(status, "; ".join(reasons), done)
        return readings


_Read = Callable[[str | None, Notation | None], Reading]


def _read(done: Completed, own: Mapping[str, float], extractor: str | None, like: Notation | None) -> Reading:
    if extractor in _UNITS:  # The engine took that amount itself.
        return Reading(own[extractor], 1, notation=Notation(_UNITS[extractor]))
    return extract(extractor, done.stdout, done.stderr, like)


def _mean_of(values: Mapping[str, float]) -> Reading:
    return Reading(fmean(values.values()), 1, pinned=_CASES_MEAN, notation=Notation(""))
