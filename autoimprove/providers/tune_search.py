"""Choosing the next values to try, from nothing but the run's history."""

import heapq
import itertools
import math
import random
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from autoimprove.journal.experiment import Experiment
from autoimprove.journal.verdict import FAILED
from autoimprove.providers.tune_markers import Marker, Range
from autoimprove.spec.goal import Goal

# A value for each marker, in the markers' order.
Setting = tuple[str, ...]

# Optuna sees only this many settings, so a proposal takes as long late in a run as early.
_BEST, _RECENT = 30, 70
_RANDOM_STARTS = 5
_ATTEMPTS = 8
_STEPS = (0.1, 0.2, 0.35)


class Suggestion(NamedTuple):
    setting: Setting
    why: str


class Search:
    """Takes turns between Optuna's TPE, which ranges widely, and steps from the best setting so far."""

    def __init__(
        self, markers: Sequence[Marker], history: Sequence[Experiment], goal: Goal, seed: int
    ) -> None:
        self._markers, self._seed = markers, seed
        self._random = random.Random(seed)
        self._current: Setting = tuple(marker.value for marker in markers)
        self._tried = {self._current}
        # Lower is better, and a failure is infinitely bad.
        self._losses: dict[Setting, float] = {}
        self._last_move: tuple[Setting, Setting, bool] | None = None
        self._weights = _weights(history, self._random) if seed % 2 else {}
        self._oriented: dict[Setting, dict[str, float]] = {}
        for experiment in history:
            self._learn(experiment, -1.0 if goal == "higher" else 1.0)

    def suggest(self) -> Suggestion | None:
        """A setting that has not been tried, or None when there is none left."""
        sources = {
            "A step from a trade-off on the front.": self._nearby(self._best_trade_off())
            if self._weights
            else (),
            "Follows the slope that the last step showed.": self._follow_up(),
            "Suggested by Optuna's TPE from the results so far.": self._modelled()
            if self._seed % 3 == 0
            else (),
            "A step from the best values so far.": self._nearby(self._current),
            "One of the settings not yet tried.": self._everything(),
        }
        for why, settings in sources.items():
            for setting in settings:
                if setting not in self._tried:
                    return Suggestion(setting, why)
        return None

    def _learn(self, experiment: Experiment, sign: float) -> None:
        values, was = experiment.data.get("values"), experiment.data.get("was")
        if not isinstance(values, dict) or not isinstance(was, dict):
            return
        setting = tuple(str(values.get(marker.key, marker.value)) for marker in self._markers)
        before = tuple(
            str(was.get(marker.key, each)) for marker, each in zip(self._markers, setting, strict=True)
        )
        self._tried.update((setting, before))
        if experiment.baseline_score is not None:
            self._losses.setdefault(before, sign * experiment.baseline_score)
        if experiment.status in FAILED:
            self._losses[setting] = math.inf
        elif experiment.score is not None:
            self._losses[setting] = sign * experiment.score
            losses = {
                name: value if name.endswith("lower") else -value
                for name, value in experiment.objectives.items()
            }
            self._oriented[setting] = {"": sign * experiment.score, **losses}
        self._last_move = before, setting, experiment.kept

    def _follow_up(self) -> Iterator[Setting]:
        """After a step along one range: further if it was kept, and else the other way."""
        if not self._last_move:
            return
        before, after, kept = self._last_move
        moved = [index for index, value in enumerate(after) if value != before[index]]
        if len(moved) != 1 or not isinstance(domain := self._markers[moved[0]].domain, Range):
            return
        index = moved[0]
        with suppress(ValueError):  # The marker was a choice when that step was made.
            start, end = (_position(domain, float(each[index])) for each in (before, after))
            seen_both_ways = not kept and self._has_neighbour(index, below=end > start)
            if not seen_both_ways:
                place = 2 * end - start if kept else 2 * start - end
                yield (*self._current[:index], _value_at(domain, place), *self._current[index + 1 :])

    def _has_neighbour(self, index: int, *, below: bool) -> bool:
        """Whether a setting was tried that differs from the best only here, and on that side."""
        here = self._current
        return any(
            each[index] != here[index] and (float(each[index]) < float(here[index])) == below
            for each in self._tried
            if each[:index] == here[:index] and each[index + 1 :] == here[index + 1 :]
        )

    def _best_trade_off(self) -> Setting:
        """By Chebyshev scalarisation with random weights, which can single out any member of the front."""
        known = {
            setting: losses
            for setting, losses in self._oriented.items()
            if losses.keys() == self._weights.keys()
        }
        ends = {name: sorted(each[name] for each in known.values()) for name in self._weights}

        def shortfall(setting: Setting) -> float:
            shares = {
                name: (known[setting][name] - each[0]) / (each[-1] - each[0] or 1)
                for name, each in ends.items()
            }
            return max(self._weights[name] * share for name, share in shares.items()) + 0.01 * sum(
                shares.values()
            )

        return min(known, key=shortfall, default=self._current)

    def _nearby(self, start: Setting) -> Iterator[Setting]:
        count = len(self._markers)
        for attempt in range(_ATTEMPTS * count):
            setting = list(start)
            # Two at once can trade a cost in one for a gain in the other, which gets past a guard.
            together = min(count, 1 + (self._random.random() < 0.4) + attempt // _ATTEMPTS)
            for index in self._random.sample(range(count), together):
                setting[index] = self._step(self._markers[index].domain, start[index])
            yield tuple(setting)

    def _step(self, domain: Range | tuple[str, ...], start: str) -> str:
        if not isinstance(domain, Range):
            return self._random.choice([each for each in domain if each != start])
        step = self._random.choice(_STEPS) * self._random.uniform(-1.5, 1.5)
        value = _value_at(domain, _position(domain, float(start)) + step)
        if value == start and domain.whole:
            return domain.write(int(value) + math.copysign(1, step))
        return value

    def _modelled(self) -> Iterator[Setting]:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        space = {marker.key: _distribution(marker.domain) for marker in self._markers}
        with warnings.catch_warnings(action="ignore"):
            sampler = optuna.samplers.TPESampler(
                seed=self._seed, n_startup_trials=_RANDOM_STARTS, multivariate=True
            )
        study = optuna.create_study(sampler=sampler)
        for setting, loss in self._remembered():
            with suppress(ValueError):  # The marker has changed since, and no longer allows that value.
                params = {
                    marker.key: _parameter(marker.domain, value)
                    for marker, value in zip(self._markers, setting, strict=True)
                }
                study.add_trial(optuna.trial.create_trial(params=params, distributions=space, value=loss))
        for _ in range(_ATTEMPTS):
            chosen = study.ask(space).params
            yield tuple(
                each.domain.write(chosen[each.key]) if isinstance(each.domain, Range) else chosen[each.key]
                for each in self._markers
            )

    def _remembered(self) -> list[tuple[Setting, float]]:
        best = heapq.nsmallest(_BEST, self._losses, key=self._losses.__getitem__)
        return [(each, self._losses[each]) for each in dict.fromkeys([*best, *list(self._losses)[-_RECENT:]])]

    def _everything(self) -> Iterator[Setting]:
        # One more value on each axis than there are tried settings is enough to hold an untried one.
        most = len(self._tried) + 1
        yield from itertools.product(*(_some_values(marker.domain, most) for marker in self._markers))


def _position(domain: Range, value: float) -> float:
    """From 0 at the low end of the range to 1 at the high end."""
    value = min(max(value, domain.low), domain.high)
    if domain.log:
        return math.log(value / domain.low) / math.log(domain.high / domain.low)
    return (value - domain.low) / (domain.high - domain.low)


def _value_at(domain: Range, position: float) -> str:
    if domain.log:
        return domain.write(domain.low * (domain.high / domain.low) ** position)
    return domain.write(domain.low + (domain.high - domain.low) * position)


def _some_values(domain: Range | tuple[str, ...], most: int) -> Sequence[str]:
    if not isinstance(domain, Range):
        return domain
    if domain.whole and domain.high - domain.low <= most:
        return [str(value) for value in range(round(domain.low), round(domain.high) + 1)]
    return [domain.write(domain.low + (domain.high - domain.low) * step / most) for step in range(most + 1)]


def _distribution(domain: Range | tuple[str, ...]) -> Any:
    from optuna import distributions

    if not isinstance(domain, Range):
        return distributions.CategoricalDistribution(domain)
    if domain.whole:
        return distributions.IntDistribution(round(domain.low), round(domain.high), log=domain.log)
    return distributions.FloatDistribution(domain.low, domain.high, log=domain.log)


def _parameter(domain: Range | tuple[str, ...], value: str) -> str | float:
    if not isinstance(domain, Range):
        return value
    return int(value) if domain.whole else float(value)


def _weights(history: Sequence[Experiment], rng: random.Random) -> dict[str, float]:
    """For the score, under the empty name, and for each further objective. Empty if there are none."""
    names = next((each.objectives for each in reversed(history) if each.objectives), {})
    return {name: rng.expovariate(1) for name in ("", *names)} if names else {}
