"""Readiness: proofs that a score measures the project's code, and that the checks would see it go wrong.

Each gives advice, which only a draft has to follow. One that cannot be carried out proves nothing, and says nothing.
"""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace

from autoimprove.measure.checkout_pair import CheckoutPair
from autoimprove.measure.job import Context
from autoimprove.measure.pairing import TIME_WORDS
from autoimprove.measure.profiling import TakeProfile
from autoimprove.measure.sample import Failure
from autoimprove.readiness import mutants
from autoimprove.readiness.canary import same_notices
from autoimprove.readiness.problem import Problem
from autoimprove.readiness.subject import Subject
from autoimprove.readiness.try_out import SEED, Tried, try_out
from autoimprove.spec.conversion import SECONDS
from autoimprove.spec.grants import Grant
from autoimprove.spec.languages import CODE, COMPILED
from autoimprove.stats.scale import SLOW_S
from autoimprove.text import some

_RATE = re.compile(r"(?i)/\s*s(ec(ond)?)?\b|per[_ ]s|throughput|\b(hz|[qrtf]ps)\b|ops\b")
# Each function in scope is delayed by this much, then by a step more, until something shows.
_FIRST_DELAY_S, _FIRST_PYTHON_DELAY_S, _LARGEST_STEP = 3e-8, 1e-6, 30
# A delay is a counted loop, which may end this many times sooner than planned.
_FASTEST_MACHINE = 8
_CLEARLY_WORSE, _BEYOND_NOISE, _MUCH_LONGER, _TOO_LONG = 1.5, 3, 4, 15
_QUICK_SUITE_S, _EASILY_DISTURBED_S = 5, 0.5
_FAIR_SHARE = 0.1
_LEAST_COVERED, _SHORTEST_PROFILED_S = 0.02, 0.03


def looks_like_time(tried: Tried) -> bool:
    """Going by its name and unit, which may be those of a rate."""
    check, trial = tried.subject.check, tried.trials.get("run")
    if check.metered or not (trial and trial.sample and trial.sample.score):
        return check.timed
    score, units = trial.sample.score, [each.unit for each in trial.sample.benchmarks.values()]
    named = f"{check.score or ''} {score.pinned or ''} {score.unit} {' '.join(units)}"
    return score.unit in SECONDS or bool(TIME_WORDS.search(named) or _RATE.search(named))


def proofs(tried: Tried, *, thorough: bool) -> Iterator[Problem]:
    """Only `thorough` proofs may take as long as the suite, or as a slow benchmark."""
    subject = tried.subject
    sources = subject.texts(path for path in subject.scope.files if path.endswith(mutants.FUNCTION_ENDINGS))
    # A benchmark that reaches a service may cost money each time.
    cheap = tried.seconds.get("run", 0) < SLOW_S and Grant("network") not in subject.config.allow
    if sources and looks_like_time(tried) and (thorough or cheap):
        yield from _time_is_the_scopes(tried, sources, thorough)
    tests = thorough and subject.check.test
    if (tests or subject.check.same) and (hollow := mutants.hollowed(sources)):
        commit = subject.commit_with(hollow, "Return nothing")
        how = "when every function in scope was made to return nothing"
        limit_s = tried.limit_s(_MUCH_LONGER)
        spoiled = try_out(subject.within(limit_s), ("build", "test") if tests else ("build",), commit)
        if spoiled.failures.keys() - {"test"}:
            return
        if subject.check.same and not same_notices(subject, commit, limit_s):
            remedy = "Make it print what the code returns, for varied inputs."
            yield Problem("Same", f"`same` printed the same {how}.", remedy, "same_weak", advice=True)
        if tests and not spoiled.failures:
            remedy = "Choose a command that runs the project's own tests of the files in scope."
            yield Problem("Tests", f"`test` still passed {how}.", remedy, "tests_weak", advice=True)


def _time_is_the_scopes(tried: Tried, sources: dict[str, str], thorough: bool) -> Iterator[Problem]:
    subject, commands = tried.subject, ["build", "run"]
    compiled = {
        path: sources[path]
        for path in sources
        if path.endswith((*COMPILED, ".java")) and path in tried.measured
    }
    if compiled and subject.setup.test_builds:
        if not thorough and tried.seconds["test"] > _QUICK_SUITE_S:
            return
        commands.append("test")
    again = try_out(subject, commands, subject.setup.base_commit)
    # A figure that repeats exactly is a count, whatever it is called.
    if not again.score or again.score == tried.score:
        return
    # In a mixed scope the compiled part is what ships, and an interpreted fallback would hide that it is not used.
    why = _ignores_delay(again, compiled or sources, commands, compiled=bool(compiled))
    if why and compiled and not tried.used_by("run").isdisjoint(sources.keys() - compiled.keys()):
        text = f"The score did not get worse when {some(list(compiled), 3)} was made slower: {why}."
        remedy = (
            "Build it where `run` loads it from, so that no fallback is measured, or take it out of `scope`."
        )
        yield Problem("Eval", text, remedy, "fallback", advice=True)
    elif why:
        text = f"The score did not get worse when the code in scope was made slower: {why}."
        remedy = (
            "Time a call into the scope's code, and make `score` read that figure and no other library's."
        )
        yield Problem("Eval", text, remedy, "not_slower", advice=True)
    # Profiling native code can take fifty times as long as running it.
    elif (thorough or not compiled) and (share := _share_in_scope(again, compiled)) < _FAIR_SHARE:
        text = f"Only {share:.0%} of the measured time is spent in the scope, so no change can gain more than that."
        remedy = "Give the benchmark more work for the code in scope, or add the code that takes the time to `scope`."
        yield Problem("Eval", text, remedy, "small_share", advice=True)


def _ignores_delay(
    unchanged: Tried, sources: dict[str, str], commands: list[str], *, compiled: bool
) -> str | None:
    """Why the score seems not to depend on the scope's speed, if it does not."""
    run_s = unchanged.seconds["run"]
    far_longer = _MUCH_LONGER * run_s + 1
    longest = _FASTEST_MACHINE * far_longer
    subject = unchanged.subject.within(unchanged.limit_s(_TOO_LONG))
    delay = _FIRST_PYTHON_DELAY_S if all(path.endswith(".py") for path in sources) else _FIRST_DELAY_S
    while slow := mutants.slowed(sources, min(delay, longest)):
        commit = subject.commit_with(slow, "Delay every function")
        tried = try_out(subject, commands, commit)
        if tried.failures:
            return None
        worse = _how_much_worse(unchanged, tried)
        # While there is a longer delay to try, that settles a doubt better than a second look.
        needed = _CLEARLY_WORSE if tried.seconds["run"] > far_longer else _BEYOND_NOISE
        if worse > needed and (worse < _BEYOND_NOISE or run_s < _EASILY_DISTURBED_S):
            # Either side may have been disturbed.
            before, after = (try_out(subject, commands, each) for each in (subject.setup.base_commit, commit))
            worse = min(worse, _how_much_worse(before, after))
        if worse > needed:
            return None
        if tried.seconds["run"] > far_longer:
            return f"`run` took {tried.seconds['run'] / run_s:.0f} times as long, and scored about the same"
        if delay >= longest:
            # The canary has shown that `run` loads interpreted code, and a benchmark may time just that.
            return "`run` never called it" if compiled else None
        delay *= _next_step(tried.seconds["run"] - run_s, far_longer - run_s)
    return None


def _next_step(added_s: float, wanted_s: float) -> float:
    """Just past the time that settles it. A run that goes far beyond would time out, and show no score."""
    return max(2, 1.2 * wanted_s / max(added_s, 1.2 * wanted_s / _LARGEST_STEP))


def _how_much_worse(before: Tried, after: Tried) -> float:
    old, new = abs(before.score or 0), abs(after.score or 0)
    more, less = (new, old) if before.subject.check.goal == "lower" else (old, new)
    return more / less if less else float("inf")


def _share_in_scope(tried: Tried, compiled: Collection[str]) -> float:
    """Of the time that the score covers, which may leave out the making of inputs. 1 where it cannot be told."""
    subject, sample = tried.subject, tried.trials["run"].sample
    files, base = subject.scope.files, subject.setup.base_commit
    if subject.check.profile == "off" or not (sample and sample.score):
        return 1.0
    check = replace(subject.check, profile="auto")
    # TypeScript, a bundle or an installed package runs as a copy, and a profile names only that.
    copied = bool(tried.used_by(*tried.makers).intersection(files) - tried.used_by("run") - set(compiled))
    with subject.checkouts() as checkouts:
        if copied:
            files = (*files, *_built_code(subject, checkouts))
        job = TakeProfile(check=check, setup=subject.setup, reference=base, candidate=base, files=files)
        share = job.execute(checkouts, Context()).in_scope
    # The copy may have been put outside the workspace.
    if share is None or (copied and not share):
        return 1.0
    if subject.check.timed:
        return share
    if sample.score.unit not in SECONDS:
        return 1.0
    covered = sample.score.value * float(SECONDS[sample.score.unit]) / sample.resources.wall_s
    # A time for one call of many says nothing of how much of the run it covers, and a short one has few samples.
    if covered < _LEAST_COVERED or covered * sample.resources.wall_s < _SHORTEST_PROFILED_S:
        return 1.0
    return min(1.0, share / min(1.0, covered))


def _built_code(subject: Subject, checkouts: CheckoutPair) -> list[str]:
    with suppress(Failure):  # The profile fails as well then.
        checkouts.prepare("candidate", SEED)
    checkout = checkouts.checkout("candidate")
    made = (checkout.root / path for path in subject.config.by_products)
    files = (file for top in made for file in (top, *top.rglob("*")) if file.name.endswith(CODE))
    return [os.path.relpath(file, checkout.path) for file in files]
