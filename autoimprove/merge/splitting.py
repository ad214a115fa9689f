"""Finding, by running them, which groups of changes stand alone, which need another, and which add nothing."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace

from autoimprove.merge.grouping import Group, Grouping
from autoimprove.merge.selection import DidNotHold
from autoimprove.objectives.verification import Measured, Verifier
from autoimprove.stats.evidence import Gain

# Told what is about to be done, and to which group.
Progress = Callable[[str, Group], None]


class BestFailed(DidNotHold):
    """The run's whole result failed a check, which every other way of merging has to know."""

    def __init__(self, measured: Measured) -> None:
        super().__init__(
            f"The run's best fails in a clean checkout, so no branch was made: {measured.gain.note}.",
            "The result no longer holds. Once the cause is mended, `autoimprove verify` checks it again.",
        )
        self.measured = measured


@dataclass(frozen=True)
class Part:
    group: Group
    # Against the starting commit.
    gain: Gain
    droppable: bool


class Splitter:
    """Each search is a bisection and ends in two groups becoming one, so N changes cost about N log N trials."""

    def __init__(self, verifier: Verifier, grouping: Grouping, progress: Progress) -> None:
        self._verifier = verifier
        self._grouping = grouping
        self._progress = progress
        self._base = verifier.project.repo.tree_of(verifier.setup.base_commit)
        self._measured: dict[tuple[str, str], Measured] = {}
        self._checked: dict[str, Measured] = {}

    def split(self) -> list[Part]:
        groups = self._grouping.by_edits()
        whole = self._grouping.join(groups)
        self._progress("Testing", whole)
        if self._fault(whole):
            raise BestFailed(self._checked[whole.tree])
        undone = [group for group in groups if self._grouping.is_empty(group)]
        groups = self._until_each_passes([group for group in groups if group not in undone])
        groups, idle = self._until_each_gains(groups, whole) if self._verifier.noise else (groups, [])
        parts = [Part(group, self._alone(group), group in idle) for group in (*groups, *idle)]
        parts += [Part(group, Gain(None, None, None, holds=False), droppable=True) for group in undone]
        if failed := next((part for part in parts if part.gain.note), None):
            if failed.group.tree == whole.tree:
                raise BestFailed(self._measured[self._base, whole.tree])
            raise DidNotHold(
                f"A check that had passed then failed, so no branch was made: {failed.gain.note}.",
                "It may be flaky. Run this again, or take the changes together with `autoimprove apply`.",
            )
        return sorted(parts, key=lambda part: part.group.members)

    def _until_each_passes(self, groups: list[Group]) -> list[Group]:
        while len(groups) > 1 and (broken := [group for group in groups if self._alone(group).note]):
            group = broken[0]
            others = [each for each in groups if each not in broken] + broken[1:]
            groups = self._paired(group, others, lambda one, rest: not self._fault(self._join(one, rest)))
        return groups

    def _until_each_gains(self, groups: list[Group], whole: Group) -> tuple[list[Group], list[Group]]:
        """The groups that matter, and those that can all be left out together."""
        idle: list[Group] = []
        rest = whole
        while flat := next((group for group in groups if not self._alone(group).holds), None):
            others = [group for group in groups if group != flat]
            self._progress("Leaving out", flat)
            without = self._grouping.without(rest, flat) or self._grouping.join(others)
            if not self._loses(whole, without):
                groups, rest = others, without
                idle.append(flat)
            elif others:
                groups = self._paired(flat, others, self._matters_with)
            else:
                break
        return groups, idle

    def _paired(
        self, group: Group, others: list[Group], works: Callable[[Group, list[Group]], bool]
    ) -> list[Group]:
        """Join `group` to the first of `others` with which, and with those before it, it works."""
        self._progress("Looking for the partner of", group)
        # It is known to work with them all, so the last needs no trial.
        found = bisect_left(range(len(others) - 1), True, key=lambda last: works(group, others[: last + 1]))
        rest = [*others[:found], *others[found + 1 :], self._join(group, [others[found]])]
        return sorted(rest, key=lambda each: each.members)

    def _join(self, group: Group, others: list[Group]) -> Group:
        return self._grouping.join([*others, group])

    def _matters_with(self, group: Group, others: list[Group]) -> bool:
        return self._loses(self._join(group, others), self._grouping.join(others))

    def _loses(self, larger: Group, smaller: Group) -> bool:
        gain = self._gain(larger.tree, smaller.tree, allow_equal=True)
        return not gain.holds or (gain.high_pct is not None and gain.high_pct < 0)

    def _alone(self, group: Group) -> Gain:
        if (self._base, group.tree) not in self._measured:
            self._progress("Measuring" if self._verifier.noise else "Testing", group)
        return self._gain(self._base, group.tree)

    def _gain(self, before: str, after: str, *, allow_equal: bool = False) -> Gain:
        if (before, after) not in self._measured:
            commits = self._commit(before), self._commit(after)
            self._measured[before, after] = self._verifier.measure(*commits, allow_equal=allow_equal)
        return self._measured[before, after].gain

    def _fault(self, group: Group) -> str:
        """Why the tests or guards fail, from a single run, or nothing."""
        if group.tree not in self._checked:
            commits = self._verifier.setup.base_commit, self._commit(group.tree)
            self._checked[group.tree] = replace(self._verifier, noise=None).measure(*commits)
        return self._checked[group.tree].gain.note

    def _commit(self, tree: str) -> str:
        base = self._verifier.setup.base_commit
        return base if tree == self._base else self._verifier.project.repo.commit(tree, base, "Trial")
