"""Readiness: running `build`, `test` and `run` once in a workspace, and noting what each of them touches."""

import posixpath
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from autoimprove.execute.checkout import Checkout
from autoimprove.measure.checkout_pair import CheckoutPair
from autoimprove.measure.sample import Failure
from autoimprove.measure.trial import Trial, try_build, try_run, try_test
from autoimprove.readiness.subject import Subject
from autoimprove.spec.languages import CODE
from autoimprove.system.checkout_config import is_tool_cache

# Every trial has it, so that scores that depend on the seed can be compared.
SEED = 1
# In the order of the loop, since each may make what the next needs.
COMMANDS = ("build", "test", "run")
_ATTEMPTS = {"build": try_build, "test": try_test, "run": try_run}
_MOST_WATCHED = 5000


@dataclass(frozen=True)
class Tried:
    """Each dictionary is by command, and lacks those that did not run."""

    # With what the commands were seen to leave behind.
    subject: Subject
    trials: dict[str, Trial] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    # The committed files that each opened. Empty where that cannot be told.
    opened: dict[str, frozenset[str]] = field(default_factory=dict)
    # The untracked files that `run` wrote and no cache holds, relative to the repository's root.
    written: tuple[str, ...] = ()
    setup_failure: Failure | None = None

    @property
    def failures(self) -> dict[str, Failure]:
        failed = {name: each.failure for name, each in self.trials.items() if each.failure}
        return {"setup": self.setup_failure} if self.setup_failure else failed

    @property
    def score(self) -> float | None:
        return score_in(self.trials.get("run"))

    @property
    def makers(self) -> tuple[str, ...]:
        """The commands that may make what `run` uses."""
        return ("build", "test") if self.subject.setup.test_builds else ("build",)

    @cached_property
    def measured(self) -> frozenset[str]:
        """The files that went into the score. Where that cannot be told, all that may have."""
        return self.used_by("run", *self.makers) if "run" in self.opened else frozenset(self.subject.entries)

    def limit_s(self, times: float) -> float:
        """How long to wait for spoiled code, which may loop for ever."""
        return times * sum(self.seconds.values()) + 5

    def used_by(self, *commands: str) -> frozenset[str]:
        return frozenset(path for name in commands for path in self.opened.get(name, ()))


def score_in(trial: Trial | None) -> float | None:
    return trial.sample.score.value if trial and trial.sample and trial.sample.score else None


def try_out(subject: Subject, commands: Collection[str] = COMMANDS, commit: str | None = None) -> Tried:
    """On the unchanged code, from just after `setup`. Or on `commit`, which may use the build folders left by that."""
    with subject.checkouts(commit) as checkouts:
        try:
            checkout = checkouts.checkout("candidate")
            if not commit:
                checkout.reset()
                checkout.load(subject.setup.base_commit)
        except Failure as failure:
            return Tried(subject, setup_failure=failure)
        if commit:
            # As in the loop, which may measure first unless the tests build something.
            order = COMMANDS if subject.setup.test_builds else ("build", "run", "test")
            return _run(subject, checkouts, [name for name in order if name in commands])
        with checkout.keeping_caches():
            tried = _run(subject, checkouts, [name for name in COMMANDS if name in commands])
        return _with_leavings(tried, checkout)


def score_again(subject: Subject, seed: int = SEED) -> float | None:
    """Of the unchanged code, with nothing built or tested that need not be."""
    with subject.checkouts() as checkouts:
        try:
            checkouts.prepare("candidate", seed)
        except Failure:
            return None
        return score_in(try_run(checkouts, seed))


def _run(subject: Subject, checkouts: CheckoutPair, commands: list[str]) -> Tried:
    checkout, tried = checkouts.checkout("candidate"), Tried(subject)
    files = _worth_watching(subject)
    for name in commands:
        if not getattr(subject.check, name) or "build" in tried.failures:
            continue
        if name == "run" and checkout.shared:
            checkout.keep_outputs()
        in_scope = [subject.project.to_root(path) for path in subject.scope.files if name == "build"]
        before, started = checkout.stamps(in_scope), time.monotonic()
        trial = tried.trials[name] = _ATTEMPTS[name](checkouts, SEED, watch=_watched(checkout, files))
        tried.seconds[name] = time.monotonic() - started
        if trial.completed and trial.completed.opened is not None:
            tried.opened[name] = _sources(checkout, trial.completed.opened, files)
        # By time and not by content, since a generator writes what is there already.
        if generated := [
            path for path, stamp in checkout.stamps(in_scope).items() if stamp != before.get(path)
        ]:
            tried = replace(tried, subject=subject.knowing(generated=tuple(generated)))
    return tried


def _with_leavings(tried: Tried, checkout: Checkout) -> Tried:
    written = tuple(checkout.written()) if "run" in tried.trials else ()
    modified, new = checkout.survey()
    touched = [path for trial in tried.trials.values() for path in trial.rewritten]
    subject = tried.subject.configured(
        by_products=tuple(path for path in new if not is_tool_cache(path))[:5000],
        rewritten=tuple(sorted({*modified, *touched, *tried.subject.setup.generated})),
    )
    builds = "test" in tried.trials and tried.trials["test"].builds
    return replace(tried, subject=subject.knowing(test_builds=builds), written=written)


def _worth_watching(subject: Subject) -> list[str]:
    """The scope, and the code around it, of which the benchmark is part."""
    around = [path for path in subject.entries if path.endswith(CODE)]
    files = list(dict.fromkeys([*subject.scope.files, *around]))
    return files[: max(_MOST_WATCHED, len(subject.scope.files))]


def _watched(checkout: Checkout, files: list[str]) -> list[Path]:
    """Python opens a module's bytecode in place of its source."""
    folders = {posixpath.dirname(path) for path in files if path.endswith(".py")}
    bytecode = [checkout.path / folder / "__pycache__" for folder in folders]
    return [*(checkout.path / path for path in files), *filter(Path.is_dir, bytecode)]


def _sources(checkout: Checkout, opened: Iterable[Path], files: list[str]) -> frozenset[str]:
    def source_of(path: Path) -> Path:
        is_bytecode = path.parent.name == "__pycache__"
        return path.parent.parent / f"{path.name.partition('.')[0]}.py" if is_bytecode else path

    seen = set(map(source_of, opened))
    return frozenset(path for path in files if checkout.path / path in seen)
