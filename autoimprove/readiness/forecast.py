"""Readiness: how long a typical experiment will take, and so how many a night can hold."""

from collections.abc import Mapping
from dataclasses import dataclass

from autoimprove.journal.baseline import Baseline
from autoimprove.journal.setup import Setup
from autoimprove.spec.model import Spec
from autoimprove.stats.calibration import likely_runs
from autoimprove.text import duration

# Two assumptions, since nothing about the agent is known before the run.
_AGENT_S = 120.0
_SHARE_KEPT = 0.2


@dataclass(frozen=True)
class Forecast:
    # To judge one candidate.
    judge_s: float
    judge_usd: float
    per_hour: float
    text: str


def forecast_for(spec: Spec, setup: Setup, baseline: Baseline, seconds: Mapping[str, float]) -> Forecast:
    """`seconds` are those that each command took when it was tried."""
    noise, cases = baseline.noise, setup.cases
    if not noise:
        runs, run_s = 1.0, seconds.get("run", 0.0)
    elif cases and spec.check.runs != 1:
        runs, run_s = 1.5 if cases.steady else 4.0, noise.run_s
    else:
        runs, run_s = likely_runs(noise, spec.check.runs), noise.run_s
    # Where the benchmark can come first, only a winner pays for a slow suite.
    measured_first = not (setup.test_builds or setup.config.allow or baseline.run_usd or spec.check.also)
    tested = _SHARE_KEPT if noise and measured_first and baseline.test_s > runs * run_s else 1.0
    judge_s = seconds.get("build", 0.0) + tested * baseline.test_s + runs * run_s
    workers = spec.agent.parallel
    # Noisy evaluations take turns, however many agents propose.
    cycle_s = max((_AGENT_S + judge_s) / workers, judge_s if noise and not noise.exact else 0.0)
    per_hour = round(3600 / cycle_s, 0 if cycle_s < 360 else 1)
    text = f"Expect about {per_hour:g} experiments an hour, if the agent takes {duration(_AGENT_S)} for each."
    return Forecast(judge_s, tested * baseline.test_usd + runs * baseline.run_usd, per_hour, text)
