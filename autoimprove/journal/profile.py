"""Where one commit spends its time. Every share is of the whole run, start-up and imports included."""

from msgspec import Struct

from autoimprove.structs import replaceable


@replaceable
class Hotspot(Struct, frozen=True):
    """A file, a function or a line. `place` is from the project folder, if it is inside it."""

    name: str
    place: str
    # The time spent in it, and not in what it calls.
    share: float
    in_scope: bool = False
    # With what it calls. None where the profiler sees no stacks.
    cumulative: float | None = None
    # The functions that most of its time is called from, each as `name (place)`.
    callers: tuple[str, ...] = ()


@replaceable
class Profiled(Struct, frozen=True, tag="profiled"):
    """Each list has the hottest first. Work done while importing is in `imports` and in no other list."""

    commit: str
    functions: tuple[Hotspot, ...] = ()
    lines: tuple[Hotspot, ...] = ()
    # The share of start-up and imports, where the profiler can tell.
    startup: float | None = None
    # What the user's own `profile` command printed, or why there is no profile.
    text: str = ""
    files: tuple[Hotspot, ...] = ()
    # The project's files that take longest to import.
    imports: tuple[Hotspot, ...] = ()
    # The share spent in the scope's files, in what they call and in importing them.
    in_scope: float | None = None
