"""What a person has agreed to run. Kept outside the repository, so a clone never arrives confirmed."""

from pathlib import Path
from typing import Any

from autoimprove.system.files import read_json, write_json
from autoimprove.system.project import Project, home

FORMAT = 1


def recall(project: Project, subject: str) -> Any:
    """The JSON value last confirmed for a subject, such as `commands`, or None."""
    return _read(project).get("confirmed", {}).get(subject)


def remember(project: Project, subject: str, value: Any) -> None:
    confirmed = {**_read(project).get("confirmed", {}), subject: value}
    write_json(_path(project), {"format": FORMAT, "project": str(project.folder), "confirmed": confirmed})


def _path(project: Project) -> Path:
    return home() / "confirmations" / f"{project.key}.json"


def _read(project: Project) -> dict[str, Any]:
    stored = read_json(_path(project))
    return stored if isinstance(stored, dict) and stored.get("format") == FORMAT else {}
