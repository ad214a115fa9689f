"""Taking samples case by case."""

import random
from dataclasses import dataclass, field, replace
from statistics import fmean

from autoimprove.journal.verdict import CaseChanges, Status, Verdict
from autoimprove.measure.checkout_pair import CheckoutPair, fresh_seed
from autoimprove.measure.job import Context, Job
from autoimprove.measure.sample import Failure, ReferenceFailure, Sample, mean_cases, score_scale
from autoimprove.objectives.checks import CompareJob
from autoimprove.objectives.evaluator import Void
from autoimprove.objectives.false_gains.answers import Answers
from autoimprove.objectives.noise import jump_of_best
from autoimprove.objectives.sampling import Sampler
from autoimprove.spec.goal import Goal
from autoimprove.stats.cases import FEWEST_TO_SPLIT, Values, short_of_the_best, split_holdout
from autoimprove.stats.evidence import Gain, Pair, Side
from autoimprove.stats.keep_by_cases import CaseComparison, CaseRuns, compare_cases, measure_gain_by_cases
from autoimprove.stats.scale import percent_better
from autoimprove.text import count

_MOST_FAILING = 40
_NOISY_HIDDEN_PAIRS = 3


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
            raise ReferenceFailure("error", "the code it was compared with reported no case")
        return before, self._sampler.samples[-1].cases.values


@dataclass(frozen=True, kw_only=True)
class CompareCases(CompareJob):
    # The best's cases, if every run gives the same.
    known: dict[str, float] | None
    # Those that the candidate quotes, which count for nothing.
    quoted: tuple[str, ...] = ()
    answers: Answers = field(default_factory=Answers)

    def _measure(self, sampler: Sampler) -> Verdict:
        source, runs, known = SampledCases(sampler), CaseRuns(self.check.goal, self.quoted), self.known
        checkouts = sampler.checkouts
        checkouts.watch = self.answers.paths
        if known and checkouts.shared:  # The user may have changed anything since the record was made.
            known = dict(sampler.take("best", fresh_seed()).cases.values)
        found = compare_cases(
            runs, source, random.SystemRandom(), known=known, most_pairs=self.criteria.max_runs
        )
        if known and not checkouts.shared and (jump := jump_of_best(self.criteria, source.pairs)):
            return Void("discarded", jump)
        sampler.check_limits(winner=found.evidence == "better" or self.check.keep_if_equal)
        if sum(found.gains.values()) > 0:
            self.answers.require_unread(sampler)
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
            failing=failing_cases(sampler.samples, self.check.goal, changes),
            case_texts={
                name: text for name, text in _texts(sampler.samples).items() if found.gains.get(name)
            },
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


@dataclass(frozen=True)
class Hidden:
    """What a verdict may learn from the holdout."""

    # On the half of its cases that verdicts may use. None if the candidate failed there.
    gains: list[float] | None = None
    # The rule that it broke, if any.
    refusal: str = ""


@dataclass(frozen=True, kw_only=True)
class TryOnHoldout(Job[Hidden]):
    clean = True
    holdout: bool = True

    answers: Answers

    def perform(self, checkouts: CheckoutPair, context: Context) -> Hidden:
        sampler, runs, cases = Sampler(checkouts, context), CaseRuns(self.check.goal), self.setup.cases
        checkouts.build("candidate", fresh_seed())
        checkouts.watch = self.answers.paths
        if cases and self.setup.holdout.cases >= FEWEST_TO_SPLIT:
            runs.run(SampledCases(sampler), random.SystemRandom(), 1 if cases.steady else _NOISY_HIDDEN_PAIRS)
        else:
            sampler.take("candidate", fresh_seed())
        try:
            self.answers.require_unread(sampler)
        except Failure as failure:
            return Hidden(refusal=failure.reason if failure.status == "rejected" else "")
        gains = runs.gains
        return Hidden([gains[name] for name in split_holdout(gains)[0]])

    def failed(self, failure: Failure) -> Hidden:
        """Its reason could quote the holdout."""
        return Hidden()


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


def failing_cases(samples: list[Sample], goal: Goal, changes: CaseChanges) -> dict[str, str]:
    """What `run` said of the worst cases that were not fixed, beginning with those that were broken."""
    texts, fixed = _texts(samples), set(changes.fixed)
    short = (name for name in short_of_the_best(mean_cases(samples), goal) if name not in fixed)
    return {
        name: texts.get(name, "") for name in list(dict.fromkeys([*changes.broken, *short]))[:_MOST_FAILING]
    }


def _texts(samples: list[Sample]) -> dict[str, str]:
    return {name: text for each in samples for name, text in each.cases.texts.items() if text}
