"""Readiness: measuring the baseline, and telling the user what can be detected."""

import re
from dataclasses import replace

from autoimprove.dialog import Dialog
from autoimprove.errors import NotReady
from autoimprove.execute.completed import Completed
from autoimprove.journal.setup import Setup
from autoimprove.measure.job import Runner
from autoimprove.measure.same import TrySame
from autoimprove.measure.sample import Failure
from autoimprove.objectives.baseline import Baseline, MeasureBaseline, TryHoldout
from autoimprove.readiness.try_out import TryOut, not_ready
from autoimprove.readiness.waiting import context_for, if_slow
from autoimprove.spec.conversion import UnitError
from autoimprove.spec.guards import guard_holds
from autoimprove.spec.model import Spec
from autoimprove.stats.calibration import advice, likely_runs
from autoimprove.stats.cases import FEWEST_FIXED, FEWEST_TO_SPLIT, detectable_share, short_of_the_best
from autoimprove.text import dollars, duration, number, one_line, strip_escapes, with_unit

_ERROR_RATE = re.compile(r"""\berror_rate["']?\s*[:=]\s*(\d*\.?\d+(?:[eE][-+]?\d+)?)\s*(%?)""")
_MOST_ERRORS = 0.2


def establish_baseline(dialog: Dialog, runner: Runner, spec: Spec, setup: Setup, tried: TryOut) -> Baseline:
    if tried.output:
        _check_error_rate(dialog, tried.output)
    base, context = setup.base_commit, context_for(dialog)
    if spec.check.same:
        _check_same(dialog, runner, spec, setup)
    job = MeasureBaseline(
        check=spec.check, setup=setup, reference=base, candidate=base, alone=True, run_s=tried.run_s
    )
    with if_slow(dialog, "Measuring the unchanged code and its noise"):
        baseline = runner.submit(job, context)
    if isinstance(baseline, Failure):
        dialog.step("Baseline", False, "the unchanged code failed")
        remedy = "It passed a moment ago, so it is flaky or needs uncommitted files. Mend that, then run this again."
        raise not_ready(baseline, remedy, "On the unchanged code")
    # A cluster's node has its own commits and its own way to make checkouts.
    found = replace(baseline.setup, base_commit=base, config=setup.config, settings=setup.settings)
    baseline = replace(baseline, setup=found)
    if spec.check.holdout:
        with if_slow(dialog, "Trying the holdout"):
            printed = runner.submit(
                TryHoldout(check=spec.check, setup=setup, reference=base, candidate=base), context
            )
        if isinstance(printed, Failure):
            dialog.step("Baseline", False, "the holdout does not work")
            raise not_ready(printed, "Make `holdout` print a score as `run` does.")
        baseline = replace(baseline, setup=replace(baseline.setup, holdout=printed))
    _describe(dialog, spec, baseline)
    _check_guards(dialog, spec, baseline.setup)
    return baseline


def _check_same(dialog: Dialog, runner: Runner, spec: Spec, setup: Setup) -> None:
    job = TrySame(check=spec.check, setup=setup, reference=setup.base_commit, candidate=setup.base_commit)
    with if_slow(dialog, "Checking that `same` agrees with itself"):
        failure = runner.submit(job, context_for(dialog))
    dialog.step(
        "Same", not failure, "it cannot compare yet" if failure else "the unchanged code agrees with itself"
    )
    if failure:
        remedy = (
            "Make its output depend on AUTOIMPROVE_SEED and the code alone: "
            "print no time, address or unsorted set."
        )
        raise not_ready(failure, remedy, "On the unchanged code")


def _check_error_rate(dialog: Dialog, output: Completed) -> None:
    text = strip_escapes(f"{output.stdout}\n{output.stderr}")
    if not (found := _ERROR_RATE.findall(text)):
        return
    value, percent = found[-1]
    rate = float(value) / (100 if percent or float(value) > 1 else 1)
    failing = [
        line for line in text.splitlines() if re.search("fail|error", line, re.I) and "error_rate" not in line
    ]
    listed = "".join(f"\n    {one_line(line, 200)}" for line in failing[:10])
    if rate > _MOST_ERRORS:
        dialog.step("Baseline", False, f"error_rate is {rate:.0%}")
        raise NotReady(
            f"{rate:.0%} of the eval's cases fail to run (error_rate), so its score says little.{listed}",
            f"Bring error_rate down to {_MOST_ERRORS:.0%} or less, then run this again.",
        )
    if rate:
        dialog.warn(f"{rate:.1%} of the eval's cases fail to run (error_rate).{listed}")


def _describe(dialog: Dialog, spec: Spec, baseline: Baseline) -> None:
    calibration = baseline.calibration
    if calibration is None:
        dialog.step("Baseline", True, "no score: changes are model-judged")
        return
    noise = calibration.noise
    if spec.check.runs == 1:
        quality = "from one run; with `runs: 1`, gains are unverified"
    elif baseline.setup.cases:
        quality = f"over {len(baseline.case_values)} cases"
    elif noise.exact:
        quality = "exact, so any gain can be detected"
    elif noise.spread_pct is None or noise.detectable_pct is None:
        quality = f"noise {number(noise.scale)}"
    elif noise.spread and not noise.scale:
        quality = f"varies {noise.spread_pct:.1f}% with the seed alone, which both sides of a pair share"
    else:
        quality = f"noise {noise.spread_pct:.1f}%, smallest detectable gain about {noise.detectable_pct:.1f}%"
    cases = baseline.setup.cases
    runs = (
        likely_runs(noise, spec.check.runs)
        if not cases or spec.check.runs == 1
        else 1.5
        if cases.steady
        else 4.0
    )
    cost = duration(baseline.test_s + noise.run_s * runs)
    if price := baseline.test_usd + baseline.run_usd * runs:
        cost += f" and {dollars(price)}"
    score = with_unit(calibration.score, baseline.setup.score.unit)
    dialog.step("Baseline", True, f"{score}, {quality}; about {cost} to judge a change")
    if cases:
        _describe_cases(dialog, spec, baseline)
        return
    if baseline.setup.score.cases > 1:
        dialog.warn(
            "The CASE lines mark right and wrong, and the score is something else, so they do not count."
        )
    if baseline.setup.sharing:
        why = (
            "`pairing` says so"
            if spec.check.pairing == "together"
            else "the score is one core's time, and two copies can run at once"
        )
        dialog.step("Pairing", True, f"together on one core, since {why}")
    elif baseline.why_in_turn and (spec.check.pairing != "auto" or not noise.exact):
        dialog.step("Pairing", True, f"in turn, since {baseline.why_in_turn}")
    for note in advice(calibration, goal=spec.check.goal):
        dialog.warn(note)


def _describe_cases(dialog: Dialog, spec: Spec, baseline: Baseline) -> None:
    total, hidden = len(baseline.case_values), baseline.setup.holdout.cases
    share = detectable_share(total)
    more = next(
        each * total for each in range(2, 100) if detectable_share(each * total) <= share / 2 or each == 99
    )
    dialog.step(
        "Cases",
        True,
        f"a change has to fix {FEWEST_FIXED} at the least, and about {share:.0%} of them to be kept reliably. "
        f"With {more} cases, {detectable_share(more):.0%} would do",
    )
    if len(short_of_the_best(baseline.case_values, spec.check.goal)) < FEWEST_FIXED:
        dialog.warn(
            f"Fewer than {FEWEST_FIXED} cases have room to improve, so no change can be kept. Add harder ones."
        )
    if spec.check.holdout and hidden < FEWEST_TO_SPLIT:
        dialog.warn(f"The holdout reports fewer than {FEWEST_TO_SPLIT} cases, so it is used only at the end.")


def _check_guards(dialog: Dialog, spec: Spec, setup: Setup) -> None:
    for guard in spec.check.guards:
        baseline = setup.guards[guard.text]
        value, unit = baseline.value, baseline.notation.unit if baseline.notation else ""
        if value is None:
            effect = (
                "It applies whenever it does match"
                if guard.limit is not None
                else "It has no baseline to go by"
            )
            dialog.warn(f"The guard `{guard.text}` matches nothing in the baseline's output. {effect}.")
            continue
        try:
            holds = guard_holds(guard, value, value, unit)
        except UnitError as error:
            raise NotReady(
                f"The guard `{guard.text}` reads {with_unit(value, unit)}, and its limit {error}.",
                "Write the limit as a bare number, which is compared with the number as it is printed.",
            ) from None
        if not holds:
            dialog.warn(
                f"The unchanged code fails `{guard.text}` ({with_unit(value, unit)}). "
                "A change must meet it to be kept."
            )
