"""The perf eval: times a Python function on fresh inputs, or failing that a command."""

import ast
import contextlib
import io
import re
import zipfile
from pathlib import Path

from autoimprove.core.dialog import Question
from autoimprove.core.text import count, number, one_line, some
from autoimprove.onboarding.evals import functions
from autoimprove.onboarding.evals.commands import likely_command, time_command
from autoimprove.onboarding.evals.harness import DoesNotWork, Harness, existing_spec, failures, open_trial
from autoimprove.onboarding.evals.setup import EvalSetup
from autoimprove.onboarding.guide import Guide
from autoimprove.spec.extract import extract, metrics

FUNCTION = r"[\w.]+:[\w.]+"
MOST_SUGGESTIONS = 4
MOST_REFERENCE_BYTES = 20 * 2**20
RUN_SECONDS = 0.25
FEWEST_CALLS, MOST_CALLS = 12, 12_000
# Below this, moving the values between processes is much of what is timed.
TINY_MICROSECONDS = 5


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
            return _time_function(guide, answer, _samples(guide, answer, known, calls))
        except DoesNotWork as error:
            if answer == default:
                defaults.pop(0)
            # With nobody to ask, only a new default can change the answer.
            if not dialog.interactive and not (answer == default and any(defaults)):
                raise
            dialog.warn(error.message)


def _in_scope_first(guide: Guide, ranked: list[functions.Function]) -> list[functions.Function]:
    spec = existing_spec(guide)
    roots = functions.import_roots(guide.project.files())
    modules = [functions.module_of(path.rstrip("/"), roots) for path in (spec.change.scope if spec else ())]
    return sorted(ranked, key=lambda f: not any(re.match(rf"{re.escape(m)}[.:]", f.target) for m in modules))


def _samples(
    guide: Guide, target: str, known: list[functions.Function], calls: dict[str, list[str]]
) -> list[str]:
    name = re.split(r"[.:]", target)[-1]
    function = next((each for each in known if each.target == target), None)
    guess = functions.guessed_arguments(function) if function else None
    found = calls.get(name, [])
    default = "tests" if found else "made-up" if guess else None
    if found:
        guide.dialog.say(
            f"The tests and docs have {count(len(found), 'call')}: {name}({one_line(found[0], 70)})"
        )
    elif guess:
        guide.dialog.say(f"A made-up call: {name}({one_line(guess, 70)})")
    text = "Which arguments are typical? Write them as in a call: 'some text', width=40."
    answer = guide.dialog.ask(Question("eval-arguments", text, default))
    if answer == "tests" and found:
        return found
    if answer == "made-up" and guess:
        return [guess]
    with contextlib.suppress(SyntaxError, ValueError):
        call = ast.parse(f"f({answer})", mode="eval").body
        if isinstance(call, ast.Call) and (arguments := functions.literal_arguments(call)):
            return [arguments]
    raise DoesNotWork(
        f"`{one_line(answer)}` is not a list of Python literals, with the data first.",
        "Put quotes round text, and brackets round a list.",
    )


def _time_function(guide: Guide, target: str, samples: list[str]) -> EvalSetup:
    files = guide.project.files()
    roots = functions.import_roots(files)
    reference = _frozen_copy(guide.project.folder, files, roots, target)
    with open_trial(guide) as trial:
        harness = Harness(guide, trial, "bench.py", "inputs.py")
        harness.put("reference.zip", reference)
        harness.put("samples.txt", "\n".join([f"# Arguments of {target}, one call a line.", *samples, ""]))
        microseconds, _ = _rehearse(harness, target, roots, FEWEST_CALLS * 2)
        calls = min(max(round(RUN_SECONDS * 1e6 / microseconds), FEWEST_CALLS), MOST_CALLS)
        microseconds, found = _rehearse(harness, target, roots, calls)
    if found["distinct_outputs"] < 2:
        raise DoesNotWork(
            f"{target} gave the same output for every input, so its outputs would prove nothing.",
            "Give other arguments, or a function that returns its result.",
        )
    harness.install()
    detail = f"{target} takes {number(microseconds)} µs a call, on {found['inputs']:.0f} fresh inputs a run"
    guide.dialog.step("Eval", True, detail)
    guide.dialog.say(
        f"Inputs are variations on {harness.path('samples.txt')}. Make those like your real ones."
    )
    if microseconds < TINY_MICROSECONDS:
        guide.dialog.warn("Calls this short are mostly overhead, so gains will look smaller than they are.")
    return EvalSetup(harness.command("bench.py"), "SCORE: {value}", "lower", files=(f"{harness.folder}/",))


def _rehearse(harness: Harness, target: str, roots: list[str], calls: int) -> tuple[float, dict[str, float]]:
    harness.configure(system=target, roots=roots, calls=calls)
    done = harness.run(harness.command("bench.py"))
    if not done.ok:
        varies = ": expected " in done.stdout
        problem = "does not give the same output twice" if varies else "could not be timed"
        raise DoesNotWork(
            f"{target} {problem}:\n{failures(done, 1)}",
            "Give other arguments, another function or a command.",
        )
    return extract(None, done.stdout).value, metrics(done.stdout)


def _frozen_copy(folder: Path, files: list[str], roots: list[str], target: str) -> bytes:
    """The project's code as it is now, which the harness asks for the right outputs."""
    top = re.split(r"[.:]", target)[0]
    package = [p for p in files if re.match(rf"{top}(\.|$)", functions.module_of(p, roots))]
    if not any(path.endswith(".py") for path in package):
        raise DoesNotWork(
            f"This project has no module {top}.", "Name it as you would import it: pkg.mod:name."
        )
    paths = sorted(p for p in {*package, *functions.source_files(files)} if not p.startswith("../"))
    paths = [path for path in paths if (folder / path).is_file() and "__pycache__" not in path]
    if sum((folder / path).stat().st_size for path in paths) > MOST_REFERENCE_BYTES:
        raise DoesNotWork(f"{top} is too big to keep a copy of, to check outputs against.", "Time a command.")
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path in paths:
            archive.writestr(zipfile.ZipInfo(path), (folder / path).read_bytes(), zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
