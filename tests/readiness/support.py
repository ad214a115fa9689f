"""Readiness as a function, on a repository with an improve.md and no agent."""

from dataclasses import replace

from autoimprove.readiness.answers import Answers
from autoimprove.readiness.check import Readiness
from autoimprove.spec.parser import parse_spec
from autoimprove.system.project import Project
from tests.support.scripted import BENCH, CHECK, improve_md, lib

BASE = {"lib.py": lib(100), "bench.py": BENCH, "check.py": CHECK, ".gitignore": "__pycache__/\n*.local\n"}
COMMANDS = {"test": "python3 -S check.py", "run": "python3 -S bench.py"}


def spec_of(**settings):
    return parse_spec(improve_md("true", **{**COMMANDS, **settings}))


def readiness(repo, files=None, *, grants=(), options=None, **settings):
    """Commit the files, if any are given, and take every step but the baseline."""
    if files is not None:
        repo.commit({**BASE, **files})
    spec = spec_of(**settings)
    found = Readiness(
        Project(repo.path), spec, replace(Answers.confirming(spec), grants=grants), **options or {}
    )
    found.found = list(found.problems())
    return found


def proofs(repo, files=None, *, draft=False, **settings):
    """The same with no search for access, so the commands are not run as the user would too."""
    return readiness(repo, files, options={"closed": True, "draft": draft}, **settings)


def kinds(problems):
    return [each.kind for each in problems]
