"""The sandbox on macOS, through sandbox-exec. It was written without a Mac, and has never run on one."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from autoimprove.execute.access import Access, Rule
from autoimprove.execute.completed import Completed
from autoimprove.execute.executor import MARKER, Command
from autoimprove.execute.layers import Stack
from autoimprove.execute.spare_folders import spare_folders

# sandbox-exec has no --die-with-parent. This ends the command's process group once process $0 has gone.
_DIE_WITH_PARENT = (
    """( (while kill -0 "$0"; do sleep 1; done; kill -KILL 0) & ) >/dev/null 2>&1; exec "$@" """
)
_RULES: dict[Rule, tuple[str, ...]] = {
    "write": ("allow file-read* file-write*",),
    "read": ("allow file-read*", "deny file-write*"),
    "layer": ("allow file-read*", "deny file-write*"),
    # A path through a hidden folder must still resolve.
    "hide": ("deny file-read-data file-write*",),
}


@dataclass(frozen=True)
class Seatbelt:
    program: str
    name = "sandbox-exec"
    summary = "sandbox-exec: writes outside the workspace are refused"
    warning = (
        "Sandbox: the profile for macOS is untested. Servers on localhost can be reached, "
        "and a tool that writes in your home folder may fail."
    )
    mounts = False

    def can_layer(self, folder: Path) -> bool:
        return False

    def run(self, command: Command, access: Access, stack: Stack) -> Completed:
        with spare_folders(command, access, stack) as (access, variables):
            prefix = [
                "/bin/sh",
                "-c",
                _DIE_WITH_PARENT,
                str(os.getpid()),
                self.program,
                "-p",
                profile(access),
            ]
            return command.start(prefix=prefix, env={**variables, MARKER: self.name}, without=access.withheld)


def profile(access: Access) -> str:
    """The last rule that matches wins."""
    rules = ["version 1", "allow default", "deny file-write*", 'allow file-write* (subpath "/dev")']
    # No setuid program can start inside, and ps is one.
    rules += ['allow process-exec (with no-sandbox) (literal "/bin/ps")', "deny network*"]
    if access.network:
        rules += ['allow network* (remote ip "*:*")', 'allow network-bind network-inbound (local ip "*:*")']
        rules += [
            'allow network-outbound (remote unix-socket (path-literal "/private/var/run/mDNSResponder"))'
        ]
    else:
        rules += ['allow network-outbound (remote ip "localhost:*")']
        rules += ['allow network-bind network-inbound (local ip "localhost:*")']
    for path, rule in sorted(access.rules.items()):
        place = f"(subpath {json.dumps(str(path), ensure_ascii=False)})"
        rules += [f"{each} {place}" for each in _RULES[rule]]
        # Unix sockets count as network, and multiprocessing needs its own.
        if rule == "write" or path.is_socket():
            verdict = "deny" if rule == "hide" else "allow"
            rules += [f"{verdict} network* ({end} unix-socket {place})" for end in ("local", "remote")]
    return "\n".join(f"({rule})" for rule in rules)


@cache
def find(path: str | None) -> Seatbelt | str | None:
    """The sandbox-exec on this PATH, or what it said when it could not start."""
    if not (program := shutil.which("sandbox-exec", path=path)):
        return None
    argv = [program, "-p", profile(Access({}, network=False)), "true"]
    done = subprocess.run(argv, capture_output=True, text=True, errors="replace")
    return (
        (done.stderr.strip() or f"sandbox-exec exited with {done.returncode}")
        if done.returncode
        else Seatbelt(program)
    )
