"""A test suite in the making, and the checks that it must pass before anyone relies on it."""

import shlex
from dataclasses import dataclass, field, replace

from autoimprove.spec.model import Spec
from autoimprove.wizard.guide import Guide, ScratchCheckout

STEADY_RUNS = 3


@dataclass(frozen=True)
class NewTests:
    command: str
    # Entries for `test-files` that cover the new files.
    protected: tuple[str, ...]
    files: dict[str, bytes] = field(default_factory=dict)

    def applied_to(self, spec: Spec) -> Spec:
        test_files = tuple(dict.fromkeys((*spec.check.test_files, *self.protected)))
        return replace(spec, check=replace(spec.check, test=self.command, test_files=test_files))


def after_build(build: str | None, test: str) -> str:
    """One command for both, for where the files change between runs."""
    return f"bash -c {shlex.quote(build)} || exit\n{test}" if build else test


def fault_in(scratch: ScratchCheckout, new: NewTests, build: str | None = None) -> str | None:
    """Why the tests cannot be trusted on the unchanged code, if they cannot."""
    command = after_build(build, new.command)
    for path, content in new.files.items():
        scratch.put(path, content)
    for run in range(1, STEADY_RUNS + 1):
        done = scratch.run(command, pipefail=True, seed=run)
        if not done.ok:
            return f"`{new.command}` {done.failure} on run {run} of {STEADY_RUNS}:\n{done.tail(1500)}"
    for path in new.files:
        scratch.put(path, b"} this is not ( valid in any language\n")
    if new.files and scratch.run(command, pipefail=True).ok:
        return f"`{new.command}` never runs the new files: it still passes when they are garbled."
    return None


def install(guide: Guide, spec: Spec, new: NewTests) -> Spec:
    """Write the files and point improve.md at them. Returns the spec as it now reads."""
    for path, content in new.files.items():
        guide.write(path, content, executable=content.startswith(b"#!"))
    updated = new.applied_to(spec)
    if updated.check.test != spec.check.test:
        guide.set_field("test", new.command)
    if updated.check.test_files != spec.check.test_files:
        guide.set_field("test-files", updated.check.test_files)
    return updated
