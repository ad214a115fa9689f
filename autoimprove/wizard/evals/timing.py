"""The perf eval: times a Python function on fresh inputs, or a command that the user names."""

import ast
import contextlib
import re
import shutil
import statistics
from typing import Any

from autoimprove.dialog import Question
from autoimprove.spec.extract import extract, metrics
from autoimprove.text import count, one_line
from autoimprove.wizard.evals import arguments, functions
from autoimprove.wizard.evals.commands import time_command
from autoimprove.wizard.evals.functions import Function
from autoimprove.wizard.evals.harness import Harness, failures
from autoimprove.wizard.evals.ranking import worth_timing
from autoimprove.wizard.evals.reference import freeze
from autoimprove.wizard.evals.setup import EvalSetup
from autoimprove.wizard.guide import Guide
from autoimprove.wizard.init.roles import BENCHMARKS
from autoimprove.wizard.trial import DoesNotWork, open_trial

_FUNCTION = re.compile(r"[\w.]+:[\w.]+(\(.*\))?")
MOST_SUGGESTIONS = 4
GROWN_CHARACTERS = 3000
RUN_SECONDS = 0.25
FEWEST_CALLS, MOST_CALLS = 24, 12_000
FEWEST_LARGE_CALLS = 8
# For the trial of the large inputs, on which some functions would never end.
LARGE_TIMEOUT_S = 5
# Of input in one run. For a fast function, making more would take far longer than the calls.
MOST_CHARACTERS = 1_000_000
# Below this, moving the values between processes is a visible part of what is timed.
TINY_MICROSECONDS = 10
_TRY_ANOTHER = "Give arguments, as in module:name('some text', width=40), or another function, or a command."

Settings = dict[str, Any]


def timing_eval(guide: Guide) -> EvalSetup:
    dialog = guide.dialog
    defaults = suggest_functions(guide)
    while True:
        default = defaults[0] if defaults else None
        text = "What should be timed? A Python function as module:name, or a command."
        answer = dialog.ask(Question("eval-system", text, default))
        try:
            return time_function(guide, answer) if names_function(answer) else time_command(guide, answer)
        except DoesNotWork as error:
            if answer == default:
                defaults.pop(0)
            # With nobody to ask, only a new default can change the answer.
            if not dialog.interactive and not (answer == default and defaults):
                raise
            dialog.warn(str(error) if dialog.interactive else error.message)


def names_function(answer: str) -> bool:
    return bool(_FUNCTION.fullmatch(answer))


def suggest_functions(guide: Guide) -> list[str]:
    """The likeliest functions to time, as `module:name`. The user is shown them."""
    folder, files = guide.project.folder, guide.project.files()
    known = functions.public_functions(folder, files)
    benchmarks = [path for path in files if path.endswith(".py") and BENCHMARKS.entry(path)]
    called = re.findall(r"(\w+)\(", "".join(functions.read_source(folder / path) for path in benchmarks))
    ranked = worth_timing(known, arguments.literal_calls(folder, files), set(called)) if known else []
    suggested = [each.target for each in _in_scope_first(guide, ranked)][:MOST_SUGGESTIONS]
    if suggested:
        guide.dialog.say(f"Functions that could be timed: {', '.join(suggested)}")
        guide.dialog.say(f"  To give typical arguments yourself, write {suggested[0]}(ARGUMENTS).")
    return suggested


def _in_scope_first(guide: Guide, ranked: list[Function]) -> list[Function]:
    spec = guide.spec_if_any()
    roots = functions.import_roots(guide.project.files())
    modules = [functions.module_of(path.rstrip("/"), roots) for path in (spec.change.scope if spec else ())]
    return sorted(ranked, key=lambda f: not any(re.match(rf"{re.escape(m)}[.:]", f.target) for m in modules))


def _find_samples(guide: Guide, target: str) -> tuple[list[str], int]:
    """What stands between the brackets of some calls, and how many variations of one are joined into an input.

    From the tests and docs, else from the signature, else from the user.
    """
    folder, files, name = guide.project.folder, guide.project.files(), re.split(r"[.:]", target)[-1]
    function = next((f for f in functions.public_functions(folder, files) if f.target == target), None)
    if found := arguments.literal_calls(folder, files).get(name):
        amount = count(len(found), "call")
        guide.dialog.say(f"Trying {amount} from the tests and docs, such as {name}({one_line(found[0], 60)})")
        # Tests use tiny inputs, on which a better algorithm can lose.
        typical = statistics.median(map(len, found))
        grow = function is not None and arguments.takes_bulk_data(function)
        return found, max(round(GROWN_CHARACTERS / typical), 1) if grow else 1
    if function and (guess := arguments.guessed_arguments(function)):
        guide.dialog.say(f"Trying a made-up call: {name}({one_line(guess, 70)})")
        return [guess], 1
    text = "Which arguments are typical? Write them as in a call: 'some text', width=40."
    return [_typed_call(guide.dialog.ask(Question("eval-arguments", text)))], 1


def _typed_call(typed: str) -> str:
    with contextlib.suppress(SyntaxError, ValueError):
        call = ast.parse(f"f({typed})", mode="eval").body
        if isinstance(call, ast.Call) and (literals := arguments.literal_arguments(call)):
            return literals
    raise DoesNotWork(
        f"`{one_line(typed)}` is not a list of Python literals, with the data first.",
        "Put quotes round text, and brackets round a list.",
    )


def time_function(guide: Guide, answer: str) -> EvalSetup:
    """`answer` is `module:name`, with or without arguments in brackets."""
    target, _, typed = answer.removesuffix(")").partition("(")
    samples, repeat = ([_typed_call(typed)], 1) if typed.strip() else _find_samples(guide, target)
    reference = freeze(guide.project, target)
    with open_trial(guide) as scratch:
        for path in reference.generated:
            if not (scratch.path / path).exists():
                shutil.copy(guide.project.folder / path, scratch.path / path)
        harness = Harness(guide, scratch, "bench.py", "inputs.py")
        harness.put("reference.zip", reference.archive)
        heading = f"# Arguments of {target}, one call a line."
        harness.put("samples.txt", "\n".join([heading, *samples, ""]))
        settings: Settings = {"system": target, "roots": reference.roots, "repeat": repeat}
        try:
            microseconds, settings = _calibrate(harness, settings, samples)
        except DoesNotWork:
            if repeat == 1:
                raise
            microseconds, settings = _calibrate(harness, {**settings, "repeat": 1}, samples)
        large_calls = _calibrate_large(harness, settings)
        harness.configure(**settings, large_calls=large_calls)
    harness.install()
    dialog = guide.dialog
    dialog.step("Eval", True, f"{target} takes {microseconds:,.1f} µs a call, on fresh inputs each run")
    dialog.say(f"The inputs are variations on {harness.path('samples.txt')}. Make it like your real work.")
    if not large_calls:
        dialog.warn(
            "Inputs ten times the size were refused or took too long, so there is no `large` benchmark. "
            f"For one, rewrite `make` in {harness.path('inputs.py')} and set `large_calls` in settings.json."
        )
    if microseconds < TINY_MICROSECONDS:
        dialog.warn("Calls this short are partly overhead, so gains will look smaller than they are.")
    run, files = harness.command("bench.py"), (f"{harness.folder}/",)
    return EvalSetup(run, "benchmarks", "lower", files=files, link=reference.generated)


def _calibrate(harness: Harness, settings: Settings, samples: list[str]) -> tuple[float, Settings]:
    """The microseconds of a typical call, and the settings for about RUN_SECONDS of them."""
    size = statistics.fmean(map(len, samples)) * settings["repeat"]
    calls, most = FEWEST_CALLS, min(MOST_CALLS, round(MOST_CHARACTERS / size))
    while True:
        tried = {**settings, "calls": calls}
        done = harness.run(harness.command("bench.py"), tried)
        if not done.ok:
            varies = ": expected " in done.stdout
            problem = "does not give the same output twice" if varies else "could not be timed"
            raise DoesNotWork(f"{settings['system']} {problem}:\n{failures(done, 1)}", _TRY_ANOTHER)
        microseconds = extract("BENCH typical={value}", done.stdout).value
        wanted = min(round(RUN_SECONDS * 1e6 / microseconds), most)
        if calls > FEWEST_CALLS or wanted <= calls:
            break
        calls = wanted
    if metrics(done.stdout)["distinct_outputs"] < 2:
        problem = "gave the same output for every input, so checking its outputs would prove nothing"
        raise DoesNotWork(f"{settings['system']} {problem}.", _TRY_ANOTHER)
    return microseconds, tried


def _calibrate_large(harness: Harness, settings: Settings) -> int:
    """How many large inputs a run can afford. None at all, if the function cannot take them."""
    trial = {**settings, "calls": FEWEST_CALLS, "large_calls": FEWEST_LARGE_CALLS, "timeout": LARGE_TIMEOUT_S}
    done = harness.run(harness.command("bench.py"), trial)
    if not done.ok:
        return 0
    microseconds = extract("BENCH large={value}", done.stdout).value
    affordable = min(round(RUN_SECONDS * 1e6 / microseconds), settings["calls"] // 10)
    # Twice the trial's, so that no seed leaves too few that the function accepts.
    return int(max(affordable, 2 * FEWEST_LARGE_CALLS))
