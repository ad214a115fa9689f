"""A named loop's own journal, lock, workspaces and confirmations, apart from the project's run."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from autoimprove.errors import NotReady
from autoimprove.extras.loops.journals import FOLDER
from autoimprove.system.project import Project
from autoimprove.system.store import Store
from autoimprove.text import slug
from autoimprove.wizard.guide import Guide


class LoopProject(Project):
    def __init__(self, folder: Path, name: str) -> None:
        super().__init__(folder)
        digest = hashlib.sha256(os.fsencode(name)).hexdigest()[:8]
        self.key = f"{self.key}-{digest}"
        self.area = self.work_home / "workspaces" / self.key
        label = name if slug(name) == name else f"{slug(name)}-{digest}"
        self.store = Store(self.folder, f"{FOLDER}/{label}")


class LoopGuide(Guide):
    def set_field(self, key: str, value: str | Sequence[str]) -> None:
        """A loop file may be shared between projects, so it is never edited for one."""
        raise NotReady(
            f"{self.spec_path} was left as it is.", f"Set `{key.title()}:` there, and run this again."
        )
