"""Measuring a suite: break the code in small ways, and count how often the tests notice."""

import os
import re
import time
from dataclasses import dataclass

from autoimprove.execute import process
from autoimprove.spec.model import Spec
from autoimprove.text import count, duration
from autoimprove.wizard.bootstrap.breaks import choose_breaks
from autoimprove.wizard.bootstrap.suite import after_build
from autoimprove.wizard.guide import Guide, ScratchCheckout
from autoimprove.wizard.init.survey import CODE, READ_BYTES

_FEWEST_BREAKS, _MOST_BREAKS = 5, 20
_AIM_SECONDS = 60
_MOST_FILES = 200


@dataclass(frozen=True)
class Strength:
    tried: int
    caught: int
    missed: tuple[str, ...]


def measure_strength(guide: Guide, spec: Spec, scope: list[str]) -> Strength | None:
    """None if the tests are red to begin with, or there is nothing to break."""
    dialog, test = guide.dialog, spec.check.test or ""
    command = after_build(spec.check.build, test)
    guide.confirm_commands(spec)
    with guide.scratch_checkout(spec) as scratch:
        whole = scratch.run(command, pipefail=True)
        if not whole.ok:
            dialog.step("Strength", False, f"not measured: `{test}` {whole.failure}")
            return None
        texts = _breakable_texts(scratch, scope)
        breaks = choose_breaks(
            texts, min(_MOST_BREAKS, max(_FEWEST_BREAKS, int(_AIM_SECONDS / whole.seconds)))
        )
        if not breaks:
            dialog.say(
                "The scope has no operator or number to break, so the tests' strength is not measured."
            )
            return None
        estimate = duration(len(breaks) * whole.seconds)
        dialog.say(f"Breaking the code in {count(len(breaks), 'small way')}, in a copy (about {estimate})...")
        missed = []
        for each in breaks:
            _edit(scratch, each.path, each.applied_to(texts[each.path]))
            # A break that never ends is caught too, by the timeout.
            argv, limit = process.bash(command, pipefail=True), 5 + 5 * whole.seconds
            if scratch.checkout.run(argv, timeout_s=limit, env={"AUTOIMPROVE_SEED": "0"}).ok:
                missed.append(str(each))
            _edit(scratch, each.path, texts[each.path])
    strength = Strength(len(breaks), len(breaks) - len(missed), tuple(sorted(missed)))
    _show(guide, strength)
    return strength


def _breakable_texts(scratch: ScratchCheckout, scope: list[str]) -> dict[str, str]:
    files = {path: scratch.path / path for path in scope if re.search(rf"{CODE}|\.sql$", path)}
    return {
        path: file.read_bytes().decode(errors="surrogateescape")
        for path, file in list(files.items())[:_MOST_FILES]
        if file.is_file() and not file.is_symlink() and file.stat().st_size <= READ_BYTES
    }


def _edit(scratch: ScratchCheckout, path: str, text: str) -> None:
    """Stamps each edit with a later second, or Python would run the bytecode of an edit of equal size."""
    file = scratch.path / path
    before = file.stat()
    scratch.put(path, text.encode(errors="surrogateescape"))
    file.chmod(before.st_mode)
    stamp = max(time.time(), before.st_mtime) + 1
    os.utime(file, (stamp, stamp))


def _show(guide: Guide, strength: Strength) -> None:
    detail = f"the tests caught {strength.caught} of {count(strength.tried, 'break')}"
    guide.dialog.step("Strength", 2 * strength.caught > strength.tried, detail)
    for missed in strength.missed:
        guide.dialog.say(f"  missed  {missed}")
    if not strength.caught:
        guide.dialog.warn(
            "None was caught. Check that the tests run this checkout, and not an installed copy."
        )
