"""A test that needs no model: a command must go on printing what it prints now."""

import shlex

from autoimprove.dialog import Question
from autoimprove.spec.model import Spec
from autoimprove.system.resources import render
from autoimprove.text import count, one_line
from autoimprove.wizard.bootstrap.offers import offer
from autoimprove.wizard.bootstrap.suite import NewTests, fault_in
from autoimprove.wizard.guide import Guide
from autoimprove.wizard.trial import DoesNotWork, open_trial, until_it_works

_NONE = "none"
_MOST_BYTES = 2**20


def pin_output(guide: Guide, spec: Spec) -> NewTests | None:
    """Ask for a command, and make a test of its output. None if the user names none."""
    guide.dialog.say("A test can pin what a command prints now, so that any change to it fails.")

    def ask_and_pin() -> NewTests | None:
        command = offer(
            guide.dialog, Question("pin", "Which command's output should be pinned?", _NONE), _NONE
        )
        return None if command.lower() in (_NONE, "no", "n", "") else _pinned(guide, spec, command)

    return until_it_works(guide.dialog, ask_and_pin)


def _pinned(guide: Guide, spec: Spec, command: str) -> NewTests:
    folder = guide.free_path("tests/pinned" if not (guide.project.folder / "tests").is_file() else "pinned")
    script, expected = f"{folder}/check.sh", f"{folder}/expected.txt"
    text = render("bootstrap/pin.sh", script=script, expected=expected, command=shlex.quote(command)).encode()
    with open_trial(guide, spec) as scratch:
        scratch.put(script, text)
        done = scratch.run(f"bash {script} --update")
        if not done.ok:
            raise DoesNotWork(
                f"`{command}` {done.failure}.\n{done.tail(600)}".strip(), "Give a command that works."
            )
        if not 0 < (scratch.path / expected).stat().st_size <= _MOST_BYTES:
            raise DoesNotWork(
                f"`{command}` prints nothing on stdout, or over 1 MiB.",
                "Add `2>&1` for stderr, or `| cksum` for much.",
            )
        output = (scratch.path / expected).read_bytes()
        files = {script: text, expected: output}
        if fault := fault_in(scratch, NewTests(f"bash {script}", (), files)):
            raise DoesNotWork(
                f"The output of `{command}` is not the same every time. {fault}",
                "Filter out times and the like, as in `COMMAND | grep -v elapsed`.",
            )
    lines = output.decode(errors="replace").splitlines()
    guide.dialog.step("Pinned", True, f"{count(len(lines), 'line')}, starting `{one_line(lines[0], 60)}`")
    return NewTests(_after(spec.check.test, f"bash {script}"), (f"{folder}/",), files)


def _after(first: str | None, second: str) -> str:
    if not first:
        return second
    # Its own shell, so that a `cd`, an `exit` or a comment in the first cannot affect the second.
    simple = not set(first) & set(";|&#\n") and not first.startswith(("cd ", "exit", "exec "))
    return f"{first if simple else f'bash -o pipefail -c {shlex.quote(first)}'} && {second}"
