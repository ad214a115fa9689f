"""Readiness: whether this machine has an agent and a sandbox, and whether the commands are safe to start at all."""

import shutil
from collections.abc import Generator

from autoimprove.dialog import Reporter
from autoimprove.errors import AutoimproveError
from autoimprove.execute.executors import executor_for
from autoimprove.measure import instructions
from autoimprove.readiness.plan import CheckAgent
from autoimprove.readiness.problem import Problem
from autoimprove.spec.model import Spec
from autoimprove.spec.retired import REASONS, retired_recipe
from autoimprove.system.git import INSTALL_LFS
from autoimprove.system.project import Project
from autoimprove.text import some


def retired(spec: Spec) -> Problem | None:
    if not (kind := retired_recipe(spec.check)):
        return None
    return Problem(
        "Eval",
        f"This improve.md has a recipe that is no longer safe. {REASONS[kind]}",
        f"Move improve.md away and run `autoimprove init --type {kind}`.",
        "retired",
        "an unsafe recipe",
    )


def problems(
    project: Project, spec: Spec, check_agent: CheckAgent, reporter: Reporter
) -> Generator[Problem, None, bool]:
    """Returns whether commands can be run."""
    yield from agent_problems(spec, check_agent, reporter)
    _warn_without_lfs(project, reporter)
    try:
        executor = executor_for(spec.check.sandbox)
    except AutoimproveError as error:
        yield Problem.raised("Sandbox", error, "none works here")
        return False
    if spec.check.sandbox == "off":
        reporter.warn("Sandbox: off. The agent and its code can read and write wherever you can.")
    else:
        reporter.step("Sandbox", True, executor.summary)
        if executor.warning:
            reporter.warn(executor.warning)
    try:
        if "instructions" in spec.check.extractors:
            instructions.counter()
    except AutoimproveError as error:
        yield Problem.raised("Eval", error, "instructions cannot be counted")
        return False
    return True


def agent_problems(spec: Spec, check_agent: CheckAgent, reporter: Reporter) -> list[Problem]:
    try:
        if label := check_agent(spec):
            reporter.step("Agent", True, label)
    except AutoimproveError as error:
        return [Problem.raised("Agent", error, spec.agent.provider)]
    return []


def _warn_without_lfs(project: Project, reporter: Reporter) -> None:
    """Where git was never told of LFS, nothing fails until a command reads a pointer in place of its data."""
    if not shutil.which("git-lfs") and (stored := project.repo.lfs_files()):
        names = some([project.from_root(path) for path in stored])
        reporter.warn(f"git-lfs is not on PATH, so workspaces lack the content of {names}. {INSTALL_LFS}")
