"""A headless run from start to finish, for the `run` command, the fleet, named loops and the Python API alike."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from autoimprove.agent.provider import Provider
from autoimprove.clients.agents import Agents
from autoimprove.clients.opening import Opening, Request, interrupted_by_stop
from autoimprove.clients.step.lifecycle import hand_back
from autoimprove.engine import user_hooks
from autoimprove.engine.budget import ExternalLimits
from autoimprove.engine.hints import AskHint
from autoimprove.engine.loop import Loop
from autoimprove.engine.run import Parts, Run
from autoimprove.errors import EXIT_DID_NOT_HOLD, EXIT_FAILED, AutoimproveError, Cancelled, UsageError
from autoimprove.execute import reaper
from autoimprove.journal.file import load_state
from autoimprove.journal.live import Observer
from autoimprove.journal.state import RunState
from autoimprove.measure.job import Context, Runner
from autoimprove.objectives.choose import summary_of
from autoimprove.readiness import consent
from autoimprove.readiness.edit_probe import EditProbe
from autoimprove.readiness.plan import Options, Preparer
from autoimprove.spec.model import Spec
from autoimprove.spec.parser import load_spec
from autoimprove.system import background, machine

_START_S = 60.0
# The flags that a detached process is given again.
_PASSED_ON = ("provider", "command", "model", "rounds", "parallel", "cluster")


@dataclass(frozen=True)
class Flags:
    provider: str | None = None
    model: str | None = None
    rounds: int | None = None
    budget_s: float | None = None
    parallel: int | None = None
    cluster: str | None = None
    fresh: bool = False
    allow_dirty: bool = False
    again: bool = False
    command: str | None = None
    limits: ExternalLimits = field(default_factory=ExternalLimits)

    def __post_init__(self) -> None:
        if self.rounds is not None and (type(self.rounds) is not int or self.rounds < 1):
            raise UsageError(f"rounds cannot be {self.rounds!r}.", "Give a whole number of 1 or more.")
        if self.again and self.fresh:
            raise UsageError("--again goes on with a run, and --fresh starts anew.", "Give only one of them.")
        if self.command and self.provider not in (None, "command", "acp"):
            raise UsageError(
                f"--command has no effect on the provider {self.provider}.",
                "Give it with --provider command or --provider acp.",
            )

    def adjust(self, spec: Spec) -> Spec:
        agent, stop = spec.agent, spec.stop
        provider = self.provider or (
            "command" if self.command and agent.provider != "acp" else agent.provider
        )
        if provider != agent.provider:
            # A model or a price that was meant for another provider would mislead this one.
            agent = replace(agent, provider=provider, model=None, price=None)
        agent = replace(
            agent,
            model=self.model or agent.model,
            parallel=self.parallel or agent.parallel,
            command=self.command or agent.command,
        )
        stop = replace(stop, rounds=self.rounds or stop.rounds, budget_s=self.budget_s or stop.budget_s)
        return replace(spec, agent=agent, stop=stop)


class Cluster(Runner, AbstractContextManager[Any], Protocol):
    """Measures on other machines, for as long as it is entered."""

    def checking(self, adjust: Callable[[Spec], Spec]) -> Callable[[Spec], Spec]:
        """`adjust`, followed by a check that the cluster can serve that improve.md."""


class Launch:
    """Use `ready`, then `run` inside it. `provider` stands in for the one that improve.md names."""

    def __init__(
        self,
        preparer: Preparer,
        flags: Flags,
        opening: Callable[[Any, Request], Opening] = Opening,
        *,
        provider: Provider | None = None,
        cluster: Cluster | None = None,
    ) -> None:
        self._preparer, self._flags, self._cluster = preparer, flags, cluster
        self._agents = Agents(provider, shared_cap=flags.limits.dollars_left is not None)
        adjust = cluster.checking(flags.adjust) if cluster else flags.adjust
        options = Options(adjust, self._agents.check, allow_dirty=flags.allow_dirty, runner=cluster)
        parts = Parts(runner=cluster, limits=flags.limits)
        self._opening = opening(preparer, Request(options, flags.fresh, flags.again, parts))
        # Its improve.md, once the loop has begun.
        self._running: Spec | None = None

    @property
    def over(self) -> bool:
        """Whether readiness found a finished run, with nothing left to do."""
        return self._opening.over

    @contextmanager
    def ready(self) -> Iterator[Run]:
        """Take the project's lock and go through readiness."""
        project = self._preparer.project
        # `notify` may run `autoimprove pr` or `apply`, so it comes once the project is free.
        with self._notifying(), project.store.lock(), machine.awake(), self._cluster or nullcontext():
            with interrupted_by_stop(project.store):
                hand_back(project, self._preparer.dialog.say)
                run = self._opening.open()
            with closing(run):
                if not self.over:
                    with interrupted_by_stop(project.store):
                        self._prove_that_agents_can_edit(run)
                yield run

    def run(self, opened: Run, observer: Observer, ask_hint: AskHint | None = None) -> None:
        spec = self._agents.with_defaults(opened.spec)
        parts = self._agents.added_to(replace(opened.parts, observer=observer), spec)
        with closing(Run(opened.project, spec, opened.state, parts)) as run:
            run.sync_branch()
            if not self.over:
                self._running = spec
                Loop(run, self._agents.proposers, ask_hint).run()

    def detach(self) -> int:
        """Hand a run that is ready to a process in the background. Returns its id once it has begun."""
        store, flags = self._preparer.project.store, self._flags
        values = {name: getattr(flags, name) for name in _PASSED_ON} | {"budget": flags.budget_s}
        options = [f"--{name}={value}" for name, value in values.items() if value]
        command = background.command(
            "run", str(self._preparer.spec_path), "--headless", *options, cwd=store.project_folder
        )
        recorded, deadline = store.journal.stat().st_size, time.monotonic() + _START_S
        pid = background.detach(command, store.log)
        # Once it has written to the journal, `status` and `stop` find it.
        while store.journal.stat().st_size == recorded and time.monotonic() < deadline:
            if not reaper.is_alive(pid) and store.journal.stat().st_size == recorded:
                raise AutoimproveError("The background run ended at once.", f"Its output is in {store.log}.")
            time.sleep(0.05)
        return pid

    def _prove_that_agents_can_edit(self, run: Run) -> None:
        state = run.state
        probe = EditProbe(
            run.project,
            self._preparer.dialog,
            state.run_id,
            state.setup_for(run.spec).config,
            state.best_commit,
            run.briefs.files(),
            run.spend,
            run.budget.dollars_left,
        )
        probe.require(self._agents.proposers)

    @contextmanager
    def _notifying(self) -> Iterator[None]:
        try:
            yield
        except (KeyboardInterrupt, Cancelled):
            self._notify("Interrupted.")
            raise
        except Exception as error:
            self._notify(str(error) if isinstance(error, AutoimproveError) else repr(error))
            raise
        if self._running:
            self._notify()

    def _notify(self, error: str = "") -> None:
        """A night that could not even begin is told too, unless a person saw that, or the command is not confirmed."""
        project, dialog, spec = self._preparer.project, self._preparer.dialog, self._running
        with suppress(AutoimproveError, OSError):
            if not spec and not dialog.interactive:
                written = self._flags.adjust(load_spec(self._preparer.spec_path))
                spec = written if consent.is_confirmed(project, written) else None
            # The lock of another run is no news: that one will tell of its own end.
            if spec and spec.stop.notify and (self._running or not project.store.is_locked()):
                user_hooks.notify(
                    project, spec, load_state(project.store), Context(notice=dialog.warn), error
                )


def exit_code(state: RunState) -> int:
    summary = summary_of(state)
    if state.stop_reason == "provider_failed" and not summary.alarm:
        return EXIT_FAILED
    return 0 if summary.holds else EXIT_DID_NOT_HOLD
