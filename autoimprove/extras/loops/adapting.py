"""From a loop file to the Spec that the engine runs, filled in from the project's stack and its improve.md."""

import re
from dataclasses import replace
from pathlib import Path

from autoimprove.errors import NotReady
from autoimprove.extras.loops.definition import Definition
from autoimprove.spec.checkers import LOOPS_FOLDER
from autoimprove.spec.goal import PASS, Stop
from autoimprove.spec.model import Agent, Change, Check, Spec
from autoimprove.spec.parser import load_spec
from autoimprove.system.resources import render
from autoimprove.wizard.init.stack import Stack, detect_stack
from autoimprove.wizard.init.survey import is_test

# Not `${test}`, which is bash's.
_PLACEHOLDER = re.compile(r"(?<!\$)\{(test|build|lint|typecheck)\}")


class Adapter:
    """Reads the project's files, and runs nothing of the project's."""

    def __init__(self, folder: Path) -> None:
        file = folder / "improve.md"
        self._own = load_spec(file, require_run=False) if file.is_file() else Spec("")
        stack = detect_stack(folder)
        self._stack: Stack = replace(stack, test=self._own.check.test or stack.test)

    def command(self, loop: Definition) -> str:
        """In `{build} && {lint} && {test}`, a step that the project lacks is left out."""
        lacking = [job for job in _PLACEHOLDER.findall(loop.command) if not getattr(self._stack, job)]
        steps = loop.command.split("&&")
        kept = "&&".join(step for step in steps if step.strip() not in [f"{{{job}}}" for job in lacking])
        if not kept.strip() or any(job in lacking for job in _PLACEHOLDER.findall(kept)):
            raise NotReady(
                f"No {' or '.join(dict.fromkeys(lacking))} command was found in this project.",
                f"Copy {loop.path} into {LOOPS_FOLDER}/, and write the command there.",
            )
        alone = _PLACEHOLDER.fullmatch(kept.strip())

        def fill(found: re.Match[str]) -> str:
            command: str = getattr(self._stack, found[1])
            if alone or not re.search(r"[;|#\n]|\bcd ", command):
                return command
            return f"({command}\n)" if re.search(r"[#\n]", command) else f"({command})"

        return _PLACEHOLDER.sub(fill, kept).strip()

    def spec(self, loop: Definition) -> Spec:
        own = self._own.check
        # A scope that names tests means them, as in a loop that raises coverage.
        tests = () if any(map(is_test, loop.scope)) else (*self._stack.test_files, *own.test_files)
        check = Check(
            goal=PASS,
            test=self.command(loop),
            test_files=tuple(dict.fromkeys(tests)),
            timeout_s=loop.timeout_s or Check.timeout_s,
            setup=loop.setup or own.setup or self._stack.setup,
            link=own.link,
            holdout_files=own.holdout_files,
            sandbox=loop.sandbox or own.sandbox,
            allow=(*own.allow, *loop.allow),
        )
        return Spec(
            name=loop.name,
            instructions=render("loops/goal.md", loop=loop).strip(),
            change=Change(scope=loop.scope or (".",), exclude=loop.protect),
            check=check,
            stop=Stop(rounds=loop.rounds, cost_usd=loop.cost_usd, budget_s=loop.budget_s),
            agent=self._agent(loop),
        )

    def _agent(self, loop: Definition) -> Agent:
        if loop.provider or loop.agent_command:
            return Agent(provider=loop.provider or "command", command=loop.agent_command)
        own = self._own.agent
        # `tune` only searches numbers, and the commands around experiments belong to that run.
        return Agent() if own.provider == "tune" else replace(own, before=None, after=None)
