"""Running a command under the meter. Seen from outside a sandbox, its CPU time and memory would be missed."""

import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from autoimprove.execute.completed import Completed, Usage

# Imported, since a script would be compiled again before every sample.
_PROGRAM = f"import sys; sys.path.append({os.path.dirname(__file__)!a}); import meter_main; meter_main.main()"


@dataclass(frozen=True)
class SharedCore:
    """One side's place in a pair that runs on one core. `peer` is a socket that leads to the other side's meter."""

    core: int
    peer: int


def can_pin() -> bool:
    """Whether a process can be held to one core, and its waiting for that core be told from other waiting."""
    needed = ("/proc/thread-self/schedstat", "/proc/thread-self/children")
    try:
        os.sched_setaffinity(0, os.sched_getaffinity(0))
    except (AttributeError, OSError):
        return False
    return all(map(os.path.exists, needed))


def metered(
    run: Callable[[list[str], list[int]], Completed],
    argv: Sequence[str],
    shared: SharedCore | None = None,
    look_beyond: Path | None = None,
) -> Completed:
    """`run` is given the command to start, and the descriptors that it inherits.

    With `look_beyond`, the meter also notes what the command uses outside that folder.
    """
    peer, core = (shared.peer, shared.core) if shared else (-1, -1)
    with tempfile.TemporaryFile() as report:
        options = (report.fileno(), peer, core, look_beyond or "", os.environ.get("LC_CTYPE", ""))
        command = [sys.executable, "-I", "-S", "-c", _PROGRAM, *map(str, options), *argv]
        done = run(command, [each for each in (report.fileno(), peer) if each >= 0])
        report.seek(0)
        fields = report.read(1000).decode(errors="replace").split()
    if not done.ok:
        return done
    wall_s, cpu_s, peak_mb, runnable_s, waiting_s = map(float, fields[1:6])
    usage = Usage(wall_s, cpu_s, peak_mb, runnable_s, waiting_s, tuple(sorted(fields[6:])))
    return replace(done, exit_code=int(fields[0]), seconds=usage.wall_s, usage=usage)
