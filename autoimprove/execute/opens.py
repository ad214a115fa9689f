"""Telling which files a command opens, and how often, whatever language it is written in."""

import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from autoimprove.execute.completed import Completed
from autoimprove.execute.executor import Command

_PROGRAM = f"import sys; sys.path.append({os.path.dirname(__file__)!a}); import opens_main; opens_main.main()"


def counting_opens(run: Callable[[Command], Completed], command: Command) -> Completed:
    """The result's `opened` covers the files at or under `command.watch`. That needs inotify, which only Linux has."""
    if not command.watch or sys.platform != "linux":
        return run(command)
    with tempfile.TemporaryFile() as report:
        report.write(b"".join(os.fsencode(path) + b"\0" for path in command.watch))
        report.flush()
        argv = [sys.executable, "-I", "-S", "-c", _PROGRAM, str(report.fileno()), *command.argv]
        done = run(replace(command, argv=argv, pass_fds=[*command.pass_fds, report.fileno()]))
        report.seek(0)
        fields = os.fsdecode(report.read()).split("\0")[:-1]
    if fields[-1:] != ["end"]:
        return done
    counts = zip(fields[1::2], fields[:-1:2], strict=False)
    return replace(done, opened={Path(path): int(count) for path, count in counts if count.isdecimal()})
