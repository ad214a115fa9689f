"""`same` for any language: a command that reads a file or stdin, on variations of sample inputs."""

import re
import shlex

from autoimprove.dialog import Question
from autoimprove.spec.paths import matches
from autoimprove.spec.scope import command_scripts
from autoimprove.spec.values import split_list
from autoimprove.text import count
from autoimprove.wizard.bootstrap.offers import offer
from autoimprove.wizard.same.writer import Script
from autoimprove.wizard.trial import DoesNotWork, until_it_works

_NONE = "none"
_OR_SKIP = f"Give a command that works after `build` and `test`, and its inputs. `{_NONE}` goes on without."
_MOST_SAMPLES, _BUDGET_S = 40, 2.0


def write_for_inputs(script: Script) -> bool:
    try:
        return until_it_works(script.guide.dialog, lambda: _ask_and_write(script))
    except DoesNotWork as error:
        script.guide.dialog.warn(str(error))
        return False


def _ask_and_write(script: Script) -> bool:
    dialog, files = script.guide.dialog, script.guide.project.files()
    likely, sample = _from_the_benchmark(script, files)
    text = "Which command prints what the code makes of an input? {input} stands for a file; without it, stdin is used."
    if (command := offer(dialog, Question("same-command", text, likely), _NONE)).lower() == _NONE:
        return False
    named = split_list(
        offer(dialog, Question("same-inputs", "Which files are sample inputs?", sample), _NONE)
    )
    hidden = set(matches(script.spec.check.holdout_files, files))
    if not (samples := [path for path in matches(named, files) if path not in hidden][:_MOST_SAMPLES]):
        raise DoesNotWork("No file of the project matches that.", _OR_SKIP)
    check = script.spec.check
    if builds := check.build or check.test or check.run:
        script.scratch.run(builds)  # Any of them may be what builds the program.
    quoted = shlex.quote(samples[0])
    one = command.replace("{input}", quoted) if "{input}" in command else f"({command}) < {quoted}"
    first, *others = (script.scratch.run(one) for _ in range(3))
    ignore = {
        _shape(line)
        for other in others
        for line in set(first.stdout.split("\n")) ^ set(other.stdout.split("\n"))
    }
    if not first.ok or not any(
        line.strip() and _shape(line) not in ignore for line in first.stdout.split("\n")
    ):
        problem = "prints nothing that repeats." if first.ok else f"{first.failure}.\n{first.tail(300)}"
        raise DoesNotWork(f"`{one}` {problem}".strip(), _OR_SKIP)
    variations = max(20, min(300, round(_BUDGET_S / others[-1].seconds)))
    script.put_bundled("inputs/same.py")
    script.put_settings(
        command=command,
        samples=samples,
        ignore=sorted(ignore),
        variations=variations,
        seconds_a_case=max(5, round(10 * first.seconds)),
    )
    script.start_with("python3", "same.py")
    script.summary = f"`{command}` on {count(len(samples), 'sample input')} and {variations} variations"
    script.protected += samples
    done, unsteady = script.unsteady_lines(0)
    return done.ok and not unsteady


def _from_the_benchmark(script: Script, files: list[str]) -> tuple[str, str]:
    """If `run` reads one file of data: that command with {input} in the file's place, and the file."""
    run = script.spec.check.run or ""
    data = {word for word in re.findall(r"[\w./-]+", run) if word in files} - {
        *script.scope,
        *command_scripts(run, files),
    }
    if len(data) != 1:
        return _NONE, _NONE
    sample = data.pop()
    # One that prints its own score may print nothing else.
    if "&&" in run or not script.spec.check.metered:
        return _NONE, sample
    return re.sub(r"\s*>\s*/dev/null", "", run.replace(sample, "{input}")), sample


def _shape(line: str) -> str:
    """A regex for the line with any other numbers in it."""
    return r"[\d.]+".join(map(re.escape, re.split(r"\d[\d.]*", line)))
