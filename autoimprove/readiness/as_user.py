"""Readiness: running the unchanged commands as the user would, where nothing that they write lasts."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from autoimprove.errors import Cancelled
from autoimprove.execute import process
from autoimprove.execute.as_user import as_user
from autoimprove.execute.checkout import Place, SetupFailed
from autoimprove.execute.completed import Completed
from autoimprove.execute.meter import metered
from autoimprove.measure.reading import SampleReader
from autoimprove.measure.runners import counting
from autoimprove.measure.sample import Failure
from autoimprove.measure.seeds import VARIABLE
from autoimprove.measure.trial import Trial
from autoimprove.readiness.subject import Subject
from autoimprove.readiness.try_out import SEED

_ENV = {VARIABLE: str(SEED)}


@dataclass(frozen=True)
class UsersRun:
    # By command.
    trials: dict[str, Trial]
    # Those of the ignored paths that the commands opened. None where that cannot be told.
    used: tuple[str, ...] | None


@contextmanager
def users_run(
    subject: Subject, ignored: Sequence[str], *, closed: bool, go_on: threading.Event, at_once: bool
) -> Iterator[Future[UsersRun]]:
    """In another thread. All waits for `go_on`, except that `at_once` starts the build and the tests now.

    With `closed`, the commands get only the access that improve.md gives.
    """
    cancel = threading.Event()

    def perform() -> UsersRun:
        if not at_once:
            go_on.wait()
        if cancel.is_set():
            raise Cancelled
        try:
            with as_user(subject.project, subject.config, subject.setup.base_commit, closed=closed) as mine:
                return _run_all(subject, mine, ignored, cancel, go_on)
        except SetupFailed:  # Only a copy runs `setup`. The workspace's own will say why it fails.
            return UsersRun({}, None)

    with ThreadPoolExecutor(1) as pool:
        try:
            yield pool.submit(perform)
        finally:
            cancel.set()
            go_on.set()


def _run_all(
    subject: Subject, mine: Place, ignored: Sequence[str], cancel: threading.Event, go_on: threading.Event
) -> UsersRun:
    check, trials = subject.check, {}
    start = partial(mine.run, cancel=cancel, env=_ENV, watch=[mine.root / path for path in ignored])
    if check.build:
        built = start(process.bash(check.build, pipefail=True), role="build")
        trials["build"] = Trial(built, _failure("the build", built))
    if not any(each.failure for each in trials.values()):
        if check.test:
            trials["test"] = _test(start, check.test, mine.root)
        go_on.wait()
        if check.run:
            trials["run"] = _sample(start, check.run, mine.root, subject)
    outputs = [each.completed for each in trials.values()]
    if check.same and ignored:
        outputs.append(start(process.bash(check.same, pipefail=True), role="build"))
    if any(done and done.opened is None for done in outputs):
        return UsersRun(trials, None)
    opened = {path for done in outputs if done for path in done.opened or ()}
    opened |= {folder for path in opened for folder in path.parents}
    return UsersRun(trials, tuple(path for path in ignored if mine.root / path in opened))


def _test(start: Callable[..., Completed], command: str, root: Path) -> Trial:
    with counting(command) as counter:
        argv = process.bash(counter.command, pipefail=True)
        done = start(argv, env={**_ENV, **counter.env}, writable=[counter.folder])
        return Trial(done, _failure("the tests", done), tests=counter.read(done, root))


def _sample(start: Callable[..., Completed], command: str, root: Path, subject: Subject) -> Trial:
    done = metered(
        lambda argv, inherited: start(argv, role="sample", pass_fds=inherited), process.bash(command)
    )
    # Only what the command prints can be compared: the meters never repeat themselves.
    check = subject.check
    printed = replace(check, guards=(), also=(), score="wall-time" if check.metered else check.score)
    try:
        return Trial(
            done, sample=SampleReader(printed, subject.setup, holdout=False).read(done, SEED, root, {})
        )
    except Failure as failure:
        return Trial(done, failure)


def _failure(name: str, done: Completed) -> Failure | None:
    return None if done.ok else Failure("test_failed", f"{name} {done.failure}", done)
