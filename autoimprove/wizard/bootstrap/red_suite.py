"""What to do about tests that fail before anything was changed."""

import re
import shlex
from dataclasses import replace

from autoimprove.dialog import Question
from autoimprove.errors import NotReady
from autoimprove.execute.completed import Completed
from autoimprove.spec.model import Spec
from autoimprove.text import count, some, strip_escapes
from autoimprove.wizard.bootstrap.offers import offer
from autoimprove.wizard.guide import Guide
from autoimprove.wizard.trial import open_trial, run_with_links

_MISSING = (
    r"No module named '?([\w.]+)|Cannot find (?:module|package) '([^']+)|([\w./-]+): (?:command )?not found"
)
_MOST_SKIPPED = 20


def with_green_suite(guide: Guide, spec: Spec) -> Spec:
    """The spec once its tests pass, or it has none. Nothing can be added to red tests, or measured with them."""
    mended = False
    while test := spec.check.test:
        guide.confirm_commands(spec)
        with open_trial(guide, spec) as scratch:
            done = run_with_links(guide, scratch, test, pipefail=True)
        if done.ok:
            break
        guide.dialog.step("Tests", False, f"`{test}` {done.failure}")
        guide.dialog.say(done.tail(1500))
        if mended and not guide.dialog.interactive:
            raise _still_red(guide, test, done)
        mended = True
        spec = replace(spec, check=replace(spec.check, test=repair_red_suite(guide, spec, done)))
    return spec


def repair_red_suite(guide: Guide, spec: Spec, failure: Completed) -> str | None:
    """Returns the `test` command to go on with, if any. Raises NotReady if the user would rather stop."""
    dialog, test = guide.dialog, spec.check.test or ""
    output = strip_escapes(f"{failure.stdout}\n{failure.stderr}")
    if missing := re.search(_MISSING, output):
        name = next(filter(None, missing.groups()))
        dialog.warn(f"{name} seems to be missing. Install it, or name its folder under `link` or `setup`.")
    failed = _skippable(test, output)
    options = {
        "stop": "mend the tests yourself",
        "retry": "run them again",
        "command": "use another test command",
        **({"skip": f"leave out {count(len(failed), 'failing test')}: {some(failed, 3)}"} if failed else {}),
        "drop": "go on without these tests",
    }
    dialog.say("With failing tests, every experiment would be thrown away. You can:")
    for name, meaning in options.items():
        dialog.say(f"  {name:<8} {meaning}")
    # Weakening the check is never a default.
    choice = offer(dialog, Question("red-tests", "Which?", "stop", tuple(options)), "stop")
    if choice == "stop" or (choice == "retry" and not dialog.interactive):
        raise _still_red(guide, test, failure)
    if choice == "command":
        changed = dialog.ask(Question("test", "Which command runs the tests?")).strip()
    elif choice == "skip":
        changed = test + "".join(f" --deselect {shlex.quote(name)}" for name in failed)
    else:
        changed = "" if choice == "drop" else test
    if changed != test:
        guide.set_field("test", changed)
    return changed or None


def _still_red(guide: Guide, test: str, failure: Completed) -> NotReady:
    return NotReady(
        f"The tests fail on the unchanged code: `{test}` {failure.failure}.",
        f"Mend them, or `test` in {guide.spec_name}, then run this again.",
    )


def _skippable(test: str, output: str) -> list[str]:
    """pytest's failing tests, if they are few, others pass, and options can be added to the command."""
    if not re.search(r"\bpytest\b[^;|&#]*$", test) or not re.search(r"\b\d+ passed", output):
        return []
    failed = list(dict.fromkeys(re.findall(r"(?m)^(?:FAILED|ERROR) (\S+::\w+(?:\[.*?\])?)(?: - |$)", output)))
    return failed if len(failed) <= _MOST_SKIPPED else []
