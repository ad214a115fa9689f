"""A drafting agent's `exec` tool. Its own shell would run the project's code with the network and its keys."""

import threading
from collections.abc import Callable
from dataclasses import replace

from autoimprove.agent.timed_toolbox import TimedToolbox, command_reply
from autoimprove.agent.tools import ToolReply
from autoimprove.execute import process
from autoimprove.execute.checkout import SetupFailed
from autoimprove.execute.isolated import IsolatedCheckout
from autoimprove.measure import seeds
from autoimprove.readiness import needs
from autoimprove.spec.encoding import decode
from autoimprove.spec.model import Spec
from autoimprove.spec.parser import parse_spec
from autoimprove.system.checkout_removal import temporary_name
from autoimprove.wizard.drafting import rules
from autoimprove.wizard.drafting.draft import Files, commit_of
from autoimprove.wizard.guide import Guide


class DraftTools(TimedToolbox):
    """Runs a command on the draft as it stands, after its `setup` and `build`, with no more access than a proof has."""

    def __init__(self, guide: Guide, head: str, draft: Callable[[], Files]) -> None:
        super().__init__(("exec",), threading.Event())
        self._project, self._spec_name, self._head, self._draft = guide.project, guide.spec_name, head, draft
        self._checkout: IsolatedCheckout | None = None

    def close(self) -> None:
        if self._checkout:
            self._checkout.delete()

    def _exec(self, command: str) -> ToolReply:
        project, files, spec = self._project, self._draft(), Spec("")
        if file := files.get(self._spec_name):
            spec = parse_spec(decode(file.data).text, filename=self._spec_name, require_run=False)
        problems = [
            *rules.file_problems(project, files, in_checkout=False),
            *rules.access_problems(project, spec),
        ]
        if problems:
            return ToolReply(False, "\n".join(f"{each.text} {each.remedy}" for each in problems))
        commit = commit_of(project, self._head, files)
        checkout = self._checkout_for(spec, commit)
        try:
            checkout.load(commit, self.over)
        except SetupFailed as error:
            return ToolReply(False, f"`setup` failed.\n{command_reply(error.completed).text}")
        env = {seeds.VARIABLE: "1"}
        if spec.check.build:
            built = checkout.run(process.bash(spec.check.build), role="build", env=env, cancel=self.over)
            if not built.ok:
                return ToolReply(False, f"`build` failed.\n{command_reply(built).text}")
        checkout.keep_outputs()
        try:
            return command_reply(checkout.run(process.bash(command), role="tool", env=env, cancel=self.over))
        finally:
            checkout.sweep()

    def _checkout_for(self, spec: Spec, commit: str) -> IsolatedCheckout:
        """The last one if it will do, so that dependencies are installed once."""
        project = self._project
        # The agent wrote the holdout, and may try it.
        config = replace(needs.trial_config(project, spec, commit), hidden=())
        if not self._checkout or self._checkout.config != config:
            self.close()
            self._checkout = IsolatedCheckout(project, config, temporary_name())
        return self._checkout
