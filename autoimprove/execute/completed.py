"""The result of running a process."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

# Called with each line of a stream as it arrives. Returning True ends the process.
OnLine = Callable[[Literal["stdout", "stderr"], str], bool | None]
# Out of time, too much output, about to fill the disk, or asked to by `on_line`.
Ending = Literal["timeout", "flood", "disk", "asked"]


@dataclass(frozen=True)
class Usage:
    """What a command and all its children used."""

    wall_s: float
    cpu_s: float
    peak_mb: float
    # On Linux: how long its threads ran or were ready to, in sum, and how long none of them was.
    runnable_s: float = 0.0
    waiting_s: float = 0.0
    # What it was seen to use that a second copy of it might need too: `network`, `gpu` or `file`.
    touched: tuple[str, ...] = ()


@dataclass(frozen=True)
class Completed:
    """Output is decoded as UTF-8, with invalid bytes replaced. Of very long output, the end is kept."""

    exit_code: int
    stdout: str
    stderr: str
    seconds: float
    # Set when autoimprove ended the process.
    ended: Ending | None = None
    truncated: bool = False
    # autoimprove was suspended meanwhile, or a shared file changed, so whatever was measured means nothing.
    suspended: bool = False
    # Of every byte of stdout, for telling whether two outputs are the same.
    digest: str = ""
    # Only for a command that was metered.
    usage: Usage | None = None
    # How often each watched file was opened. None where that was not asked, or cannot be told.
    opened: dict[Path, int] | None = None

    @property
    def ok(self) -> bool:
        return self.exit_code == 0 and self.ended is None

    @property
    def failure(self) -> str:
        """How it failed, to follow the command's name in a sentence."""
        if self.ended == "timeout":
            return f"timed out after {self.seconds:.0f}s"
        if self.ended == "flood":
            return "printed too much output and was stopped"
        if self.ended == "disk":
            return "was filling the disk and was stopped"
        if self.exit_code < 0:
            return f"was killed by signal {-self.exit_code}"
        return f"exited with status {self.exit_code}"

    def tail(self, limit: int = 2000) -> str:
        """The end of both streams, within about `limit` characters."""
        streams = [text for text in (self.stdout[-limit:].strip(), self.stderr[-limit:].strip()) if text]
        shortest = min(map(len, streams), default=0)
        room = limit if len(streams) < 2 else max(limit // 2, limit - shortest)
        return "\n".join(text[-room:] for text in streams)
