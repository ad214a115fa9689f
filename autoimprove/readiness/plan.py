"""What readiness is asked for, and what it proves. The engine knows set-up by these types alone."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from autoimprove.dialog import Dialog, Reporter
from autoimprove.journal.baseline import Baseline
from autoimprove.journal.setup import Setup
from autoimprove.measure.job import Runner
from autoimprove.readiness.problem import Problem
from autoimprove.spec.model import Spec
from autoimprove.system.project import Project

# Raises unless the agent is usable, and returns its name.
CheckAgent = Callable[[Spec], str]


@dataclass(frozen=True)
class Options:
    # Applies the command line's flags to improve.md.
    adjust: Callable[[Spec], Spec] = lambda spec: spec
    check_agent: CheckAgent = lambda spec: ""
    allow_dirty: bool = False
    # In step mode, untracked files are no obstacle.
    count_untracked: bool = True
    # Where the baseline is measured, if not on this machine.
    runner: Runner | None = None


@dataclass(frozen=True)
class Plan:
    """An improve.md whose scope is locked, whose commands work, and whose baseline is measured."""

    # Its `allow` has the grants that were found and agreed, beside the written ones.
    spec: Spec
    setup: Setup
    baseline: Baseline
    # The branch that was made at the user's HEAD, if one was.
    backup: str = ""
    # What a person should know, though the run may go on.
    advice: tuple[Problem, ...] = ()
    scope_files: tuple[str, ...] = ()
    # How many experiments an hour should hold.
    per_hour: float | None = None


class Preparer(Protocol):
    """Whoever gets a project through readiness, asking and mending on the way. Each method may raise NotReady."""

    @property
    def project(self) -> Project: ...

    @property
    def spec_path(self) -> Path: ...

    @property
    def spec_name(self) -> str: ...

    @property
    def reporter(self) -> Reporter: ...

    @property
    def dialog(self) -> Dialog: ...

    def read_spec(self, options: Options) -> Spec: ...

    def plan(self, options: Options, base: str | None = None, earlier: Setup | None = None) -> Plan:
        """For the commit `base`, or else for a new start from HEAD, which gets a backup branch.

        `earlier` is what a run that goes on was set up with.
        """

    def confirm(self, spec: Spec, check_agent: CheckAgent | None = None) -> None:
        """For a run that is set up already: its terms are confirmed, and its sandbox and agent are there."""
