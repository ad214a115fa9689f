"""The draft so far, kept outside the repository, so that an interruption or a question costs no new turn."""

import base64
from dataclasses import dataclass, field
from pathlib import Path

from autoimprove.system.files import read_json, remove, write_json
from autoimprove.system.project import Project
from autoimprove.system.raw_files import File
from autoimprove.wizard.drafting.draft import Files


@dataclass
class SavedDraft:
    project: Project
    wish: str
    files: Files = field(default_factory=dict)
    cost_usd: float = 0.0

    @classmethod
    def load(cls, project: Project, wish: str) -> "SavedDraft":
        """An empty one, unless the last draft was for this very wish."""
        saved = cls(project, wish)
        stored = read_json(saved._path, {})
        if stored.get("wish") == wish:
            saved.cost_usd = stored["cost_usd"]
            saved.files = {
                path: File(mode, base64.b64decode(data)) for path, (mode, data) in stored["files"].items()
            }
        return saved

    def keep(self, files: Files) -> None:
        self.files = files
        self._save()

    def spend(self, cost_usd: float) -> None:
        self.cost_usd += cost_usd
        self._save()

    def forget(self) -> None:
        remove(self._path)

    @property
    def _path(self) -> Path:
        return self.project.home / "drafts" / f"{self.project.key}.json"

    def _save(self) -> None:
        files = {path: (file.mode, base64.b64encode(file.data).decode()) for path, file in self.files.items()}
        write_json(self._path, {"wish": self.wish, "cost_usd": self.cost_usd, "files": files})
