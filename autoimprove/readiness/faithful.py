"""Readiness: making a workspace in which the unchanged commands do what they do for the user.

They are run both ways. Each difference is resolved by the fewest links and grants that remove it, or is a problem.
"""

import re
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from autoimprove.execute import executors
from autoimprove.execute.checkout import SAMPLE_TEMP
from autoimprove.execute.withheld import suspects, withheld
from autoimprove.measure.trial import Trial
from autoimprove.readiness.as_user import UsersRun, users_run
from autoimprove.readiness.differences import Difference, difference
from autoimprove.readiness.missing import misses
from autoimprove.readiness.needs import EXTENSION_MODULES
from autoimprove.readiness.proofs import looks_like_time
from autoimprove.readiness.subject import Subject
from autoimprove.readiness.try_out import COMMANDS, Tried, score_again, score_in, try_out
from autoimprove.spec.grants import Grant
from autoimprove.stats.scale import SLOW_S
from autoimprove.system.credentials import is_credential_file
from autoimprove.text import number

# A git-ignored path to link, or a grant.
Need = str | Grant
Item = TypeVar("Item")


@dataclass(frozen=True)
class Faithful:
    # The last try-out, under the links and grants that were found.
    tried: Tried
    grants: tuple[Grant, ...] = ()
    # By command: the differences that nothing removed.
    left: dict[str, Difference] = field(default_factory=dict)


def fewest(items: Sequence[Item], works: Callable[[list[Item]], bool]) -> list[Item]:
    """A part of `items` that still works and has none to spare, given that all do and none does not.

    The earlier ones are preferred. This is QuickXplain, whose trials grow with the logarithm of their number.
    """

    def among(kept: list[Item], rest: list[Item], *, untried: bool) -> list[Item]:
        if untried and works(kept):
            return []
        if len(rest) <= 1:
            return rest
        first, second = rest[: len(rest) // 2], rest[len(rest) // 2 :]
        of_second = among([*kept, *first], second, untried=True)
        return [*among([*kept, *of_second], first, untried=bool(of_second)), *of_second]

    return among([], list(items), untried=False)


class FaithfulSearch:
    """`ignored` are the paths that may be linked. With `closed`, no grant is tried, not even for the user's run."""

    def __init__(self, subject: Subject, ignored: Sequence[str], *, closed: bool) -> None:
        self._subject, self._ignored, self._closed = subject, ignored, closed
        self._withheld = [] if closed else withheld(subject.project, subject.config)
        self._found: list[Need] = []
        self._used: tuple[str, ...] | None = None
        self._test_builds = True
        self._exact: bool | None = None
        # The needs and the commands of the latest try-out, and its result.
        self._latest: tuple[set[Need], set[str], Tried] | None = None

    def run(self) -> Faithful:
        ours, users = self._both_ways()
        if not users or ours.setup_failure:
            return Faithful(ours)
        self._used = users.used
        reference = self._reference(users, ours)
        for name in COMMANDS:
            if (
                self._difference(name, reference, ours)
                and (needs := self._resolve(name, reference, ours)) is not None
            ):
                self._found += needs
                ours, self._exact = self._try_all(), None
        # A fallback can hide that a file is missing, so whatever the user's run opened is linked all the same.
        used = [path for path in self._links(ours) if self._was_used(path)]
        if used and (linked := self._try(used)).failures.keys() <= ours.failures.keys():
            self._found, ours = [*self._found, *used], linked
        left = {name: found for name in COMMANDS if (found := self._difference(name, reference, ours))}
        # Where the commands fail either way, the open run shows the cause that is not the sandbox.
        if ours.failures and not left and not self._subject.may_fail:
            failed = {
                name: each for name, each in reference.items() if each.failure and name in ours.failures
            }
            ours = replace(ours, trials={**ours.trials, **failed})
        return Faithful(ours, tuple(each for each in self._found if isinstance(each, Grant)), left)

    def _both_ways(self) -> tuple[Tried, UsersRun | None]:
        subject, go_on = self._subject, threading.Event()
        if not (self._withheld or self._ignored):
            return self._try([]), None
        # Two suites can run at once only where they share no port, file or service.
        apart = executors.executor_for(subject.config.sandbox).mounts and not subject.config.allow
        at_once = apart and not subject.shares_files and not subject.check.gpus
        with users_run(subject, self._ignored, closed=self._closed, go_on=go_on, at_once=at_once) as users:
            ours = self._try([])
            if ours.setup_failure:
                return ours, None
            go_on.set()
            return ours, users.result()

    def _links(self, ours: Tried) -> list[str]:
        """Those that could still be added. What the commands make is made anew, and credentials take a grant."""
        root, made = self._subject.project.repo.work_tree, ours.subject.config.by_products
        return [
            path
            for path in self._ignored
            if path not in self._found
            and not any(f"{each}/".startswith(f"{path}/") for each in made)
            and not is_credential_file(root / path)
        ]

    def _was_used(self, path: str) -> bool:
        return path.endswith(EXTENSION_MODULES) if self._used is None else path in self._used

    def _everything(self, ours: Tried) -> list[Need]:
        """All that may be tried without a reason to. The network opens the most, so it is the last to be chosen."""
        links = [path for path in self._links(ours) if self._used is None or path in self._used]
        grants = sorted(self._withheld, key=lambda grant: grant.kind == "network")
        # With no sandbox, a command that fails before it makes its output could overwrite the user's through a link.
        needs: list[Need] = [*(() if self._subject.config.sandbox == "off" else links), *grants]
        return [each for each in needs if each not in self._found]

    def _reference(self, users: UsersRun, ours: Tried) -> dict[str, Trial]:
        """What the commands should do. The user's checkout may lack what `setup` installs, and then cannot say."""
        failed = {name: each for name, each in users.trials.items() if each.failure}
        if self._subject.may_fail:
            failed = {name: each for name, each in failed.items() if difference(each, ours.trials.get(name))}
        too_slow = any(each.completed and each.completed.ended == "timeout" for each in failed.values())
        if not failed or too_slow:
            return users.trials
        opened = self._try(self._everything(ours)).trials
        return {**opened, **{name: each for name, each in users.trials.items() if not each.failure}}

    def _difference(self, name: str, reference: dict[str, Trial], ours: Tried) -> Difference | None:
        if reference.get(name) and reference[name].failure and not self._subject.may_fail:
            return None
        if found := difference(reference.get(name), ours.trials.get(name)):
            return found
        wanted, got = score_in(reference.get(name)), score_in(ours.trials.get(name))
        if wanted is None or got is None or wanted == got or not self._is_exact(ours):
            return None
        return Difference(f"it scores {number(got)}, against {number(wanted)}", certain=False)

    def _is_exact(self, ours: Tried) -> bool:
        """Whether the score repeats, as far as that is cheap to find out."""
        if self._exact is None:
            may_be = (
                not (ours.subject.check.metered or looks_like_time(ours)) and ours.seconds["run"] < SLOW_S
            )
            self._exact = may_be and score_again(ours.subject) == ours.score
        return self._exact

    def _resolve(self, name: str, reference: dict[str, Trial], ours: Tried) -> list[Need] | None:
        """What the command lacks. None if nothing on offer helps."""
        wanted, before = reference[name], ours.trials[name]
        only_the_score = not difference(wanted, before)

        # Each try-out that fell short, with the first.
        short = [before]

        def works(needs: list[Need]) -> bool:
            if not (trial := self._try(needs, name).trials.get(name)):
                return False
            scores = (score_in(each) for each in (trial, wanted, before))
            if not difference(wanted, trial) and (not only_the_score or _is_nearer(*scores)):
                return True
            short.append(trial)
            return False

        pool = next((each for each in self._pools(ours, short) if works(each)), None)
        needs = fewest(pool, works) if pool else None
        # A failure has to repeat before it earns a grant, or stops the run.
        harmless: list[Need] = [each for each in needs or () if isinstance(each, str)]
        return harmless if len(short) == 1 and needs != harmless and works(harmless) else needs

    def _pools(self, ours: Tried, short: list[Trial]) -> Iterator[list[Need]]:
        """Ever more needs, as long as the latest failure's output points to more. At last, everything."""
        project, everything, pool = self._subject.project, self._everything(ours), list[Need]()
        while output := short[-1].completed:
            hinted: list[Need] = [path for path in self._links(ours) if misses(output, path)]
            hinted += [each for each in suspects(output, project, ours.subject.config) if each in everything]
            if not (more := [each for each in hinted if each not in pool]):
                break
            pool = [*pool, *more]
            yield pool
        if more := [each for each in everything if each not in pool]:
            yield [*(each for each in pool if each not in everything), *everything]

    def _try_all(self) -> Tried:
        """Every command with what was found, unless that is just what was tried last."""
        if self._latest and self._latest[:2] == (set(self._found), set(COMMANDS)):
            return self._latest[2]
        return self._try([])

    def _try(self, needs: Sequence[Need], only: str | None = None) -> Tried:
        """With what was found so far, and these. `only` is the one command of interest."""
        every, config = [*self._found, *needs], self._subject.config
        subject = self._subject.configured(
            links=(*config.links, *(each for each in every if isinstance(each, str))),
            allow=(*config.allow, *(each for each in every if isinstance(each, Grant))),
        )
        commands = set(COMMANDS[: COMMANDS.index(only) + 1] if only else COMMANDS)
        if only == "run" and not self._test_builds:
            commands.remove("test")
        tried = try_out(subject, commands)
        if _needs_the_shared_temp(tried):
            unsealed = try_out(subject.configured(sealed=False), commands)
            tried = tried if "run" in unsealed.failures else unsealed
        if "test" in commands:
            self._test_builds = tried.subject.setup.test_builds
        self._latest = (
            set(every),
            commands | {name for name in COMMANDS if not getattr(subject.check, name)},
            tried,
        )
        return tried


def _is_nearer(score: float | None, wanted: float | None, before: float | None) -> bool:
    return score is not None and abs(score - (wanted or 0)) < abs(score - (before or 0))


def _needs_the_shared_temp(tried: Tried) -> bool:
    failure = tried.failures.get("run")
    return bool(failure and tried.subject.config.sealed and re.search(f"/{SAMPLE_TEMP}", failure.output))
