"""One job on a node, in a process of its own. It needs no Ray."""

import os
import pickle
import shutil
import sys
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

from autoimprove.errors import AutoimproveError, Cancelled
from autoimprove.execute.executors import executor_for
from autoimprove.extras.ray_cluster.messages import Done, JobRequest, Unfit
from autoimprove.extras.ray_cluster.node_cache import free_checkouts, missing_links, open_cache
from autoimprove.extras.ray_cluster.task import NEEDS_BASE
from autoimprove.measure import instructions
from autoimprove.measure.checkout_pair import CheckoutPair, fresh_seed
from autoimprove.measure.job import Context, Job
from autoimprove.measure.sample import Failure
from autoimprove.objectives.score_job import Compare
from autoimprove.spec.extract import check_extractor
from autoimprove.spec.model import Check
from autoimprove.stats.criteria import KeepCriteria
from autoimprove.stats.estimators import same
from autoimprove.system import machine
from autoimprove.system.files import read_json, write_json
from autoimprove.system.project import home
from autoimprove.text import one_line, some


def main(scratch: str) -> None:
    folder, cancel = Path(scratch), threading.Event()
    threading.Thread(target=_until_abandoned, args=(cancel,), daemon=True).start()
    request = pickle.loads((folder / "request").read_bytes())
    try:
        reply = _inspect(request) if isinstance(request, Check) else _perform(request, folder, cancel)
    except AutoimproveError as error:
        reply = Unfit(error.message)
    except Cancelled:
        sys.exit(130)
    (folder / "reply").write_bytes(pickle.dumps(reply))


def _until_abandoned(cancel: threading.Event) -> None:
    """Our input ends when the task is cancelled, and when its worker dies."""
    os.read(0, 1)
    cancel.set()


def _inspect(check: Check) -> Unfit | None:
    """Whether this node has the programs that the checks need. None of the user's commands is run."""
    if missing := [name for name in ("git", "bash") if not shutil.which(name)]:
        return Unfit(f"it lacks {' and '.join(missing)}")
    executor_for(check.sandbox)
    if "instructions" in check.extractors:
        instructions.counter()
    for extractor in check.extractors:
        try:
            check_extractor(extractor)
        except (ImportError, ValueError) as error:
            # It was valid on the user's machine.
            return Unfit(f"`{extractor}` needs `pip install regex jq jsonpath-ng` there ({error})")
    return None


def _perform(request: JobRequest, scratch: Path, cancel: threading.Event) -> object:
    if unfit := _inspect(request.job.check):
        return unfit
    users, context = request.origin.work_tree, Context(cancel)
    if (project := open_cache(request, scratch)) is None:
        sys.exit(NEEDS_BASE)
    with (
        machine.turn(users, alone=request.job.alone, cancel=cancel, waiting=context.waiting),
        free_checkouts(project, request) as (job, checkouts),
    ):
        checkouts.cancel = cancel
        notes = _Notes(home() / "cluster" / request.key / "measured.json", request.session)
        try:
            job = _localised(job, checkouts, notes)
        except Failure as failure:
            return _blame(request, failure, proven=bool(notes.scores))
        result = job.execute(checkouts, context)
        return Done(result, project.spending.total, context.seconds.totals())


class _Notes:
    """The scores of each best on this node. That there are any shows that the node can run the checks."""

    def __init__(self, file: Path, session: str) -> None:
        self._file, self._session = file, session
        self.scores: dict[str, list[float]] = read_json(file, {}).get(session, {})

    def add(self, commit: str, scores: list[float]) -> None:
        self.scores[commit] = scores
        self._file.parent.mkdir(parents=True, exist_ok=True)
        write_json(self._file, {self._session: self.scores})


def _localised(job: Job[Any], checkouts: CheckoutPair, notes: _Notes) -> Job[Any]:
    """The job, with nothing in its rule that compares a score from here with one from another machine."""
    by_known_score = isinstance(job, Compare) and job.by_known_score
    # A failure is held against a candidate only on a node where the baseline is known to pass.
    if not (notes.scores or by_known_score or job.holdout):
        notes.add("", _scores_of(job.setup.base_commit, checkouts))
    if not isinstance(job, Compare):
        return job
    # With no pairs behind it, noise from elsewhere steers the test but is no evidence.
    noise = replace(job.criteria.noise, pairs=0)
    criteria = replace(job.criteria, noise=noise, best_runs=(), spread_degrees=0, record=None)
    if not by_known_score:
        return replace(job, criteria=criteria)
    if job.reference not in notes.scores:
        scores = _scores_of(job.reference, checkouts)
        if noise.exact and not same(scores[0], criteria.best_score):
            scores += _scores_of(job.reference, checkouts)
        notes.add(job.reference, scores)
    return replace(job, criteria=_held_to(criteria, notes.scores[job.reference]))


def _scores_of(commit: str, checkouts: CheckoutPair) -> list[float]:
    """From one run, if there is a score. Raises Failure."""
    checkouts.stage(commit, commit)
    checkouts.test("best", fresh_seed())
    reading = checkouts.run("best", fresh_seed()).score if checkouts.check.run else None
    return [reading.value] if reading else []


def _held_to(criteria: KeepCriteria, scores: list[float]) -> KeepCriteria:
    noise = replace(criteria.noise, exact=criteria.noise.exact and same(scores[0], scores[-1]))
    return replace(criteria, best_score=scores[0], noise=noise)


def _blame(request: JobRequest, failure: Failure, *, proven: bool) -> object:
    if proven:  # The checks have worked here, so they are flaky, as they can be on any machine.
        reason = f"the code it was compared with failed: {failure.reason}"
        return Done(request.job.failed(Failure("error", reason, failure.completed)))
    said = one_line(failure.output[-300:], 300)
    reason = f"on code that passed before, {failure.reason}" + (f" ({said})" if said else "")
    missing = missing_links(request)
    return Unfit(reason + (f"; it lacks the linked {some(missing)}" if missing else ""))
