"""The run's history as files, for an agent to read. It is made from the journal and git, and holds no holdout."""

import json
import os
import re
import threading
from pathlib import Path

from autoimprove.journal.experiment import Experiment
from autoimprove.journal.state import RunState
from autoimprove.spec.scope import Scope
from autoimprove.system.files import write_atomically
from autoimprove.system.git import GitError
from autoimprove.system.project import Project
from autoimprove.system.secrets import redact
from autoimprove.text import clip, number

_LONGEST_FILE = 200_000
_LONGEST_REPLY = 60_000
_VERDICT_KEYS = (
    "id", "title", "status", "reason", "evidence", "parent_id", "score", "baseline_score", "delta_pct", "runs",
    "metrics", "objectives", "resources", "files_changed", "lines_changed", "flags", "untested", "cases",
    "benchmarks",
)  # fmt: skip
_HEADING = """\
# Experiments

Each has a folder, such as 001/, with verdict.json and whichever it has of
diff.patch, reasoning.md, output.txt and cases.txt.

| Folder | Made from | Status | Score | Title |
|---|---|---|---|---|
"""


class History:
    def __init__(self, project: Project, state: RunState, scope: Scope) -> None:
        self.folder = project.area / "history" / state.run_id
        self._project, self._state, self._scope = project, state, scope
        self._written: dict[int, Experiment] = {}
        self._rows: dict[int, str] = {}
        self._lock = threading.Lock()

    def update(self) -> Path:
        with self._lock:
            # A verdict is replaced when a kept change is withdrawn, or judged again on a later night.
            new = [each for each in self._state.experiments if self._written.get(each.id) is not each]
            for each in new:
                if not self._is_on_disk(each):
                    self._write_experiment(each)
                self._written[each.id] = each
                title = each.title.replace("|", "/")
                self._rows[each.id] = (
                    f"| {each.id:03} | {each.parent_id} | {each.status} | {number(each.score)} | {title} |\n"
                )
            if new or not (self.folder / "index.md").exists():
                self._write("index.md", _HEADING + "".join(self._rows.values()))
        return self.folder

    def read(self, path: str) -> str | None:
        """A file's text, or a folder's listing."""
        name = re.sub(r"^#?(\d{1,9})\b", lambda id_: f"{int(id_[1]):03}", path.strip())
        # Unlike Path's, this test is false for a name that is too long or holds a null.
        if not os.path.exists(self.folder / name):
            return None
        found = (self.folder / name).resolve()
        if not found.is_relative_to(self.folder.resolve()):
            return None
        text = (
            "\n".join(sorted(each.name for each in found.iterdir()))
            if found.is_dir()
            else found.read_text("utf-8", "replace")
        )
        return clip(text, _LONGEST_REPLY)

    def _is_on_disk(self, experiment: Experiment) -> bool:
        path = self.folder / f"{experiment.id:03}/verdict.json"
        if experiment.kept or experiment.id in self._state.withdrawn:
            return path.exists() and path.read_text("utf-8") == _encodable(redact(_verdict_text(experiment)))
        return path.exists()

    def _write_experiment(self, experiment: Experiment) -> None:
        failing = experiment.failing
        files = {
            "diff.patch": self._diff(experiment),
            "reasoning.md": experiment.reasoning,
            "output.txt": experiment.output or experiment.run_output,
            "cases.txt": "".join(
                f"{name}={value:g} {failing.get(name, '')}\n"
                for name, value in experiment.case_values.items()
            ),
            # Last, since it marks the folder as whole.
            "verdict.json": _verdict_text(experiment),
        }
        for name, text in files.items():
            if text:
                self._write(f"{experiment.id:03}/{name}", clip(redact(text), _LONGEST_FILE))

    def _diff(self, experiment: Experiment) -> str:
        if not (experiment.parent and experiment.commit):
            return ""
        repo, commits = self._project.repo, (experiment.parent, experiment.commit)
        try:
            if experiment.status != "rejected":
                return repo.diff(*commits)
            # An edit at a holdout file's path would show that file as its old side.
            paths = [
                each.path
                for each in repo.changes(*commits)
                if not self._scope.is_holdout(self._project.from_root(each.path))
            ]
            if not paths:
                return ""
            return repo.raw("diff-tree", "-p", *commits, "--", *paths[:200]).decode(errors="replace")
        except GitError:
            return ""  # The user has deleted the run's refs.

    def _write(self, name: str, text: str) -> None:
        write_atomically(self.folder / name, _encodable(text))
        (self.folder / name).chmod(0o444)


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _verdict_text(experiment: Experiment) -> str:
    stored = experiment.to_json()
    return json.dumps({key: stored[key] for key in _VERDICT_KEYS}, indent=2, ensure_ascii=False)
