"""Finished runs of the project whose score is a sum over files."""

from tests.support import parts


def finished(repo, steps, *, check="", **settings):
    """Merging is the subject, so the checks are as cheap as they can be."""
    commands = {"test": "python3 -S check.py", "run": "python3 -S bench.py"}
    check = f"sandbox: off\ncoverage: off\n{check}"
    return parts.finished(repo, steps, check=check, **{**commands, **settings})
