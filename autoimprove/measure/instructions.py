"""Counting the instructions that a command and its children execute."""

import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

from autoimprove.errors import NotReady

# Valgrind runs a program this much slower.
SLOWDOWN = 60
# A hybrid processor's count for each kind of core would otherwise be scaled up to the whole run.
_EVENT = ("-x,", "--no-scale", "-e", "instructions:u")
# A hybrid processor has a row for each kind of core.
_PERF_ROW = re.compile(r"^(\d+),[^,]*,[^,]*instructions", re.M)
_CALLGRIND_TOTAL = re.compile(r"^totals: (\d+)", re.M)


@cache
def counter() -> str:
    """`perf` where the kernel allows hardware counters, and else `valgrind`. Raises NotReady."""
    if shutil.which("perf"):
        tried = subprocess.run(
            ["perf", "stat", *_EVENT, "true"], capture_output=True, text=True, errors="replace"
        )
        if any(map(int, _PERF_ROW.findall(tried.stderr))):
            return "perf"
    if shutil.which("valgrind"):
        return "valgrind"
    raise NotReady(
        "Instructions cannot be counted here: perf has no hardware counters to read, and valgrind is not installed.",
        "Install valgrind. Or install perf and run: sudo sysctl kernel.perf_event_paranoid=2. Or use `cpu-time`.",
    )


def counting(argv: list[str], folder: Path) -> list[str]:
    """A command that runs `argv` and leaves its counts in `folder`."""
    if counter() == "perf":
        return ["perf", "stat", *_EVENT, "-o", str(folder / "counts"), "--", *argv]
    return [*callgrind(folder), "--dump-line=no", *argv]


def callgrind(folder: Path) -> list[str]:
    # A fork inherits the counts so far, so they are written out and cleared before each.
    forks = [f"--dump-before={name}" for name in ("fork", "_Fork", "__libc_fork")]
    files = [f"--callgrind-out-file={folder}/counts.%p", f"--log-file={folder}/log.%p"]
    return ["valgrind", "--tool=callgrind", "--trace-children=yes", "--vgdb=no", *forks, *files]


def total(folder: Path) -> int:
    pattern = _PERF_ROW if counter() == "perf" else _CALLGRIND_TOTAL
    texts = (file.read_text(errors="replace") for file in folder.glob("counts*"))
    return sum(int(each) for text in texts for each in pattern.findall(text))
