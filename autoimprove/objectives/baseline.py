"""TEMPORARY: use autoimprove.measure.baseline."""

from dataclasses import dataclass
from typing import Any

from autoimprove.journal import baseline as stored
from autoimprove.journal.setup import Setup
from autoimprove.measure import baseline as moved
from autoimprove.measure.baseline import TryHoldout
from autoimprove.stats.calibration import Calibration

__all__ = ["Baseline", "MeasureBaseline", "TryHoldout"]


@dataclass(frozen=True)
class Baseline(stored.Baseline):
    setup: Setup
    calibration: Calibration | None = None
    why_in_turn: str = ""


class MeasureBaseline(moved.MeasureBaseline):
    def perform(self, checkouts: Any, context: Any) -> Any:
        found = super().perform(checkouts, context)
        return Baseline(found.setup, found.calibration, found.why_in_turn, **vars(found.baseline))
