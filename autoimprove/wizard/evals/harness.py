"""The eval's folder: tried in a throwaway checkout, and written to the project only once it works."""

import json
import shlex
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from autoimprove.dialog import Dialog
from autoimprove.errors import NotReady, SpecError, UsageError
from autoimprove.execute.completed import Completed
from autoimprove.spec.model import Spec
from autoimprove.spec.parser import load_spec
from autoimprove.system.resources import bundled
from autoimprove.text import one_line
from autoimprove.wizard.fixes_missing import run_with_links
from autoimprove.wizard.guide import Guide, ScratchCheckout
from autoimprove.wizard.init.stacks.python import own_python
from autoimprove.wizard.init.survey import Survey

CALL_TIMEOUT_S = 120
T = TypeVar("T")


class DoesNotWork(NotReady):
    """An answer was tried and failed. Where there is a person, they are asked for another."""


def until_it_works(dialog: Dialog, ask_and_try: Callable[[], T]) -> T:
    while True:
        try:
            return ask_and_try()
        except (DoesNotWork, UsageError) as error:
            if not dialog.interactive:
                raise
            dialog.warn(str(error))


class Harness:
    def __init__(self, guide: Guide, scratch: ScratchCheckout, *scripts: str) -> None:
        self.folder = guide.free_path("evals")
        self._guide = guide
        self._trial = scratch
        self._files: dict[str, bytes] = {}
        self._python = _python_for(guide, scratch)
        for script in ("system.py", "worker.py", *scripts):
            self.add_script(script)

    def add_script(self, name: str) -> None:
        self.put(name, bundled(f"protocols/evals/{name}").read_bytes())

    def path(self, name: str) -> str:
        return f"{self.folder}/{name}"

    def command(self, script: str, *arguments: str) -> str:
        # -B keeps __pycache__ out of a project that does not ignore it.
        return f"{self._python} -B {shlex.join([self.path(script), *arguments])}"

    def put(self, name: str, content: str | bytes) -> None:
        self._files[name] = content.encode() if isinstance(content, str) else content
        self.put_for_trial(name, self._files[name])

    def put_for_trial(self, name: str, content: bytes) -> None:
        path = self._trial.path / self.path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)

    def configure(self, **settings: Any) -> None:
        self.put("settings.json", json.dumps({"timeout": CALL_TIMEOUT_S, **settings}, indent=2) + "\n")

    def run(self, command: str) -> Completed:
        return run_with_links(self._guide, self._trial, command)

    def install(self) -> None:
        for name, content in sorted(self._files.items()):
            self._guide.write(self.path(name), content)


def _python_for(guide: Guide, scratch: ScratchCheckout) -> str:
    for name in (".venv", "venv"):
        if (scratch.path / name / "bin/python").exists():
            return f"{name}/bin/python"
    # A manager such as Poetry has an environment for a workspace only once `setup` has made it.
    spec, managed = existing_spec(guide), own_python(Survey(guide.project.folder)) or ""
    return managed if spec and spec.check.setup and " run " in managed else "python3"


def failures(done: Completed, limit: int = 3) -> str:
    """The first few FAIL lines of a harness, or else the end of what it printed."""
    lines = [line for line in done.stdout.splitlines() if line.startswith("FAIL ")]
    return "\n".join(f"  {one_line(line, 400)}" for line in lines[:limit] or done.tail(600).splitlines())


def open_trial(guide: Guide) -> AbstractContextManager[ScratchCheckout]:
    """A throwaway checkout, with improve.md's `setup` and `link` if there are any."""
    spec = existing_spec(guide)
    # A draft of init's own lies elsewhere, and holds no command that came with the repository's improve.md.
    if spec and spec.check.setup and guide.spec_path.is_relative_to(guide.project.folder):
        guide.confirm_commands(spec)
    return guide.scratch_checkout(spec)


def existing_spec(guide: Guide) -> Spec | None:
    """improve.md, unless it is missing or still too incomplete to read."""
    try:
        return load_spec(guide.spec_path, require_run=False) if guide.spec_path.is_file() else None
    except SpecError:
        return None
