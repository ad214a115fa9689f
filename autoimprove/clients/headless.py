"""A headless run from start to finish, for the `run` command, the fleet, named loops and the Python API alike."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, field, replace

from autoimprove.agent.provider import Provider
from autoimprove.clients.step.lifecycle import hand_back
from autoimprove.engine.budget import ExternalLimits
from autoimprove.engine.hints import AskHint
from autoimprove.engine.judge import Readers
from autoimprove.engine.loop import Loop
from autoimprove.engine.opening import Opening, Request, interrupted_by_stop
from autoimprove.engine.run import Run
from autoimprove.errors import EXIT_DID_NOT_HOLD, EXIT_FAILED, AutoimproveError, UsageError
from autoimprove.execute import reaper
from autoimprove.extras.loops.opening import opening_for
from autoimprove.extras.ray_cluster.link import ClusterLink
from autoimprove.journal.live import Observer
from autoimprove.journal.state import RunState
from autoimprove.providers.registry import load_providers
from autoimprove.readiness.edit_probe import EditProbe
from autoimprove.spec.model import Spec
from autoimprove.system import background, machine
from autoimprove.wizard.guide import Guide

_START_S = 60.0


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
    limits: ExternalLimits = field(default_factory=ExternalLimits)

    def __post_init__(self) -> None:
        if self.rounds is not None and (type(self.rounds) is not int or self.rounds < 1):
            raise UsageError(f"rounds cannot be {self.rounds!r}.", "Give a whole number of 1 or more.")

    def adjust(self, spec: Spec) -> Spec:
        agent, stop = spec.agent, spec.stop
        if self.provider and self.provider != agent.provider:
            # A model or a price that was meant for another provider would mislead this one.
            agent = replace(agent, provider=self.provider, model=None, price=None)
        agent = replace(agent, model=self.model or agent.model, parallel=self.parallel or agent.parallel)
        stop = replace(stop, rounds=self.rounds or stop.rounds, budget_s=self.budget_s or stop.budget_s)
        if spec.check.workspace == "in-place" and self.cluster:
            raise UsageError(
                "--cluster cannot measure in place.", "Remove `workspace: in-place`, or the flag."
            )
        return replace(spec, agent=agent, stop=stop)


class Launch:
    """Use `ready`, then `run` inside it. `provider` stands in for the one that improve.md names."""

    def __init__(
        self,
        guide: Guide,
        flags: Flags,
        provider: Provider | None = None,
        opening: Callable[[Guide, Request], Opening] = opening_for,
    ) -> None:
        self._guide = guide
        self._flags = flags
        self._own_provider = provider
        self._providers: list[Provider] = []
        self._readers = Readers()
        self._cluster = (
            None if flags.cluster is None else ClusterLink(flags.cluster, guide.project, guide.dialog)
        )
        adjust = self._cluster.checking(flags.adjust) if self._cluster else flags.adjust
        request = Request(
            adjust,
            self._check_agent,
            flags.fresh,
            flags.allow_dirty,
            runner=self._cluster,
            limits=flags.limits,
        )
        self._opening = opening(guide, request)

    @property
    def over(self) -> bool:
        """Whether readiness found a finished run, with nothing left to do."""
        return self._opening.over

    @contextmanager
    def ready(self) -> Iterator[Run]:
        """Take the project's lock and go through readiness."""
        project = self._guide.project
        with project.store.lock(), machine.awake(), self._cluster or nullcontext():
            with interrupted_by_stop(project.store):
                hand_back(project, self._guide.dialog.say)
                run = self._opening.open()
            with closing(run):
                if not self.over:
                    with interrupted_by_stop(project.store):
                        self._prove_that_agents_can_edit(run)
                yield run

    def run(self, run: Run, observer: Observer, ask_hint: AskHint | None = None) -> None:
        run.observer = observer
        run.sync_branch()
        self._readers.serve(run)
        if not self.over:
            Loop(run, self._providers, ask_hint).run()

    def detach(self) -> int:
        """Hand a run that is ready to a process in the background. Returns its id once it has begun."""
        store, flags = self._guide.project.store, self._flags
        values = {
            name: getattr(flags, name) for name in ("provider", "model", "rounds", "parallel", "cluster")
        }
        options = [
            f"--{name}={value}" for name, value in {**values, "budget": flags.budget_s}.items() if value
        ]
        command = background.command(
            "run", str(self._guide.spec_path), "--headless", *options, cwd=store.project_folder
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
            self._guide.dialog,
            state.run_id,
            state.setup_for(run.spec).config,
            state.best_commit,
            run.briefs.files(),
            run.spend,
            run.budget.dollars_left,
        )
        probe.require(self._providers)

    def _check_agent(self, spec: Spec) -> str:
        cost_cap = spec.stop.cost_usd is not None or self._flags.limits.dollars_left is not None
        if self._own_provider:
            self._own_provider.check(cost_cap=cost_cap)
        self._providers = (
            [self._own_provider] if self._own_provider else load_providers(spec.agent, cost_cap=cost_cap)
        )
        label = ", ".join(provider.label for provider in self._providers)
        label += (
            " (the first usable agent)" if spec.agent.provider == "any" and not self._own_provider else ""
        )
        self._readers = Readers.load(spec, cost_cap=cost_cap, proposer=self._providers[0])
        return label + self._readers.label


def exit_code(state: RunState) -> int:
    never_passed = state.goal == "pass" and state.stop_reason not in ("target", "provider_failed")
    if never_passed or not state.holds:
        return EXIT_DID_NOT_HOLD
    return EXIT_FAILED if state.stop_reason == "provider_failed" else 0
