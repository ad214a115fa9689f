"""Readiness: running the unchanged commands as the user would, where nothing that they write lasts."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from autoimprove.errors import Cancelled
from autoimprove.execute import process
from autoimprove.execute.as_user import as_user
from autoimprove.execute.checkout import Place, SetupFailed
from autoimprove.execute.completed import Completed
from autoimprove.execute.meter import metered
from autoimprove.measure.reading import SampleReader
from autoimprove.measure.runners import counting
from autoimprove.measure.sample import Failure
from autoimprove.measure.trial import Trial
from autoimprove.readiness.subject import Subject
from autoimprove.readiness.try_out import SEED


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
                return _Commands(subject, mine, ignored, cancel).run_all(go_on)
        except SetupFailed:  # Only a copy runs `setup`. The workspace's own will say why it fails.
            return UsersRun({}, None)

    with ThreadPoolExecutor(1) as pool:
        try:
            yield pool.submit(perform)
        finally:
            cancel.set()
            go_on.set()


class _Commands:
    def __init__(
        self, subject: Subject, mine: Place, ignored: Sequence[str], cancel: threading.Event
    ) -> None:
        self._check, self._setup, self._root, self._ignored = subject.check, subject.setup, mine.root, ignored
        self._start = partial(mine.run, cancel=cancel, watch=[mine.root / path for path in ignored])
        self._env = {"AUTOIMPROVE_SEED": str(SEED)}

    def run_all(self, go_on: threading.Event) -> UsersRun:
        check, trials = self._check, {}
        if check.build:
            trials["build"] = self._plain("the build", check.build)
        if not any(each.failure for each in trials.values()):
            if check.test:
                trials["test"] = self._test(check.test)
            go_on.wait()
            if check.run:
                trials["run"] = self._sample(check.run)
        outputs = [each.completed for each in trials.values()]
        if check.same and self._ignored:
            outputs.append(self._plain("same", check.same).completed)
        if any(done and done.opened is None for done in outputs):
            return UsersRun(trials, None)
        opened = {path for done in outputs if done for path in done.opened or ()}
        opened |= {folder for path in opened for folder in path.parents}
        return UsersRun(trials, tuple(path for path in self._ignored if self._root / path in opened))

    def _plain(self, name: str, command: str) -> Trial:
        done = self._start(process.bash(command, pipefail=True), role="build", env=self._env)
        return Trial(done, _failure(name, done))

    def _test(self, command: str) -> Trial:
        with counting(command) as counter:
            argv = process.bash(counter.command, pipefail=True)
            done = self._start(argv, env={**self._env, **counter.env}, writable=[counter.folder])
            return Trial(done, _failure("the tests", done), tests=counter.read(done, self._root))

    def _sample(self, command: str) -> Trial:
        done = metered(
            lambda argv, inherited: self._start(argv, role="sample", env=self._env, pass_fds=inherited),
            process.bash(command),
        )
        # Only what the command prints can be compared: the meters never repeat themselves.
        printed = replace(
            self._check, guards=(), also=(), score="wall-time" if self._check.metered else self._check.score
        )
        try:
            return Trial(
                done,
                None,
                sample=SampleReader(printed, self._setup, holdout=False).read(done, SEED, self._root, {}),
            )
        except Failure as failure:
            return Trial(done, failure)


def _failure(name: str, done: Completed) -> Failure | None:
    return None if done.ok else Failure("test_failed", f"{name} {done.failure}", done)
