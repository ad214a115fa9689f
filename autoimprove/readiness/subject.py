"""What is being checked: an improve.md on one commit, with all that has been found out about it so far."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from autoimprove.dialog import Reporter
from autoimprove.execute.checkouts import kind_of
from autoimprove.journal.setup import Setup
from autoimprove.measure.checkout_pair import FIRST_PAIR, CheckoutPair
from autoimprove.objectives.choose import objective_for
from autoimprove.readiness.waiting import context_for, if_slow
from autoimprove.spec.model import Check, Spec
from autoimprove.spec.scope import Scope
from autoimprove.system import machine, trees
from autoimprove.system.checkout_config import CheckoutConfig
from autoimprove.system.git import Entry
from autoimprove.system.project import Project


@dataclass(frozen=True)
class Subject:
    """Paths are relative to the project folder, except in `config`."""

    project: Project
    spec: Spec
    setup: Setup
    reporter: Reporter

    @property
    def check(self) -> Check:
        return self.spec.check

    @property
    def config(self) -> CheckoutConfig:
        return self.setup.config

    @property
    def may_fail(self) -> bool:
        """Whether the commands are expected to fail on the unchanged code."""
        return objective_for(self.check).iterates

    @property
    def shares_files(self) -> bool:
        """Whether its checkout is the user's own, where nothing is linked and nothing may be spoiled."""
        return kind_of(self.config).shared

    @cached_property
    def scope(self) -> Scope:
        return self.setup.scope(self.project, self.spec)

    def knowing(self, **found: Any) -> "Subject":
        """With these fields of the Setup replaced."""
        return replace(self, setup=replace(self.setup, **found))

    def configured(self, **settings: Any) -> "Subject":
        return self.knowing(config=replace(self.config, **settings))

    def within(self, seconds: float) -> "Subject":
        """With at most this long for each command."""
        check = replace(self.check, timeout_s=min(seconds, self.check.timeout_s))
        return replace(self, spec=replace(self.spec, check=check))

    @contextmanager
    def turn(self, doing: str) -> Iterator[None]:
        """Have the machine alone, so that no other run's sample is disturbed."""
        waiting = context_for(self.reporter).waiting
        with (
            machine.turn(self.project.folder, alone=True, cancel=threading.Event(), waiting=waiting),
            if_slow(self.reporter, doing),
        ):
            yield

    @contextmanager
    def checkouts(self, commit: str | None = None) -> Iterator[CheckoutPair]:
        """Their candidate is the unchanged code, or `commit`."""
        checkouts = CheckoutPair(self.project, self.check, self.setup, FIRST_PAIR)
        checkouts.stage(self.setup.base_commit, commit or self.setup.base_commit)
        try:
            yield checkouts
        finally:
            checkouts.release()

    @cached_property
    def entries(self) -> dict[str, Entry]:
        """The commit's regular files."""
        listed = self.project.repo.entries(self.setup.base_commit)
        return {self.project.from_root(path): each for path, each in listed.items() if each.mode[:3] == "100"}

    def texts(self, paths: Iterable[str]) -> dict[str, str]:
        """Of those that are regular files in the commit. Bytes that are no UTF-8 survive `commit_with`."""
        wanted = [path for path in dict.fromkeys(paths) if path in self.entries]
        blobs = self.project.repo.read_blobs([self.entries[path].oid for path in wanted])
        return {
            path: (blob or b"").decode(errors="surrogateescape")
            for path, blob in zip(wanted, blobs, strict=True)
        }

    def commit_with(self, texts: dict[str, str], message: str) -> str:
        """The unchanged code with these files rewritten, as a commit on no branch."""
        repo, base = self.project.repo, self.setup.base_commit
        blobs = {text: repo.write_blob(text.encode(errors="surrogateescape")) for text in set(texts.values())}
        entries = {
            self.project.to_root(path): Entry(self.entries[path].mode, blobs[text])
            for path, text in texts.items()
        }
        return repo.commit(trees.with_entries(repo, base, entries), base, message)
