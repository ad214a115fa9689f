"""The headless loop: workers take turns until a stop rule fires."""

from collections.abc import Sequence
from functools import partial

from autoimprove.agent.provider import Provider
from autoimprove.engine.finishing import finish
from autoimprove.engine.health_check import HealthCheck
from autoimprove.engine.hints import AskHint, Hints
from autoimprove.engine.pending import PendingExperiment
from autoimprove.engine.provider_pool import ProviderPool
from autoimprove.engine.rejudge import serve_requests
from autoimprove.engine.replay import replay_waiting
from autoimprove.engine.run import Run
from autoimprove.engine.threads import run_workers
from autoimprove.engine.worker import Worker


class Loop:
    def __init__(self, run: Run, providers: Sequence[Provider], ask_hint: AskHint | None = None) -> None:
        self._run = run
        self._pool = ProviderPool(run, providers)
        self._health = HealthCheck(run)
        self._hints = Hints(run, ask_hint)

    def run(self) -> None:
        run, numbers = self._run, range(1, self._run.spec.agent.parallel + 1)
        run.open("headless")
        replay_waiting(run, run.own_context())
        run.sync_branch()
        run_workers(
            run, [partial(self._work, number) for number in numbers], beside=partial(serve_requests, run)
        )
        finish(run)

    def _work(self, number: int) -> None:
        run, worker = self._run, Worker(self._run, number, runs_code=self._pool.runs_code)
        while pending := self._next(number):
            try:
                self._health.wait_for_working_checks(pending)
                if pending.prepared:
                    run.tell(pending, *pending.prepared)
                    continue
                with self._pool.turn(pending) as provider:
                    candidate, proposal, repair = worker.propose(pending, provider)
                    experiment = run.tell(pending, candidate, proposal, repair)
                    self._pool.count_failure(provider, proposal)
                    self._hints.after(experiment, provider)
            finally:
                run.abandon(pending)

    def _next(self, worker: int) -> PendingExperiment | None:
        run, state = self._run, self._run.state
        with self._hints.asking, state.lock:
            reason, rounds = run.budget.stop_reason(), state.stop_rules.rounds
            # Under the other rules, what is in flight has been paid for and may finish.
            if reason in ("target", "stale"):
                run.end(reason)
            booked = rounds is not None and state.used.rounds + run.rounds_in_flight >= rounds
            return None if reason or booked or run.cancel.is_set() else run.ask(worker)
