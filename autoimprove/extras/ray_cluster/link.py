"""The Runner for `--cluster`. It hands each job, whole, to one node."""

import os
import pickle
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from autoimprove.dialog import Dialog
from autoimprove.errors import AutoimproveError, Cancelled, UsageError
from autoimprove.extras.ray_cluster import task
from autoimprove.extras.ray_cluster.commit_transfer import CommitTransfer, own_code
from autoimprove.extras.ray_cluster.connection import connected
from autoimprove.extras.ray_cluster.messages import Done, JobRequest, Unfit
from autoimprove.extras.ray_cluster.nodes import Booking, Node, Nodes, living
from autoimprove.measure.job import Context, Job, Result
from autoimprove.measure.sample import Failure
from autoimprove.objectives.choose import objective_for
from autoimprove.spec.model import Check, Spec
from autoimprove.system.project import Project
from autoimprove.text import count, one_line

_INSPECTION_S = 20.0
_WAIT_FOR_A_NODE_S = 300.0
_ROLL_CALL_S = 3.0
_WIND_DOWN_S = 8.0
# More losses than this in one job are no accident.
_MOST_LOSSES = 5


class _Lost(Exception):
    """The worker or its node went away."""


class ClusterLink(ExitStack):
    """Connects when improve.md is first read, so that a fault shows before anything is measured."""

    busy = False

    def __init__(self, address: str, project: Project, dialog: Dialog) -> None:
        super().__init__()
        self._address = address
        self._project = project
        self._dialog = dialog
        # The checks that the nodes were last inspected for.
        self._check: Check | None = None
        self._transfers: dict[object, tuple[CommitTransfer, Any]] = {}
        self._lock = threading.Lock()

    def checking(self, adjust: Callable[[Spec], Spec]) -> Callable[[Spec], Spec]:
        def adjust_and_check(spec: Spec) -> Spec:
            self._connect(spec := adjust(spec))
            return spec

        return adjust_and_check

    def serial(self, alone: bool) -> bool:
        return alone and len(self._nodes.usable()) < 2

    def submit(self, job: Job[Result], context: Context) -> Result:
        done = self._on_a_node(job, context)
        self._project.spending.add(done.spent_usd)
        context.seconds.add(done.seconds)
        result: Result = done.result
        return result

    def _connect(self, spec: Spec) -> None:
        if spec.check.workspace != "isolated":
            raise UsageError(
                "--cluster cannot measure in place.", "Remove `workspace: in-place`, or the flag."
            )
        objective_for(spec.check).require("cluster")
        if spec.check.artifacts:
            raise UsageError(
                "--cluster cannot bring `artifacts` back from a node.", "Remove the key, or the flag."
            )
        if spec.check != self._check:
            try:
                self._find_nodes(spec.check)
            except AutoimproveError:
                self._dialog.step("Cluster", False, self._address)
                raise
            usable = count(len(self._nodes.usable()), "node")
            self._dialog.step("Cluster", True, f"{usable} at {self._address}")
            for node in living():
                if node.id in self._nodes.unfit:
                    self._dialog.warn(f"Going on without {node.name}: {self._nodes.unfit[node.id]}.")

    def _find_nodes(self, check: Check) -> None:
        """Raises NotReady unless at least one suits `check`."""
        if self._check is None:
            self.enter_context(connected(self._address))
        import ray

        ray.cloudpickle.register_pickle_by_value(task)
        self._task, self._code = ray.remote(task.on_node), ray.put(own_code())
        self._nodes = Nodes(check)
        # A node that is too slow to answer is let in: every job begins with the same inspection.
        bookings = [Booking(0, 0, frozenset({node.id})) for node in self._nodes.usable()]
        if started := [self._start(check, booking) for booking in bookings]:
            for each in ray.wait(started, num_returns=len(started), timeout=_INSPECTION_S)[0]:
                with suppress(_Lost):
                    self._collect(each)
        if not self._nodes.usable():
            raise self._nodes.why_none()
        self._check = check

    def _on_a_node(self, job: Job[Any], context: Context) -> Done:
        import ray

        key = (job.setup.base_commit, job.setup.config, job.holdout)
        with self._lock:
            if key not in self._transfers:
                transfer = CommitTransfer(self._project, job.setup, holdout=job.holdout)
                # A node fetches this once, and only if it does not have the snapshot from an earlier run.
                self._transfers[key] = transfer, ray.put(transfer.base_bundle())
        transfer, base = self._transfers[key]
        request, losses, cancel = transfer.request(job), 0, context.cancel
        while True:
            with self._nodes.booked(self._usable(context), alone=request.job.alone) as booking:
                context.phase("on the cluster")
                try:
                    reply: Done | Unfit = self._await(self._start(request, booking, base), booking, cancel)
                except _Lost as lost:
                    losses += 1
                    if losses >= _MOST_LOSSES:
                        reason = f"it lost its worker {losses} times running ({lost}); it may exhaust memory"
                        return Done(job.failed(Failure("error", reason)))
                    context.notice(f"A cluster worker was lost ({lost}), so its evaluation starts again.")
                    cancel.wait(losses)
                    continue
            if not isinstance(reply, Unfit):
                return reply
            context.notice(f"Going on without a node: {one_line(reply.reason, 600)}")

    def _start(self, request: JobRequest | Check, booking: Booking, base: Any = None) -> Any:
        threads = {name: os.environ[name] for name in task.THREAD_COUNTS if name in os.environ}
        placed = self._task.options(
            name="autoimprove",
            num_cpus=booking.cpus,
            num_gpus=booking.gpus,
            label_selector={"ray.io/node-id": f"in({','.join(sorted(booking.node_ids))})"},
            max_retries=0,
        )
        return placed.remote(pickle.dumps(request), self._code, [base], threads)

    def _collect(self, started: Any) -> Any:
        """The reply of a task that has ended. A node that turns out unfit gets no more jobs."""
        import ray

        try:
            node_id, answer = ray.get(started)
        except (ray.exceptions.RayError, ConnectionError) as error:
            raise _Lost(type(error).__name__) from None
        reply = Unfit(answer) if isinstance(answer, str) else pickle.loads(answer)
        if isinstance(reply, Unfit):
            self._nodes.unfit[node_id] = one_line(reply.reason, 600)
        return reply

    def _usable(self, context: Context) -> list[Node]:
        deadline = time.monotonic() + _WAIT_FOR_A_NODE_S
        while not (usable := self._nodes.usable()) and not context.cancel.is_set():
            all_unfit = any(node.id in self._nodes.unfit for node in living())
            if all_unfit or time.monotonic() > deadline:
                raise self._nodes.why_none()
            context.phase("waiting for a node")
            context.cancel.wait(_ROLL_CALL_S)
        if context.cancel.is_set():
            raise Cancelled
        return usable

    def _await(self, started: Any, booking: Booking, cancel: threading.Event) -> Any:
        import ray

        counted_at = time.monotonic()
        while not ray.wait([started], timeout=0.1)[0]:
            if cancel.is_set():
                ray.cancel(started)
                ray.wait([started], timeout=_WIND_DOWN_S)
                raise Cancelled
            if time.monotonic() > counted_at + _ROLL_CALL_S:
                counted_at = time.monotonic()
                # A task that still waits for its node would wait for ever.
                if booking.node_ids.isdisjoint(node.id for node in living()):
                    ray.cancel(started)
                    raise _Lost("its node is gone")
        return self._collect(started)
