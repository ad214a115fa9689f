"""Which files to quote beside a brief, laid out so that a vendor's cache works from one experiment to the next.

Caches match a prompt's exact start. So what changes least comes first, in blocks that can each be marked.
"""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from autoimprove.agent.brief import split_brief
from autoimprove.agent.provider import Workspace
from autoimprove.providers.project_files import ProjectFiles, Refused, sendable
from autoimprove.system.resources import render

_SMALL_SCOPE, _HOT_FILES = 30, 5


@dataclass(frozen=True)
class Shown:
    """A file quoted in a prompt."""

    path: str
    text: str
    editable: bool
    # Quoted only because this turn's brief happens to name it.
    passing: bool = False

    @property
    def fence(self) -> str:
        return "`" * max(3, 1 + max(map(len, re.findall("`+", self.text)), default=0))


def files_to_show(
    brief: str, workspace: Workspace, room: int, *, can_read: bool = True
) -> tuple[list[Shown], list[str]]:
    """The files worth quoting that fit in `room` characters, and the wanted ones that are left out.

    Of a large scope, a model that `can_read` the rest is quoted only the first files, which are the hot ones.
    """
    project, files = ProjectFiles(workspace), list(workspace.files)
    most = _HOT_FILES if can_read and len(files) > _SMALL_SCOPE else len(files)
    wanted = [*files[:most], *workspace.context]
    lasting = {*wanted, *_named_in(split_brief(brief)[0], workspace)}
    # A drafting brief lists all the project's files, and each call would pay for them.
    named = [] if can_read and workspace.task == "setup" else _named_in(brief, workspace)
    shown, left_out = [], files[most:]
    for path in dict.fromkeys([*wanted, *named]):
        with suppress(Refused, OSError):
            if project.readable(path).stat().st_size <= room:
                text = project.read(path)
                room -= len(text)
                text = sendable(text).removesuffix("\n")
                shown.append(Shown(path, text, workspace.may_edit(path), passing=path not in lasting))
            elif path in wanted:
                left_out.append(path)
    quoted = {file.path for file in shown}
    return shown, [path for path in left_out if path not in quoted]


def _named_in(brief: str, workspace: Workspace) -> list[str]:
    """Such as the benchmark script: a model that cannot look around still needs to see it."""
    # The project's advice is quoted in the brief already, and the files that it names are beside the point.
    ours = re.sub(r"(?m)^(?:>|## The project's ).*", "", brief)
    words = map(os.path.normpath, re.findall(r"(?<![\w./-])[\w./-]{1,200}\.\w{1,8}\b", ours))
    return [word for word in words if word != "improve.md" and os.path.isfile(workspace.path / word)]


def in_blocks(brief: str, shown: Sequence[Shown], workspace: Workspace, closing: str = "") -> list[str]:
    """The run's rules, the files that no kept change has touched, those that one has, and then this turn."""
    standing, this_turn = split_brief(brief)
    touched = {path for each in workspace.history if each.kept for path in each.files_changed}
    by_path = sorted(shown, key=lambda file: file.path)
    passing = [file for file in by_path if file.passing]
    steady = [file for file in by_path if not file.passing and file.path not in touched]
    changing = [file for file in by_path if not file.passing and file.path in touched]
    lasting = [standing, _quoted(steady), _quoted(changing)]
    last = "\n".join(filter(None, (_quoted(passing), this_turn, closing)))
    return [*filter(str.strip, lasting), last]


def _quoted(files: Sequence[Shown]) -> str:
    return render("agent/files.md", shown=files) if files else ""
