"""Confining a command with bubblewrap, or with sandbox-exec on macOS."""

import hashlib
import json
import os
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from autoimprove.system.private_folder import private_folder

Tool = Literal["bubblewrap", "sandbox-exec"]

# Inside the sandbox, this variable names the tool.
MARKER = "AUTOIMPROVE_SANDBOX"
_SHORT_TEMP = "/dev/shm/tmp"
# sandbox-exec has no --die-with-parent. This ends the command's process group once process $0 has gone.
_DIE_WITH_PARENT = (
    """( (while kill -0 "$0"; do sleep 1; done; kill -KILL 0) & ) >/dev/null 2>&1; exec "$@" """
)


@dataclass(frozen=True)
class SandboxPolicy:
    """Later fields win over earlier ones. What is not named stays as it is, unless `strict`."""

    read_only: Sequence[Path] = ()
    writable: Sequence[Path] = ()
    # Read-only, though inside something writable.
    shielded: Sequence[Path] = ()
    hidden: Sequence[Path] = ()
    # (real path, where it appears). Bubblewrap only.
    mirrors: Sequence[tuple[Path, Path]] = ()
    # No network, and no writes except to `writable`.
    strict: bool = False
    # Under `strict`, the writable folder that is TMPDIR. It gets a short name: a socket's path has 103 bytes at most.
    temp: Path | None = None


def available() -> Tool | None:
    """The tool that works here. Being installed is not enough: many containers forbid namespaces."""
    return next((tool for tool, error in _try_tools().items() if error is None), None)


def startup_error() -> str | None:
    """What a tool that is installed said when it could not start."""
    return next(filter(None, _try_tools().values()), None)


def wrap(argv: Sequence[str], policy: SandboxPolicy) -> list[str]:
    """The command must be started in a process group of its own."""
    match available():
        case "bubblewrap":
            return [*_bubblewrap(policy), *argv]
        case "sandbox-exec":
            return ["/bin/sh", "-c", _DIE_WITH_PARENT, str(os.getpid()), *_seatbelt(policy), *argv]
    return list(argv)


@cache
def _try_tools() -> dict[Tool, str | None]:
    probes: dict[Tool, list[str]] = {
        "bubblewrap": _bubblewrap(SandboxPolicy()),
        "sandbox-exec": _seatbelt(SandboxPolicy()),
    }
    return {tool: _error_of([*argv, "true"]) for tool, argv in probes.items() if shutil.which(argv[0])}


def _error_of(argv: list[str]) -> str | None:
    done = subprocess.run(argv, capture_output=True, text=True, errors="replace")
    return (done.stderr.strip() or f"{argv[0]} exited with {done.returncode}") if done.returncode else None


def _bubblewrap(policy: SandboxPolicy) -> list[str]:
    argv: list[str | Path] = ["bwrap", "--unshare-pid", "--die-with-parent", "--setenv", MARKER, "bubblewrap"]
    # Root would otherwise keep the right to undo these mounts.
    argv += ["--cap-drop", "CAP_SYS_ADMIN"]
    # Only --dev-bind leaves device files usable, and a GPU is reached through those.
    if policy.strict:
        argv += ["--unshare-net", "--ro-bind", "/", "/", "--dev-bind", "/dev", "/dev", "--tmpfs", "/dev/shm"]
    else:
        argv += ["--dev-bind", "/", "/"]
    argv += ["--proc", "/proc"]
    if policy.strict and policy.temp:
        argv += ["--bind", policy.temp, _SHORT_TEMP, "--setenv", "TMPDIR", _SHORT_TEMP]
    for path in policy.read_only:
        argv += ["--ro-bind-try", path, path]
    for path in policy.writable:
        argv += ["--bind-try", path, path]
    for path in policy.shielded:
        argv += ["--ro-bind-try", path, path]
    for real, shown in policy.mirrors:
        if real.exists() and shown.exists():
            argv += ["--bind", real, shown]
    for path in policy.hidden:
        if path.is_dir():
            argv += ["--tmpfs", path]
        elif path.exists():
            argv += ["--ro-bind", "/dev/null", path]
    return [*map(str, argv), "--"]


def _seatbelt(policy: SandboxPolicy) -> list[str]:
    # No setuid program can start inside, and ps is one.
    rules = ["(version 1)", "(allow default)", '(allow process-exec (with no-sandbox) (literal "/bin/ps"))']
    variables = [f"{MARKER}=sandbox-exec"]
    if policy.strict:
        rules += ["(deny network*)", "(deny file-write*)", '(allow file-write* (subpath "/dev"))']
        # Unix sockets count as network, and multiprocessing needs them.
        for place in map(_subpath, policy.writable):
            rules += [f"(allow network* ({end} unix-socket {place}))" for end in ("local", "remote")]
        variables += [f"TMPDIR={_short_link(policy.temp)}"] if policy.temp else []
    for rule, paths in (
        ("deny file-write*", policy.read_only),
        ("allow file-write*", policy.writable),
        ("deny file-write*", policy.shielded),
        ("deny file-read* file-write*", policy.hidden),
    ):
        rules += [f"({rule} {_subpath(path)})" for path in paths]
    return ["sandbox-exec", "-p", "\n".join(rules), "env", *variables]


def _subpath(path: Path) -> str:
    """Rules match real paths, and /tmp and /var are symbolic links on macOS."""
    return f"(subpath {json.dumps(os.path.realpath(path), ensure_ascii=False)})"


def _short_link(folder: Path) -> Path:
    link = private_folder("/tmp") / hashlib.sha256(os.fsencode(folder)).hexdigest()[:12]
    with suppress(FileExistsError):
        link.symlink_to(folder)
    return link
