"""Readiness: measuring the baseline, and telling the user what can be detected."""

import re
from collections.abc import Iterator
from dataclasses import replace

from autoimprove.dialog import Reporter
from autoimprove.execute.completed import Completed
from autoimprove.journal.baseline import Baseline
from autoimprove.journal.setup import ScoreFormat, Setup
from autoimprove.measure.baseline import MeasureBaseline, MeasuredBaseline, TryHoldout
from autoimprove.measure.job import Runner
from autoimprove.measure.same import TrySame
from autoimprove.measure.sample import Failure
from autoimprove.objectives.choose import objective_for
from autoimprove.readiness.forecast import Forecast, forecast_for
from autoimprove.readiness.missing import remedy_for
from autoimprove.readiness.plan import Plan
from autoimprove.readiness.problem import Problem, how_it_failed
from autoimprove.readiness.subject import Subject
from autoimprove.readiness.try_out import Tried
from autoimprove.readiness.waiting import context_for, if_slow
from autoimprove.spec.conversion import UnitError
from autoimprove.spec.guards import guard_holds
from autoimprove.spec.model import Spec
from autoimprove.stats.calibration import advice
from autoimprove.stats.cases import FEWEST_FIXED, FEWEST_TO_SPLIT, detectable_share, short_of_the_best
from autoimprove.text import count, dollars, duration, number, one_line, some, strip_escapes, with_unit

_ERROR_RATE = re.compile(r"""\berror_rate["']?\s*[:=]\s*(\d*\.?\d+(?:[eE][-+]?\d+)?)\s*(%?)""")
_MOST_ERRORS = 0.2


def establish_baseline(tried: Tried, runner: Runner) -> Plan | list[Problem]:
    subject = tried.subject
    spec, setup, reporter = subject.spec, subject.setup, subject.reporter
    if subject.may_fail:
        return Plan(spec, setup, Baseline(), scope_files=subject.scope.files)
    run = tried.trials.get("run")
    problems = [*_error_rate(reporter, run.completed if run else None), *_same(subject, runner)]
    holdout = _holdout(subject, runner)
    if isinstance(holdout, Problem):
        return [*problems, holdout]
    if problems:
        return problems
    base, run_s = setup.base_commit, tried.seconds.get("run", 0.0)
    job = MeasureBaseline(
        check=spec.check, setup=setup, reference=base, candidate=base, alone=True, run_s=run_s
    )
    with if_slow(reporter, "Measuring the unchanged code and its noise"):
        measured = runner.submit(job, context_for(reporter))
    if isinstance(measured, Failure):
        remedy = "It passed a moment ago, so it is flaky or needs uncommitted files. Mend that, then run this again."
        text = how_it_failed(measured, "On the unchanged code")
        return [Problem("Baseline", text, remedy, "baseline_failed", "the unchanged code failed")]
    # A cluster's node has its own commits and its own way to make checkouts.
    found = replace(
        measured.setup, base_commit=base, config=setup.config, settings=setup.settings, holdout=holdout
    )
    measured = replace(measured, setup=found)
    forecast = forecast_for(spec, found, measured.baseline, tried.seconds)
    _describe(reporter, spec, measured, forecast)
    reporter.say(f"  {forecast.text}")
    plan = Plan(
        spec,
        found,
        measured.baseline,
        scope_files=subject.scope.files,
        per_hour=forecast.per_hour,
    )
    return list(_guards(reporter, spec, found)) or plan


def _same(subject: Subject, runner: Runner) -> Iterator[Problem]:
    if not subject.check.same:
        return
    base, reporter = subject.setup.base_commit, subject.reporter
    job = TrySame(check=subject.check, setup=subject.setup, reference=base, candidate=base)
    with if_slow(reporter, "Checking that `same` agrees with itself"):
        failure = runner.submit(job, context_for(reporter))
    if not failure:
        reporter.step("Same", True, "the unchanged code agrees with itself")
        return
    remedy = remedy_for(subject.project, subject.config, subject.check.same, failure.completed) or (
        "Make its output depend on AUTOIMPROVE_SEED and the code alone: print no time, address or unsorted set."
    )
    yield Problem(
        "Same",
        how_it_failed(failure, "On the unchanged code"),
        remedy,
        "same_failed",
        "it cannot compare yet",
    )


def _holdout(subject: Subject, runner: Runner) -> ScoreFormat | Problem:
    """A broken holdout should show now, not in the morning."""
    if not subject.check.holdout:
        return subject.setup.holdout
    base = subject.setup.base_commit
    job = TryHoldout(check=subject.check, setup=subject.setup, reference=base, candidate=base)
    with if_slow(subject.reporter, "Trying the holdout"):
        printed = runner.submit(job, context_for(subject.reporter))
    if not isinstance(printed, Failure):
        return printed
    remedy = remedy_for(subject.project, subject.config, subject.check.holdout, printed.completed) or (
        "Make `holdout` print a score as `run` does. Name git-ignored files that it reads under `holdout-files`."
    )
    return Problem("Baseline", how_it_failed(printed), remedy, "holdout_failed", "the holdout does not work")


def _error_rate(reporter: Reporter, output: Completed | None) -> Iterator[Problem]:
    text = strip_escapes(f"{output.stdout}\n{output.stderr}") if output else ""
    if not (found := _ERROR_RATE.findall(text)):
        return
    value, percent = found[-1]
    rate = float(value) / (100 if percent or float(value) > 1 else 1)
    failing = [
        line for line in text.splitlines() if re.search("fail|error", line, re.I) and "error_rate" not in line
    ]
    listed = "".join(f"\n    {one_line(line, 200)}" for line in failing[:10])
    if rate > _MOST_ERRORS:
        yield Problem(
            "Baseline",
            f"{rate:.0%} of the eval's cases fail to run (error_rate), so its score says little.{listed}",
            f"Bring error_rate down to {_MOST_ERRORS:.0%} or less, then run this again.",
            "error_rate",
            f"error_rate is {rate:.0%}",
        )
    elif rate:
        reporter.warn(f"{rate:.1%} of the eval's cases fail to run (error_rate).{listed}")


def _describe(reporter: Reporter, spec: Spec, measured: MeasuredBaseline, forecast: Forecast) -> None:
    score, noise = measured.baseline.score, measured.baseline.noise
    if score is None or not noise:
        reporter.step("Baseline", True, objective_for(spec.check).unmeasured)
        return
    if spec.check.runs == 1:
        quality = "from one run; with `runs: 1`, gains are unverified"
    elif measured.setup.cases:
        quality = f"over {len(measured.baseline.case_values)} cases"
    elif noise.exact:
        quality = "exact, so any gain can be detected"
    elif noise.spread_pct is None or noise.detectable_pct is None:
        quality = f"noise {number(noise.scale)}"
    elif noise.spread and not noise.scale:
        quality = f"varies {noise.spread_pct:.1f}% with the seed alone, which both sides of a pair share"
    else:
        quality = f"noise {noise.spread_pct:.1f}%, smallest detectable gain about {noise.detectable_pct:.1f}%"
    cost = duration(forecast.judge_s) + (f" and {dollars(forecast.judge_usd)}" if forecast.judge_usd else "")
    shown = with_unit(score, measured.setup.score.unit)
    reporter.step("Baseline", True, f"{shown}, {quality}; about {cost} to judge a change")
    _describe_suite(reporter, spec, measured.setup)
    if measured.setup.cases:
        _describe_cases(reporter, spec, measured)
        return
    if measured.setup.score.cases > 1:
        reporter.warn(
            "The CASE lines mark right and wrong, and the score is something else, so they do not count."
        )
    if measured.setup.sharing:
        why = (
            "`pairing` says so"
            if spec.check.pairing == "together"
            else "the score is one core's time, and two copies can run at once"
        )
        reporter.step("Pairing", True, f"together on one core, since {why}")
    elif measured.why_in_turn and (spec.check.pairing != "auto" or not noise.exact):
        reporter.step("Pairing", True, f"in turn, since {measured.why_in_turn}")
    for note in advice(score, noise, goal=spec.check.goal):
        reporter.warn(note)


def _describe_suite(reporter: Reporter, spec: Spec, setup: Setup) -> None:
    suite = setup.score.benchmarks
    benchmarks = [name for name, each in suite.items() if not each.quality]
    held = [count(len(benchmarks), "benchmark")] if benchmarks else []
    if held := [*held, *(name for name, each in suite.items() if each.quality)]:
        limit = spec.check.max_loss
        rule = "no limit on a loss" if limit is None else f"none may get more than {limit:g}% worse"
        reporter.step("Suite", True, f"{some(held)}; {rule}")


def _describe_cases(reporter: Reporter, spec: Spec, measured: MeasuredBaseline) -> None:
    total, hidden = len(measured.baseline.case_values), measured.setup.holdout.cases
    share = detectable_share(total)
    more = next(
        each * total for each in range(2, 100) if detectable_share(each * total) <= share / 2 or each == 99
    )
    reporter.step(
        "Cases",
        True,
        f"a change has to fix {FEWEST_FIXED} at the least, and about {share:.0%} of them to be kept reliably. "
        f"With {more} cases, {detectable_share(more):.0%} would do",
    )
    if len(short_of_the_best(measured.baseline.case_values, spec.check.goal)) < FEWEST_FIXED:
        reporter.warn(
            f"Fewer than {FEWEST_FIXED} cases have room to improve, so no change can be kept. Add harder ones."
        )
    if spec.check.holdout and hidden < FEWEST_TO_SPLIT:
        reporter.warn(
            f"The holdout reports fewer than {FEWEST_TO_SPLIT} cases, so it is used only at the end."
        )


def _guards(reporter: Reporter, spec: Spec, setup: Setup) -> Iterator[Problem]:
    for guard in spec.check.guards:
        baseline = setup.guards[guard.text]
        value, unit = baseline.value, baseline.notation.unit if baseline.notation else ""
        if value is None:
            effect = (
                "It applies whenever it does match"
                if guard.limit is not None
                else "It has no baseline to go by"
            )
            reporter.warn(f"The guard `{guard.text}` matches nothing in the baseline's output. {effect}.")
            continue
        try:
            holds = guard_holds(guard, value, value, unit)
        except UnitError as error:
            yield Problem(
                "Baseline",
                f"The guard `{guard.text}` reads {with_unit(value, unit)}, and its limit {error}.",
                "Write the limit as a bare number, which is compared with the number as it is printed.",
            )
            continue
        if not holds:
            reporter.warn(
                f"The unchanged code fails `{guard.text}` ({with_unit(value, unit)}). "
                "A change must meet it to be kept."
            )
