"""The eval's folder: tried in a throwaway checkout, and written to the project only once it works."""

import json
import shlex
from typing import Any

from autoimprove.execute.completed import Completed
from autoimprove.system.resources import bundled
from autoimprove.text import one_line
from autoimprove.wizard.guide import Guide, ScratchCheckout
from autoimprove.wizard.init.stacks.python import own_python
from autoimprove.wizard.init.survey import Survey
from autoimprove.wizard.trial import run_with_links

CALL_TIMEOUT_S = 120


class Harness:
    def __init__(self, guide: Guide, scratch: ScratchCheckout, *scripts: str) -> None:
        self.folder = guide.free_path("evals")
        self._guide = guide
        self.scratch = scratch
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
        self.scratch.put(self.path(name), self._files[name])

    def configure(self, **settings: Any) -> None:
        self.put("settings.json", json.dumps({"timeout": CALL_TIMEOUT_S, **settings}, indent=2) + "\n")

    def run(self, command: str, settings: dict[str, Any]) -> Completed:
        self.configure(**settings)
        return run_with_links(self._guide, self.scratch, command)

    def install(self) -> None:
        for name, content in sorted(self._files.items()):
            self._guide.write(self.path(name), content)


def _python_for(guide: Guide, scratch: ScratchCheckout) -> str:
    for name in (".venv", "venv"):
        if (scratch.path / name / "bin/python").exists():
            return f"{name}/bin/python"
    # A manager such as Poetry has an environment for a workspace only once `setup` has made it.
    spec, managed = guide.spec_if_any(), own_python(Survey(guide.project.folder)) or ""
    return managed if spec and spec.check.setup and " run " in managed else "python3"


def failures(done: Completed, limit: int = 3) -> str:
    """The first few FAIL lines of a harness, or else the end of what it printed."""
    lines = [line for line in done.stdout.splitlines() if line.startswith("FAIL ")]
    return "\n".join(f"  {one_line(line, 400)}" for line in lines[:limit] or done.tail(600).splitlines())
