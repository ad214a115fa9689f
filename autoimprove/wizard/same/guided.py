"""Offering a `same` script, for `init` and `bootstrap`."""

from collections.abc import Sequence
from typing import NamedTuple

from autoimprove.spec.languages import CODE
from autoimprove.spec.model import Spec
from autoimprove.wizard.bootstrap.gaps import aim_of
from autoimprove.wizard.bootstrap.offers import accepted
from autoimprove.wizard.guide import Guide
from autoimprove.wizard.same.node_calls import write_for_node
from autoimprove.wizard.same.python_calls import write_for_python
from autoimprove.wizard.same.varied_inputs import write_for_inputs
from autoimprove.wizard.same.writer import Script, Writer

# In the order to try them.
_WRITERS: tuple[Writer, ...] = (write_for_python, write_for_node, write_for_inputs)


class Same(NamedTuple):
    command: str
    # For `test-files`.
    protected: tuple[str, ...]


def offer_same(guide: Guide, spec: Spec, scope: Sequence[str], *, confirm: bool) -> Same | None:
    """Write one, if the goal should not change behaviour. With `confirm`, the commands are the user's to confirm."""
    dialog, check = guide.dialog, spec.check
    keeps_behaviour = check.metered or aim_of(spec, list(scope)) in ("faster", "smaller")
    if (
        check.same
        or not guide.project.repo.resolve("HEAD")
        or not (check.scored and check.run and keeps_behaviour and any(path.endswith(CODE) for path in scope))
    ):
        return None
    question = (
        "Write a script that checks each change against the "
        "original code? It runs the tests and the benchmark once."
    )
    if not accepted(dialog, "same", question, default=True):
        return None
    if confirm:
        guide.confirm_commands(spec)
    folder = guide.free_path("same")
    with guide.scratch_checkout(spec) as scratch:
        for write in _WRITERS:
            script = Script(guide, spec, scratch, scope, folder)
            if write(script):
                break
        else:
            dialog.warn(
                "No `same` script was written: no call into the scope, and no command, gave steady results."
            )
            return None
    for name, content in sorted(script.files.items()):
        guide.write(f"{folder}/{name}", content)
    dialog.step("Same", True, f"{folder}/ checks {script.summary}. It is yours to read and edit")
    return Same(script.command, (f"{folder}/", *script.protected))
