"""Taking samples case by case."""

import random
from dataclasses import dataclass, replace
from statistics import fmean

from autoimprove.journal.experiment import CaseChanges, Status
from autoimprove.measure.checkout_pair import CheckoutPair
from autoimprove.measure.job import Context, Job
from autoimprove.measure.sample import Failure, Sample, mean_cases
from autoimprove.objectives.checks import VerdictJob
from autoimprove.objectives.evaluator import Verdict
from autoimprove.objectives.sampling import Sampler
from autoimprove.spec.goal import Goal
from autoimprove.stats.cases import Values, short_of_the_best, split_holdout
from autoimprove.stats.criteria import KeepCriteria
from autoimprove.stats.evidence import Gain, Pair, Side
from autoimprove.stats.keep_by_cases import CaseComparison, CaseRuns, compare_cases, measure_gain_by_cases
from autoimprove.stats.scale import percent_better
from autoimprove.text import count

_MOST_FAILING = 40


class SampledCases:
    def __init__(self, sampler: Sampler) -> None:
        self._sampler = sampler
        self.pairs: list[Pair] = []

    def candidate(self, seed: int) -> Values:
        self.pairs.append(Pair(seed, None, self._sampler("candidate", seed)))
        return self._sampler.samples[-1].cases.values

    def both(self, first: Side, seed: int) -> tuple[Values, Values]:
        self.pairs.append(self._sampler.pair(first, seed))
        if not (before := self._sampler.best_samples[-1].cases.values):
            raise Failure("error", "the code it was compared with reported no case")
        return before, self._sampler.samples[-1].cases.values


@dataclass(frozen=True, kw_only=True)
class CompareCases(VerdictJob):
    criteria: KeepCriteria
    # The best's cases, if every run gives the same.
    known: dict[str, float] | None
    # Those that the candidate quotes, which count for nothing.
    quoted: tuple[str, ...] = ()

    def perform(self, checkouts: CheckoutPair, context: Context) -> Verdict:
        sampler = Sampler(checkouts, context)
        source, runs = SampledCases(sampler), CaseRuns(self.check.goal, self.quoted)
        # In place, the user may have changed anything since the record was made.
        known = None if checkouts.in_place else self.known
        try:
            sampler.test()
            found = compare_cases(
                runs, source, random.SystemRandom(), known=known, most_pairs=self.criteria.max_runs
            )
            sampler.check_noisy_guards()
        except Failure as failure:
            return sampler.verdict(failure)
        score = fmean(pair.candidate for pair in source.pairs)
        best = fmean(
            [pair.best for pair in source.pairs if pair.best is not None] or [self.criteria.best_score]
        )
        changes = CaseChanges(
            *(tuple(name for name, gain in found.gains.items() if gain * sign > 0) for sign in (1, -1))
        )
        status, remark = self._outcome(found, best, score)
        aside = f" It quotes {count(len(self.quoted), 'case')}, which do not count." * bool(self.quoted)
        return replace(
            sampler.verdict(),
            status=status,
            reason=(
                f"It fixes {len(changes.fixed)} and breaks {len(changes.broken)} "
                f"of {len(found.gains)} cases{remark}.{aside}"
            ),
            score=score,
            baseline_score=best,
            samples=tuple(source.pairs),
            near_miss=found.near_miss and status == "discarded",
            evidence=found.evidence,
            cases=changes,
            failing=failing_cases(sampler.samples, self.check.goal, changes.broken),
        )

    def _outcome(self, found: CaseComparison, best: float, score: float) -> tuple[Status, str]:
        gain = self.criteria.gain_scale.gain(best, score)
        if found.evidence == "better" and gain > 0 and self.criteria.worth_keeping(best, score):
            return "kept", ""
        if self.check.keep_if_equal and gain >= 0 and sum(found.gains.values()) >= 0:
            return "kept_equal", ", so it is kept as no worse"
        if found.evidence == "better":
            return (
                "discarded",
                ", which is less than `min-gain`" if gain > 0 else ", but the score is no better",
            )
        return "discarded", ", which could be luck" * (found.evidence == "unclear")


@dataclass(frozen=True, kw_only=True)
class HiddenGains(Job[list[float] | None]):
    """The gains on the half of the holdout that verdicts may use. None if the candidate fails there."""

    clean = True
    holdout: bool = True

    def perform(self, checkouts: CheckoutPair, context: Context) -> list[float]:
        sampler, runs = Sampler(checkouts, context), CaseRuns(self.check.goal)
        sampler.test()
        steady = self.setup.cases and self.setup.cases.steady
        runs.run(SampledCases(sampler), random.SystemRandom(), 1 if steady else 3)
        return [runs.gains[name] for name in split_holdout(runs.gains)[0]]

    def failed(self, failure: Failure) -> None:
        return None


def gain_by_cases(
    sampler: Sampler, goal: Goal, quoted: tuple[str, ...], *, set_aside: bool, allow_equal: bool
) -> Gain:
    """In the score's own unit. With `set_aside`, only on the holdout's cases that no verdict has seen."""
    source, runs, rng = SampledCases(sampler), CaseRuns(goal, quoted), random.SystemRandom()
    runs.run(source, rng, 1)
    only = set(split_holdout(runs.before)[1]) if set_aside else None
    gain = measure_gain_by_cases(runs, source, rng, only=only, allow_equal=allow_equal)
    assert gain.before is not None and gain.after is not None
    if scale := score_scale(sampler.best_samples) or score_scale(sampler.samples):
        return replace(gain, before=gain.before * scale, after=gain.after * scale)
    # The score is not the cases' mean, as an F1 is not. The cases still say how far luck reaches.
    before, after = (
        fmean(pair.best or 0.0 for pair in source.pairs),
        fmean(pair.candidate for pair in source.pairs),
    )
    percent = percent_better(goal, before, after)
    if percent is None or not gain.gain_pct or gain.low_pct is None or gain.high_pct is None:
        return replace(gain, before=before, after=after)
    low, high = sorted(each * percent / gain.gain_pct for each in (gain.low_pct, gain.high_pct))
    return Gain(percent, low, high, gain.holds and (allow_equal or low > 0), before, after, gain.pairs)


def score_scale(samples: list[Sample]) -> float | None:
    """What the cases' mean is multiplied by to give the score: 1, 100 or their number. None if it is none of those."""
    figures = [
        (each.score.value, list(each.cases.values.values()))
        for each in samples
        if each.score and each.cases.values
    ]
    for scale in (1.0, 100.0, float(len(figures[0][1]))) if figures else ():
        # A printed score is rounded.
        if all(
            abs(score - scale * fmean(values)) <= 0.006 * max(scale, abs(score)) for score, values in figures
        ):
            return scale if any(score for score, _ in figures) else None
    return None


def failing_cases(samples: list[Sample], goal: Goal, first: tuple[str, ...] = ()) -> dict[str, str]:
    """What `run` said of the worst cases, beginning with `first`."""
    short = short_of_the_best(mean_cases(samples), goal)
    texts = {name: text for each in samples for name, text in each.cases.texts.items() if text}
    return {name: texts.get(name, "") for name in list(dict.fromkeys([*first, *short]))[:_MOST_FAILING]}
