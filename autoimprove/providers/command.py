"""`provider: command`: any program that edits files."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from autoimprove.agent.provider import Proposal, Provider, ProviderError, Workspace
from autoimprove.errors import NotReady
from autoimprove.execute.completed import Completed
from autoimprove.execute.process import bash
from autoimprove.providers import logins
from autoimprove.system.files import read_json

TRY_LATER = 75
_LARGEST_RESULT = 2**20


class CommandProvider(Provider):
    _cost_cap = False

    def check(self, *, cost_cap: bool) -> None:
        if not self.agent.command:
            raise NotReady(
                "The command provider has no command.", "Add `command: YOUR_PROGRAM` under ## Agent."
            )
        self._cost_cap = cost_cap

    def propose(self, brief: str, workspace: Workspace) -> Proposal:
        done, result, fault = self._call(brief, workspace, workspace.task)
        supersedes, follow_up = result.get("supersedes"), result.get("follow_up")
        listed = supersedes if isinstance(supersedes, list) else [supersedes]
        error = fault if done.ok else f"the agent {done.failure}"
        return Proposal(
            title=str(result.get("title") or done.stdout.strip().rpartition("\n")[2]),
            reasoning=str(result.get("reasoning") or ""),
            supersedes=tuple(int(str(each)) for each in listed if str(each).isdecimal()),
            notes=_text(result.get("notes")),
            follow_up="Go on from this first step." if follow_up is True else _text(follow_up),
            error=error,
            output=done.tail(4000) if error else "",
        )

    def ask(self, prompt: str, workspace: Workspace) -> str:
        done, _, _ = self._call(prompt, workspace, "ask")
        if not done.ok:
            raise ProviderError(
                f"The command {done.failure}: {done.tail(300)}", "Mend it, then run this again."
            )
        return done.stdout

    def _call(
        self, text: str, workspace: Workspace, task: str
    ) -> tuple[Completed, dict[str, Any], str | None]:
        assert self.agent.command
        path = workspace.scratch / "result.json"
        env = {
            "AUTOIMPROVE_EXPERIMENT": str(workspace.experiment),
            "AUTOIMPROVE_RESULT": str(path),
            "AUTOIMPROVE_TASK": task,
            **({"AUTOIMPROVE_MODEL": self.agent.model} if self.agent.model else {}),
        }
        done = workspace.run(
            bash(self.agent.command), stdin=text, env=env, login=logins.of_command(self.agent)
        )
        result, fault = _read_result(path)
        cost = result.get("cost_usd")
        if priced := isinstance(cost, int | float) and not isinstance(cost, bool) and 0 <= cost < 1e9:
            workspace.spend(float(result["cost_usd"]))
        if done.exit_code == TRY_LATER:
            raise ProviderError("the command asked to be tried later", kind="transient")
        if self._cost_cap and done.ok and not fault and not priced:
            raise ProviderError(
                "A cost cap is set, but the command reported no cost.",
                'Write {"cost_usd": ...} to the file named by $AUTOIMPROVE_RESULT, or remove `cost:`.',
            )
        return done, result, fault


def _text(value: object) -> str:
    return "\n".join(map(str, value)) if isinstance(value, list) else str(value or "")


def _read_result(path: Path) -> tuple[dict[str, Any], str | None]:
    """The result file's object, and what is wrong with it."""
    if not path.is_file() or not (size := path.stat().st_size):
        return {}, None
    with suppress(RecursionError):
        if size <= _LARGEST_RESULT and isinstance(result := read_json(path), dict):
            return result, None
    return {}, "the agent's $AUTOIMPROVE_RESULT file is not a JSON object of at most 1 MiB"
