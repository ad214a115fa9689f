"""Adding a profiler's costs up by file, by function and by line."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from autoimprove.journal.profile import Hotspot, Profiled
from autoimprove.measure.profilers import Cost, Frame
from autoimprove.text import one_line

_FILES, _FUNCTIONS, _LINES, _IMPORTS, _CALLERS = 8, 15, 8, 5, 3
_SMALLEST_SHARE = 0.01
# Beyond this share, importing is the work, and is listed with the functions too.
_MOSTLY_IMPORTS = 0.8
# A function that only passes time on tells little, so this many of the places are for time of a function's own.
_BY_OWN_TIME = 8
_INSTALLED = {"node_modules", "site-packages"}

Shares = dict[Frame, float]


def summarise(
    commit: str, costs: Sequence[Cost], folder: Path, scope: Collection[str], *, stacks: bool
) -> Profiled:
    """`folder` is the project's, and `stacks` says whether the costs have their callers."""
    total = sum(each.amount for each in costs)
    files = {frame.file for each in costs for frame in each.stack}
    inside = {file: place for file in files if (place := _in_project(file, folder))}
    places = {file: inside.get(file) or one_line("/".join(file.split("/")[-2:]), 80) for file in files}
    placed = [
        each._replace(
            amount=each.amount / total, stack=tuple(Frame(name, places[file]) for name, file in each.stack)
        )
        for each in costs
    ]
    startup = sum(each.amount for each in placed if each.starting_up)
    own_files = set(inside.values())
    work = [
        each
        for each in placed
        if not each.starting_up or (startup > _MOSTLY_IMPORTS and each.stack[0].file in own_files)
    ]
    in_scope = sum(each.amount for each in placed if any(frame.file in scope for frame in each.stack))
    tables = _Tables(scope, stacks)
    return Profiled(
        commit,
        functions=tables.functions(work),
        lines=tables.lines(work),
        files=tables.files(work, own_files),
        imports=tables.imports([each for each in placed if each.starting_up], own_files),
        startup=round(startup, 4),
        in_scope=round(in_scope, 4) if stacks else None,
    )


class _Tables:
    def __init__(self, scope: Collection[str], stacks: bool) -> None:
        self._scope, self._stacks = scope, stacks

    def functions(self, costs: Sequence[Cost]) -> tuple[Hotspot, ...]:
        """Those that are hot by their own time, and then the scope's by all that they call."""
        own, cumulative = _own_and_cumulative(costs)
        chosen = _hottest(own, _BY_OWN_TIME)
        others = {
            frame: share
            for frame, share in cumulative.items()
            if frame.file in self._scope and frame not in chosen
        }
        chosen += _hottest(others, _FUNCTIONS - len(chosen))
        callers = _callers(costs)
        return tuple(
            self._hotspot(frame, own[frame], cumulative[frame], _hottest(callers[frame], _CALLERS))
            for frame in sorted(chosen, key=lambda frame: -cumulative[frame])
        )

    def files(self, costs: Sequence[Cost], own_files: Collection[str]) -> tuple[Hotspot, ...]:
        by_file = [
            each._replace(stack=tuple(Frame("", frame.file) for frame in each.stack)) for each in costs
        ]
        own, cumulative = _own_and_cumulative(by_file)
        listed = {frame: share for frame, share in cumulative.items() if frame.file in own_files}
        return tuple(
            self._hotspot(frame, own[frame], cumulative[frame]) for frame in _hottest(listed, _FILES)
        )

    def lines(self, costs: Sequence[Cost]) -> tuple[Hotspot, ...]:
        shares: dict[tuple[Frame, int], float] = defaultdict(float)
        for each in costs:
            shares[each.stack[0], each.line] += each.amount if each.line else 0.0
        return tuple(
            Hotspot(
                one_line(frame.function, 80),
                f"{frame.file}:{line}",
                round(share, 4),
                frame.file in self._scope,
            )
            for (frame, line), share in sorted(shares.items(), key=lambda item: -item[1])[:_LINES]
            if share >= _SMALLEST_SHARE
        )

    def imports(self, costs: Sequence[Cost], own_files: Collection[str]) -> tuple[Hotspot, ...]:
        """A library's import counts for the project's file that asked for it."""
        shares: Shares = defaultdict(float)
        for each in costs:
            if file := next((frame.file for frame in each.stack if frame.file in own_files), None):
                shares[Frame("", file)] += each.amount
        return tuple(self._hotspot(frame, shares[frame]) for frame in _hottest(shares, _IMPORTS))

    def _hotspot(
        self, frame: Frame, own: float, cumulative: float | None = None, callers: Sequence[Frame] = ()
    ) -> Hotspot:
        return Hotspot(
            one_line(frame.function, 80) or frame.file,
            frame.file,
            round(own, 4),
            frame.file in self._scope,
            round(cumulative, 4) if self._stacks and cumulative is not None else None,
            tuple(f"{one_line(each.function, 80)} ({each.file})" for each in callers),
        )


def _own_and_cumulative(costs: Sequence[Cost]) -> tuple[Shares, Shares]:
    own: Shares = defaultdict(float)
    cumulative: Shares = defaultdict(float)
    for each in costs:
        own[each.stack[0]] += each.amount
        for frame in dict.fromkeys(each.stack):  # A recursive function counts once.
            cumulative[frame] += each.amount
    return own, cumulative


def _callers(costs: Sequence[Cost]) -> dict[Frame, Shares]:
    callers: dict[Frame, Shares] = defaultdict(lambda: defaultdict(float))
    for each in costs:
        for called, caller in dict.fromkeys(pairwise(each.stack)):
            callers[called][caller] += each.amount if caller != called else 0.0
    return callers


def _hottest(shares: Mapping[Frame, float], most: int) -> list[Frame]:
    ranked = sorted(shares, key=lambda frame: -shares[frame])
    return [frame for frame in ranked[:most] if shares[frame] >= _SMALLEST_SHARE]


def _in_project(file: str, folder: Path) -> str:
    """Its path from the project folder, or nothing if it is not one of the project's own."""
    real, root = Path(os.path.realpath(folder / file)), folder.resolve()
    if (
        file
        and real.is_relative_to(root)
        and real.is_file()
        and _INSTALLED.isdisjoint(real.relative_to(root).parts)
    ):
        return real.relative_to(root).as_posix()
    return ""
