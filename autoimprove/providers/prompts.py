"""Laying out a brief and the project's files so that a vendor's cache works from one experiment to the next.

Caches match a prompt's exact start. So what changes least comes first, in blocks that can each be marked.
"""

from collections.abc import Sequence

from autoimprove.agent.brief import split_brief
from autoimprove.agent.provider import Workspace
from autoimprove.providers.project_files import Shown
from autoimprove.system.resources import render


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
