"""`sandbox: off`."""

from pathlib import Path

from autoimprove.execute.access import Access
from autoimprove.execute.completed import Completed
from autoimprove.execute.executor import Command
from autoimprove.execute.layers import Stack


class Unconfined:
    name = "none"
    summary = "off"
    warning = "Sandbox: off. The agent and its code can read your keys, and write wherever you can."
    mounts = False

    def can_layer(self, folder: Path) -> bool:
        return False

    def run(self, command: Command, access: Access, stack: Stack) -> Completed:
        return command.start()
