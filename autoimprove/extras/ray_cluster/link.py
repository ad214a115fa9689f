"""The Runner for `--cluster`, from before readiness until the run ends."""

from collections.abc import Callable
from contextlib import ExitStack

from autoimprove.dialog import Dialog
from autoimprove.errors import AutoimproveError, UsageError
from autoimprove.extras.ray_cluster.connection import connected
from autoimprove.extras.ray_cluster.nodes import living
from autoimprove.extras.ray_cluster.runner import Cluster
from autoimprove.measure.job import Context, Job, Result
from autoimprove.objectives.choose import objective_for
from autoimprove.spec.model import Spec
from autoimprove.system.project import Project
from autoimprove.text import count


class ClusterLink(ExitStack):
    """Connects when improve.md is first read, so that a fault shows before anything is measured."""

    busy = False

    def __init__(self, address: str, project: Project, dialog: Dialog) -> None:
        super().__init__()
        self._address = address
        self._project = project
        self._dialog = dialog
        self._cluster: Cluster | None = None

    def checking(self, adjust: Callable[[Spec], Spec]) -> Callable[[Spec], Spec]:
        def adjust_and_check(spec: Spec) -> Spec:
            self._connect(spec := adjust(spec))
            return spec

        return adjust_and_check

    def serial(self, alone: bool) -> bool:
        assert self._cluster
        return alone and len(self._cluster.nodes.usable()) < 2

    def submit(self, job: Job[Result], context: Context) -> Result:
        assert self._cluster
        done = self._cluster.submit(job, context)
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
        first = self._cluster is None
        if self._cluster is None or self._cluster.check != spec.check:
            try:
                if first:
                    self.enter_context(connected(self._address))
                self._cluster = Cluster(self._project, spec.check)
            except AutoimproveError:
                self._dialog.step("Cluster", False, self._address)
                raise
        if first:
            self._announce(self._cluster)

    def _announce(self, cluster: Cluster) -> None:
        dialog, nodes = self._dialog, cluster.nodes
        dialog.step("Cluster", True, f"{count(len(nodes.usable()), 'node')} at {self._address}")
        for node in living():
            if node.id in nodes.unfit:
                dialog.warn(f"Going on without {node.name}: {nodes.unfit[node.id]}.")
