"""What a draft may not do. It is an agent's work, and it runs before a person has seen it."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence

from autoimprove.readiness.problem import Problem
from autoimprove.spec.blocks import split_lines
from autoimprove.spec.keys import KEYS, Key
from autoimprove.spec.model import Spec
from autoimprove.spec.outline import read_outline
from autoimprove.spec.parser import parse_spec
from autoimprove.spec.scope import Scope, command_scripts, matches
from autoimprove.spec.writer import with_field
from autoimprove.system import raw_files
from autoimprove.system.credentials import is_credential_file
from autoimprove.system.project import Project
from autoimprove.text import one_line, some
from autoimprove.wizard.drafting.draft import Files

STEP = "Draft"
MOST_FILES = 100
# A key that is in neither set is refused, so that a new one is closed to drafts until it is listed.
_DRAFTED = {
    "scope", "exclude", "context", "setup", "link", "build", "test", "test-files", "same", "run", "score", "goal",
    "guard", "also", "max-loss", "min-gain", "keep_if_equal", "runs", "pairing", "holdout", "holdout-files", "timeout",
    "cache", "artifacts", "coverage", "profile", "cpus", "gpus", "budget", "rounds", "target", "stale", "cost", "stuck",
}  # fmt: skip
# The user chooses the agent. What a draft says of it is left out without a word.
_USERS_CHOICE = {
    "provider", "model", "command", "base-url", "price", "judge", "review", "tools", "search", "parallel",
}  # fmt: skip
# Test runners and coding agents obey these, for the whole folder that they are in.
_STEERING = re.compile(
    r"(?i)(conftest|(site|user)customize)\.py|pytest\.(ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml|.*\.pth"
    r"|[\w.-]+\.config\.\w+|(GNU)?makefile|build\.rs|go\.work|\.gitignore"
)
_FOR_AGENTS = re.compile(r"(?i)(agents|claude|gemini)(\.\w+)?\.md|opencode\.jsonc?|program\.md")
# Shorter lines turn up in any text by chance.
_TELLING_CHARACTERS = 24


class FileRules:
    """Where a draft may put its files."""

    def __init__(self, project: Project, head: str, spec_name: str) -> None:
        self._spec_name = spec_name
        files = project.files(head)
        self._folders = {"", *(folder for path in files for folder in raw_files.folders_of(path))}
        # In lower case, since on macOS `Parser.py` would be written over `parser.py`.
        self._taken = {path.lower() for path in (*files, *self._folders)}

    def refusal(self, path: str) -> str | None:
        path = posixpath.normpath(path)
        folder, name = posixpath.split(path)
        if path == self._spec_name:
            return None
        if path.lower() in self._taken:
            return "it belongs to the project"
        if path.startswith(("/", "../")):
            return "it is outside the project folder"
        # Hidden files set up editors, agents and CI, which run outside the sandbox.
        if any(part.startswith(".") and part != ".gitignore" for part in path.split("/")):
            return "it is a hidden file"
        if _FOR_AGENTS.fullmatch(name):
            return "it would steer the agent"
        if _STEERING.fullmatch(name) and folder in self._folders:
            return "it could change how the existing tests run; put it in a new folder"
        return None

    def problems(self, changed: Sequence[str]) -> list[Problem]:
        refused = [f"{path} ({why})" for path in changed if (why := self.refusal(path))]
        text = f"A draft may only add files, so these changes were undone: {some(refused, 10)}."
        return [Problem(STEP, text, "Leave the code and the tests as they are.")] if refused else []


def file_problems(project: Project, files: Files, *, in_checkout: bool) -> Iterator[Problem]:
    """`in_checkout` says that the files are in the user's checkout already."""
    if len(files) > MOST_FILES:
        text = f"The draft has {len(files)} files, and {MOST_FILES} is the most."
        yield Problem(STEP, text, "Delete build output, and generate the inputs from the seed.")
    if links := [path for path, file in files.items() if file.is_link]:
        yield Problem(STEP, f"A draft may hold no symbolic link: {some(links)}.", "Delete it.")
    if built := [path for path, file in files.items() if file.data.startswith((b"\x7fELF", b"\xcf\xfa\xed"))]:
        yield Problem(STEP, f"These are compiled: {some(built)}.", "Delete them, and have `build` make them.")
    taken = [path for path in files if os.path.lexists(project.folder / path)]
    taken += raw_files.occupants(project.folder, files)
    if taken and not in_checkout:
        text = f"The user has uncommitted files of their own at {some(taken)}."
        yield Problem(STEP, text, "Choose other names.")


def access_problems(project: Project, spec: Spec) -> Iterator[Problem]:
    closed = [
        f"`{key.name}`" for key in KEYS if key.is_set(spec) and key.name not in _DRAFTED | _USERS_CHOICE
    ]
    # To link a file of credentials is to grant it.
    for path in spec.check.link:
        if project.to_root(path).startswith("..") or is_credential_file(project.folder / path):
            closed.append(f"`link: {path}`")
    if closed:
        text = f"A draft cannot widen its own access, and it sets {some(list(dict.fromkeys(closed)), 10)}."
        yield Problem(STEP, text, "Remove that. Fetch dependencies in `setup`, which has the network.")


def holdout_problems(spec: Spec, files: Files) -> Iterator[Problem]:
    """The agent that optimises reads the instructions, so they must not pass the holdout on."""
    hidden = matches(spec.check.holdout_files, list(files))
    for path in hidden:
        lines = (line.strip() for line in files[path].data.decode(errors="replace").splitlines())
        quoted = (line for line in lines if len(line) >= _TELLING_CHARACTERS and line in spec.instructions)
        if line := next(quoted, None):
            text = f"The instructions quote the holdout's {path}: {one_line(line, 60)}"
            yield Problem(STEP, text, "Say nothing there of what the holdout holds.")


def without_keys(text: str, unwanted: Callable[[Key], bool]) -> str:
    lines = split_lines(text)
    for field in reversed(read_outline(lines).fields):
        if unwanted(field.key):
            del lines[field.start : field.end]
    return "\n".join(lines).rstrip("\n") + "\n"


def with_files_closed(text: str, new: Sequence[str], project_files: Sequence[str]) -> str:
    """improve.md with the draft's own files out of every candidate's reach, and the holdout's out of sight."""
    check = parse_spec(text).check
    others = " ; ".join(command for command in check.commands if command != check.holdout)
    only_holdout = set(command_scripts(check.holdout or "", new)) - set(command_scripts(others, new))
    if showing := sorted(only_holdout - set(matches(check.holdout_files, new))):
        text = with_field(text, "holdout-files", (*check.holdout_files, *showing))
    scope = Scope(parse_spec(text), files=[*project_files, *new])
    if open_files := [path for path in new if not (scope.is_test_file(path) or scope.is_holdout(path))]:
        text = with_field(text, "test-files", (*check.test_files, *open_files))
    return text
