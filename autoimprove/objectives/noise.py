"""What the run so far says about the noise and about the best. Only recent experiments are read."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import median

from autoimprove.journal.experiment import Experiment
from autoimprove.journal.state import RunState
from autoimprove.spec.model import Check
from autoimprove.stats.criteria import KeepCriteria
from autoimprove.stats.estimators import constant, deviations, robust_scale, same
from autoimprove.stats.evidence import Noise, Pair
from autoimprove.stats.scale import GainScale, scores_of
from autoimprove.text import number

_RECENT = 30
_RECENT_KEPT = 500
# What a calibration counts for where it did not record its size.
_ASSUMED_PAIRS = 8
# The most runs of the best that its level rests on. Older ones would only carry drift.
_LEVEL_RUNS = 8
# An unproven gain pays off only this share of itself: the lucky ones are the ones that get kept.
_CREDIT = 0.5
# A score is steady if one run varies by less than the first share. A jump exceeds the second, and that many spreads.
_STEADY, _LEAST_JUMP, _JUMP_DEVIATIONS = 0.02, 0.15, 10


def criteria_for(check: Check, state: RunState) -> KeepCriteria:
    criteria = replace(_pooled(check, state), min_gain=check.min_gain, keep_if_equal=check.keep_if_equal)
    if not check.keep_if_equal:
        return criteria
    record, debt = record_and_debt(state, criteria.gain_scale)
    commit = last_gain(state, criteria.gain_scale) if criteria.noise.scale else None
    return replace(criteria, record=record, debt=debt, last_gain=commit)


def _pooled(check: Check, state: RunState) -> KeepCriteria:
    """With the calibrated noise, corrected by the samples of recent experiments."""
    assert state.noise is not None and state.baseline_score is not None, "the run is not calibrated"

    def counts(experiment: Experiment) -> bool:
        """Pairs that were taken another way have another noise."""
        return bool(experiment.samples) and experiment.pairing in (None, state.pairing)

    recent = list(
        filter(counts, state.experiments[max(state.rescored_at, len(state.experiments) - _RECENT) :])
    )
    best = state.kept[-1] if state.kept and state.rescored is None else None
    if best and counts(best) and all(each is not best for each in recent):
        recent.insert(0, best)
    noise = _in_usable_units(state, state.noise, recent)
    gain_scale = GainScale(state.goal, noise.relative)
    pairs = _ASSUMED_PAIRS if noise.pairs is None else noise.pairs
    by_best = _scores_by_best(recent)

    # Steps from one pair to the next cancel the candidate's true gain, and an outlier spoils only two.
    gains = [gain_scale.gains(each.samples) for each in recent]
    steps = [(after - before) / math.sqrt(2) for each in gains for before, after in pairwise(each)]
    scale, pairs_now = _blend(noise.scale, pairs, steps, len(steps) * 2 // 3)

    errors = [
        error for runs in by_best for error in deviations([gain_scale.oriented(score) for score in runs])
    ]
    calibrated = noise.scale / math.sqrt(2) if noise.spread is None else noise.spread
    # Where the seed makes most of the spread, the two runs of a pair are worth only one.
    degrees = max(0, pairs - 1 if calibrated > 2 * noise.scale else 2 * pairs - 1)
    spread, degrees = _blend(calibrated, degrees, errors, sum(max(0, len(runs) - 1) for runs in by_best))

    repeats = (constant(pair.candidate for pair in each.samples) for each in recent)
    exact = noise.exact and not spread and all(repeats)
    best_runs = by_best[-1] if state.kept else [state.baseline_score] * max(1, pairs) + by_best[-1]
    return KeepCriteria(
        check.goal,
        replace(noise, exact=exact, scale=scale, spread=spread, pairs=pairs_now),
        best_score(state),
        check.runs,
        best_runs=tuple(best_runs[-_LEVEL_RUNS:]) or (best_score(state),),
        spread_degrees=degrees,
        unpaired=next((age for age, each in enumerate(reversed(gains)) if each), len(gains)),
    )


def jump_of_best(criteria: KeepCriteria, pairs: Sequence[Pair]) -> str | None:
    """How fresh runs of the best contradict its record, if its score used to be exact or steady."""
    fresh = [pair.best for pair in pairs if pair.best is not None]
    if criteria.noise.exact:
        level = criteria.best_score
        jumped = len(fresh) >= 2 and constant(fresh) and not same(fresh[0], level)
    else:
        level = median(criteria.best_runs or (criteria.best_score,))
        steps = [criteria.gain_scale.gain(level, each) for each in fresh]
        reach = max(_JUMP_DEVIATIONS * criteria.spread, criteria.share(_LEAST_JUMP))
        steady = 0 < criteria.spread <= criteria.share(_STEADY)
        jumped = steady and len(fresh) >= 3 and (min(steps) > reach or max(steps) < -reach)
    return (
        f"The unchanged best scored {number(level)} before, and scores {number(median(fresh))} now"
        if jumped
        else None
    )


def best_score(state: RunState) -> float:
    score = state.baseline_score if state.best_score is None else state.best_score
    assert score is not None, "the run is not calibrated"
    return score


def last_gain(state: RunState, gain_scale: GainScale) -> str | None:
    """The latest commit whose gain made up for what equal changes had lost. None if that is the best itself."""
    commit, accumulated_loss, is_best = state.base_commit, 0.0, True
    for each in state.kept:
        scored = each.score is not None and each.baseline_score is not None
        gain = gain_scale.gain(each.baseline_score or 0.0, each.score or 0.0) if scored else 0.0
        # An unproven gain makes up for nothing, since the lucky ones are the ones that get kept.
        accumulated_loss -= gain if each.status == "kept" else min(0.0, gain)
        if is_best := each.status == "kept" and accumulated_loss <= 0:
            commit, accumulated_loss = each.commit or commit, 0.0
    return None if is_best else commit


def record_and_debt(state: RunState, gain_scale: GainScale) -> tuple[float, float]:
    """The best score ever kept as a gain, and how much the changes kept as equal have lost since.

    The loss is summed from paired runs, so a machine that drifts does not move it.
    """
    kept = state.kept[-_RECENT_KEPT:]
    records = [best_score(state) if state.baseline_score is None else state.baseline_score]
    debt = 0.0
    for each in kept:
        if each.score is not None and each.baseline_score is not None:
            gain = gain_scale.gain(each.baseline_score, each.score)
            debt = max(0.0, debt - (gain if each.status == "kept" or gain < 0 else _CREDIT * gain))
        if each.score is not None and (each.status == "kept" or len(kept) == _RECENT_KEPT):
            records.append(each.score)
    return (min if gain_scale.goal == "lower" else max)(records), debt


def _in_usable_units(state: RunState, noise: Noise, recent: Sequence[Experiment]) -> Noise:
    """Ratios give way to differences once a score has reached 0."""
    lowest = min((min(scores_of(each.samples)) for each in recent), default=1.0)
    if not noise.relative or min(lowest, best_score(state)) > 0:
        return noise
    size = abs(state.baseline_score or 0.0)
    spread = None if noise.spread is None else noise.spread * size
    return replace(noise, relative=False, scale=noise.scale * size, spread=spread, bias=noise.bias * size)


def _scores_by_best(recent: Sequence[Experiment]) -> list[list[float]]:
    """The scores of each commit that has been the best, in order. The last list is the current best's."""
    by_best: list[list[float]] = [[]]
    commit = None
    for each in recent:
        # With parallel workers, a loser may have been held against an earlier best.
        if commit is None or (each.reference or each.parent) in (None, commit):
            by_best[-1] += [pair.best for pair in each.samples if pair.best is not None]
        if each.kept:
            by_best.append([pair.candidate for pair in each.samples])
            commit = each.commit
    return by_best


def _blend(known: float, weight: int, errors: Sequence[float], degrees: int) -> tuple[float, int]:
    """One standard deviation from a known one and new errors, with the degrees of freedom behind it."""
    if not degrees:
        return known, weight
    total = weight + degrees
    return math.hypot(
        known * math.sqrt(weight / total), robust_scale(errors) * math.sqrt(degrees / total)
    ), total
