"""The perf eval: times a Python function on fresh inputs, or failing that a command."""

import ast
import contextlib
import re
import shutil
import statistics
from dataclasses import dataclass
from typing import Any

from autoimprove.core.dialog import Question
from autoimprove.core.text import count, one_line, some
from autoimprove.onboarding.evals import functions
from autoimprove.onboarding.evals.commands import likely_command, time_command
from autoimprove.onboarding.evals.functions import Function
from autoimprove.onboarding.evals.harness import DoesNotWork, Harness, existing_spec, failures, open_trial
from autoimprove.onboarding.evals.reference import freeze
from autoimprove.onboarding.evals.setup import EvalSetup
from autoimprove.onboarding.guide import Guide
from autoimprove.spec.extract import DEFAULT, extract, metrics

FUNCTION = r"[\w.]+:[\w.]+"
MOST_SUGGESTIONS = 4
GROWN_CHARACTERS = 3000
RUN_SECONDS = 0.25
FEWEST_CALLS, MOST_CALLS = 24, 12_000
# Of input in one run. For a fast function, making more would take far longer than the calls.
MOST_CHARACTERS = 1_000_000
# Below this, moving the values between processes is a visible part of what is timed.
TINY_MICROSECONDS = 10
_TRY_ANOTHER = "Give other arguments, another function or a command."


@dataclass(frozen=True)
class _Samples:
    # Each is what stands between the brackets of a call.
    calls: list[str]
    # How many variations of a sample's first argument are joined into one input.
    repeat: int = 1


def timing_eval(guide: Guide) -> EvalSetup:
    dialog, folder, files = guide.dialog, guide.project.folder, guide.project.files()
    known = functions.public_functions(folder, files)
    calls = functions.literal_calls(folder, files) if known else {}
    suggested = [each.target for each in _in_scope_first(guide, functions.worth_timing(known, calls))]
    if len(suggested) > 1:
        dialog.say(f"Functions that could be timed: {some(suggested)}")
    defaults = [*suggested[:MOST_SUGGESTIONS], likely_command(guide)]
    while True:
        default = defaults[0] if defaults else None
        text = "What should be timed? A Python function as module:name, or a command."
        answer = dialog.ask(Question("eval-system", text, default))
        try:
            if not re.fullmatch(FUNCTION, answer):
                return time_command(guide, answer)
            name = re.split(r"[.:]", answer)[-1]
            function = next((each for each in known if each.target == answer), None)
            return _time_function(guide, answer, _ask_for_samples(guide, name, function, calls.get(name, [])))
        except DoesNotWork as error:
            if answer == default:
                defaults.pop(0)
            # With nobody to ask, only a new default can change the answer.
            if not dialog.interactive and not (answer == default and any(defaults)):
                raise
            dialog.warn(str(error) if dialog.interactive else error.message)


def _in_scope_first(guide: Guide, ranked: list[Function]) -> list[Function]:
    spec = existing_spec(guide)
    roots = functions.import_roots(guide.project.files())
    modules = [functions.module_of(path.rstrip("/"), roots) for path in (spec.change.scope if spec else ())]
    return sorted(ranked, key=lambda f: not any(re.match(rf"{re.escape(m)}[.:]", f.target) for m in modules))


def _ask_for_samples(guide: Guide, name: str, function: Function | None, found: list[str]) -> _Samples:
    guess = functions.guessed_arguments(function) if function else None
    if found:
        amount = count(len(found), "call")
        guide.dialog.say(f"The tests and docs have {amount}, such as {name}({one_line(found[0], 60)})")
    elif guess:
        guide.dialog.say(f"A made-up call: {name}({one_line(guess, 70)})")
    text = "Which arguments are typical? Write them as in a call: 'some text', width=40."
    answer = guide.dialog.ask(Question("eval-arguments", text, "tests" if found else guess and "made-up"))
    if answer == "tests" and found:
        # Tests use tiny inputs, on which a better algorithm can lose.
        typical = statistics.median(map(len, found))
        grow = function is not None and functions.takes_bulk_data(function)
        return _Samples(found, repeat=max(round(GROWN_CHARACTERS / typical), 1) if grow else 1)
    if answer == "made-up" and guess:
        return _Samples([guess])
    with contextlib.suppress(SyntaxError, ValueError):
        call = ast.parse(f"f({answer})", mode="eval").body
        if isinstance(call, ast.Call) and (arguments := functions.literal_arguments(call)):
            return _Samples([arguments])
    raise DoesNotWork(
        f"`{one_line(answer)}` is not a list of Python literals, with the data first.",
        "Put quotes round text, and brackets round a list.",
    )


def _time_function(guide: Guide, target: str, samples: _Samples) -> EvalSetup:
    reference = freeze(guide.project, target)
    with open_trial(guide) as trial:
        for path in reference.generated:
            if not (trial.path / path).exists():
                shutil.copy(guide.project.folder / path, trial.path / path)
        harness = Harness(guide, trial, "bench.py", "inputs.py")
        harness.put("reference.zip", reference.archive)
        heading = f"# Arguments of {target}, one call a line."
        harness.put("samples.txt", "\n".join([heading, *samples.calls, ""]))
        settings = {"system": target, "roots": reference.roots}
        try:
            microseconds, inputs = _calibrate(harness, settings, samples)
        except DoesNotWork:
            if samples.repeat == 1:
                raise
            microseconds, inputs = _calibrate(harness, settings, _Samples(samples.calls))
    harness.install()
    dialog = guide.dialog
    dialog.step("Eval", True, f"{target} takes {microseconds:,.1f} µs a call, on {inputs} fresh inputs a run")
    dialog.say(f"The inputs are variations on {harness.path('samples.txt')}. Make it like your real work.")
    if microseconds < TINY_MICROSECONDS:
        dialog.warn("Calls this short are partly overhead, so gains will look smaller than they are.")
    run, files = harness.command("bench.py"), (f"{harness.folder}/",)
    return EvalSetup(run, DEFAULT, "lower", files=files, link=reference.generated)


def _calibrate(harness: Harness, settings: dict[str, Any], samples: _Samples) -> tuple[float, int]:
    """Leave the harness set to about RUN_SECONDS of calls. Returns the time of one, and how many."""
    size = statistics.fmean(map(len, samples.calls)) * samples.repeat
    calls, most = FEWEST_CALLS, min(MOST_CALLS, round(MOST_CHARACTERS / size))
    for _ in range(2):
        harness.configure(**settings, calls=calls, repeat=samples.repeat)
        done = harness.run(harness.command("bench.py"))
        if not done.ok:
            varies = ": expected " in done.stdout
            problem = "does not give the same output twice" if varies else "could not be timed"
            raise DoesNotWork(f"{settings['system']} {problem}:\n{failures(done, 1)}", _TRY_ANOTHER)
        microseconds, found = extract(DEFAULT, done.stdout).value, metrics(done.stdout)
        calls = max(min(round(RUN_SECONDS * 1e6 / microseconds), most), FEWEST_CALLS)
    if found["distinct_outputs"] < 2:
        problem = "gave the same output for every input, so checking its outputs would prove nothing"
        raise DoesNotWork(f"{settings['system']} {problem}.", _TRY_ANOTHER)
    return microseconds, round(found["inputs"])
