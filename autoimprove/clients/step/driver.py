"""Which chat drives the open run, and how often it has been pushed to no effect."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from autoimprove.clients.step import marker
from autoimprove.journal.schema import dump, load
from autoimprove.system.files import read_json, write_json

# Where an agent tells the commands it runs which chat they belong to.
_CHAT_VARIABLES = ("CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID")


@dataclass
class Driver:
    # The ids that the chat may go by. Empty until one is known.
    chats: list[str] = field(default_factory=list)
    pushes: int = 0
    # How many experiments there were at the last push.
    experiments: int = 0

    @classmethod
    def read(cls, folder: Path) -> "Driver":
        return load(read_json(folder / marker.DRIVER, {}), cls)

    def write(self, folder: Path) -> None:
        write_json(folder / marker.DRIVER, dump(self))


def note_driver(start: Path, *, anew: bool = False) -> None:
    """Note that this command's chat drives the run. `anew` also forgives the pushes so far."""
    if not (found := marker.find(str(start))):
        return
    driver = Driver.read(Path(found[1]))
    chats = [chat for name in _CHAT_VARIABLES if (chat := os.environ.get(name))]
    if anew or (chats and chats != driver.chats):
        Driver(chats).write(Path(found[1]))
