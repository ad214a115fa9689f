"""The fleet's YAML file."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from yaml import Node, ScalarNode

from autoimprove.errors import UsageError
from autoimprove.extras.fleet.typed_yaml import Document, is_blank, items
from autoimprove.journal.goals import store_for
from autoimprove.spec.keys import parse_flag
from autoimprove.spec.numbers import parse_number
from autoimprove.spec.units import parse_dollars, parse_duration
from autoimprove.system.resources import render
from autoimprove.system.store import Store
from autoimprove.text import one_line, slug

_TOP = ("projects", "token_threshold", "autostart")
_PROJECT = ("path", "benchmarks", "time_limit_minutes", "goal")
_THRESHOLD = ("api_budget_usd", "context_remaining_pct")
_PLACES = {
    **dict.fromkeys(_TOP, "at the start of a line, with no indentation"),
    **dict.fromkeys(_PROJECT, "in an entry of `projects`, lined up with its `path`"),
    **dict.fromkeys(_THRESHOLD, "under `token_threshold`, indented"),
}


@dataclass(frozen=True)
class Entry:
    # Unique in its fleet, and safe as the name of a file or a window.
    name: str
    folder: Path
    line: int
    benchmarks: tuple[str, ...] = ()
    time_limit_s: float | None = None
    goal: str = "improve.md"

    @property
    def store(self) -> Store:
        return store_for(self.folder, self.goal)


@dataclass(frozen=True)
class Fleet:
    file: Path
    projects: tuple[Entry, ...]
    daily_cap_usd: float | None = None
    autostart: bool = False
    sets_context_threshold: bool = False


def default_file() -> Path:
    usual = platformdirs.user_config_path("autoimprove") / "fleet.yaml"
    return next((each for each in (usual, usual.with_suffix(".yml")) if each.exists()), usual)


def load_fleet(file: Path | None) -> Fleet:
    """Raises UsageError, whose message starts with `FILE:LINE:`."""
    file = Path(os.path.abspath(os.path.expanduser(file or default_file())))
    example = render("fleet/example.yaml").rstrip()
    if not file.exists():
        raise UsageError(f"There is no {file}.", f"Write it, or name another with --config:\n\n{example}")
    document = Document(file, _PLACES)
    top = document.fields(document.root, _TOP, "the file") if document.root else {}
    projects: list[Entry] = []
    for node in items(top.get("projects")):
        projects.append(_entry(document, node, projects))
    if not projects:
        raise document.fault(
            top.get("projects"), "no project is listed.", f"List them like this:\n\n{example}"
        )
    limits: dict[str, Node] = {}
    if (threshold := top.get("token_threshold")) and not is_blank(threshold):
        limits = document.fields(threshold, _THRESHOLD, "`token_threshold`")
    return Fleet(
        file,
        tuple(projects),
        daily_cap_usd=document.value(limits, "api_budget_usd", parse_dollars, "10"),
        autostart=bool(document.value(top, "autostart", parse_flag, "true")),
        sets_context_threshold="context_remaining_pct" in limits,
    )


def _entry(document: Document, node: Node, earlier: list[Entry]) -> Entry:
    bare = isinstance(node, ScalarNode) and not node.value.startswith("path:")
    fields = {"path": node} if bare else document.fields(node, _PROJECT, "a project")
    if "path" not in fields or not (written := document.text(fields["path"], "`path`")):
        raise document.fault(
            node, "this project has no `path`.", "Start it with `- path: ~/code/my-project`."
        )
    folder = Path(os.path.realpath(document.path.parent / os.path.expanduser(os.path.expandvars(written))))
    named = document.text(fields["goal"], "`goal`") if "goal" in fields else ""
    goal = os.path.normpath(f"{named.removesuffix('.md') or 'improve'}.md")
    if twin := next((each for each in earlier if (each.folder, each.goal) == (folder, goal)), None):
        raise document.fault(node, f"{folder} is already listed on line {twin.line}.", "Keep one of the two.")
    commands = (document.text(each, "a benchmark") for each in items(fields.get("benchmarks")))
    return Entry(
        unused_name(
            slug(f"{folder.name} {named.removesuffix('.md')}", "project", 24), {each.name for each in earlier}
        ),
        folder,
        fields["path"].start_mark.line + 1,
        tuple(filter(None, commands)),
        document.value(fields, "time_limit_minutes", _minutes, "90"),
        goal,
    )


def unused_name(wanted: str, taken: set[str]) -> str:
    names = (wanted, *(f"{wanted}-{number}" for number in range(2, len(taken) + 2)))
    return next(name for name in names if name not in taken)


def _minutes(text: str) -> float:
    """In seconds. A unit, as in `2h`, wins over the key's name."""
    if re.search(r"[a-z]$", text, re.IGNORECASE):
        return parse_duration(text)
    if (minutes := parse_number(text)) <= 0:
        raise ValueError(f"`{one_line(text, 40)}` must be above 0. Leave the key out for no limit.")
    return minutes * 60
