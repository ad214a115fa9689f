"""Jobs on this machine."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from autoimprove.execute.checkouts import kind_of
from autoimprove.measure import results
from autoimprove.measure.checkout_pair import CheckoutPair, clean_checkouts
from autoimprove.measure.job import Context, Job, Result
from autoimprove.system import machine
from autoimprove.system.project import Project


class LocalRunner:
    """Noisy jobs have the machine to themselves. Exact ones overlap, each in checkouts of its own."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._idle: list[CheckoutPair] = []
        self._made: Counter[str] = Counter()
        self._lock = threading.Lock()
        results.remove_old(project)

    @property
    def busy(self) -> bool:
        return len(self._idle) < self._made.total()

    def serial(self, alone: bool) -> bool:
        return alone

    def submit(self, job: Job[Result], context: Context) -> Result:
        context.phase("waiting for the machine")
        alone = job.alone or kind_of(job.setup.config).shared
        turn = machine.turn(self._project.folder, alone=alone, cancel=context.cancel, waiting=context.waiting)
        with turn, self._checkouts(job) as checkouts:
            return job.execute(checkouts, context)

    @contextmanager
    def _checkouts(self, job: Job[Any]) -> Iterator[CheckoutPair]:
        if job.clean:
            with clean_checkouts(self._project, job.check, job.setup, holdout=job.holdout) as checkouts:
                yield checkouts
            return
        with self._lock:
            if not (idle := [each for each in self._idle if each.name.startswith(job.pool)]):
                self._made[job.pool] += 1
                idle = [
                    CheckoutPair(self._project, job.check, job.setup, f"{job.pool}{self._made[job.pool]:03}")
                ]
                self._idle += idle
            self._idle.remove(checkouts := idle[-1])
        if (checkouts.check, checkouts.setup) != (job.check, job.setup):
            checkouts = CheckoutPair(self._project, job.check, job.setup, checkouts.name)
        try:
            yield checkouts
        finally:
            self._idle.append(checkouts)
