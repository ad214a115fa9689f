"""Why a sandbox cannot start, or why a command failed inside ours, and what to do about it."""

import re
import sys
from pathlib import Path

from autoimprove.text import one_line

_SYSCTL = Path("/proc/sys")
_NVIDIA_DRIVER, _NVIDIA_MEMORY_DEVICE = Path("/proc/driver/nvidia"), Path("/dev/nvidia-uvm")

_ALLOW_IN_APPARMOR = (
    "Load Ubuntu's profile for bubblewrap: sudo apt install bubblewrap apparmor-profiles && "
    "sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && "
    "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"
)
_APPARMOR_SETTING = "kernel/apparmor_restrict_unprivileged_userns"
_APPARMOR_SIGN = re.compile(r"setting up [ug]id map: Permission denied|Failed RTM_NEWADDR")
# Kernel settings that forbid user namespaces when they are 0, each with a value that allows them.
_NAMESPACE_SETTINGS = {"kernel/unprivileged_userns_clone": 1, "user/max_user_namespaces": 15000}
# How the sandboxes of macOS, bubblewrap and Chrome say that they cannot start.
START_FAILURE = re.compile(
    r"sandbox_apply|sandbox initialization failed|No usable sandbox|Failed to move to new namespace"
    r"|SUID sandbox helper|bwrap: .*(?:namespace|[ug]id map|RTM_NEW|mount proc|make / slave)"
)


def why_missing() -> tuple[str, str]:
    """The cause and its remedy, where no sandbox is installed."""
    if sys.platform == "darwin":
        return "sandbox-exec is not on PATH", "Add /usr/bin to PATH."
    also = f" AppArmor must allow it too. {_ALLOW_IN_APPARMOR}" if _setting(_APPARMOR_SETTING) == "1" else ""
    return "bubblewrap is not installed", f"Install your system's `bubblewrap` package.{also}"


def why_blocked(error: str) -> tuple[str, str]:
    """The cause and its remedy, from what a sandbox said when it could not start."""
    said = one_line(error, 200)
    if "sandbox_apply" in error:
        return f"macOS allows no sandbox inside another ({said})", "Start autoimprove from a plain terminal."
    for name, allowing in _NAMESPACE_SETTINGS.items():
        if _setting(name) == "0":
            setting = name.replace("/", ".")
            cause = f"the kernel setting {setting} blocks bubblewrap ({said})"
            return cause, f"Run: sudo sysctl -w {setting}={allowing}"
    if _setting(_APPARMOR_SETTING) == "1" or _APPARMOR_SIGN.search(error):
        return f"AppArmor blocks bubblewrap ({said})", _ALLOW_IN_APPARMOR
    return (
        f"bubblewrap is installed, but cannot start ({said})",
        "A container or another sandbox usually causes this. Run outside it, or let it create namespaces.",
    )


def remedy_inside(output: str) -> str | None:
    """For a command that failed because it ran inside our sandbox."""
    if re.search(r"cross-device link|\bEXDEV\b", output, re.I):
        return (
            "In the sandbox, the workspace, each link, the home folder and /tmp count as separate disks. Have the "
            "command copy where it renames or hard-links across them, or set `sandbox: off` under ## Check."
        )
    if re.search(r"no space left on device|\bENOSPC\b", output, re.I):
        return (
            "The sandbox keeps what a check writes outside its workspace in memory. If the disk is not full, "
            "add `allow: write PATH` under ## Check for the folder that takes the large files."
        )
    if START_FAILURE.search(output):
        return (
            "It starts a sandbox of its own, which cannot start inside autoimprove's. Turn its own off "
            "(`swift test --disable-sandbox`, Chrome's `--no-sandbox`), or set `sandbox: off` under ## Check."
        )
    # CUDA makes this device on first use through nvidia-modprobe, and no setuid program works inside.
    if re.search("cuda", output, re.I) and _NVIDIA_DRIVER.exists() and not _NVIDIA_MEMORY_DEVICE.exists():
        return f"CUDA cannot create {_NVIDIA_MEMORY_DEVICE} inside the sandbox. Run: nvidia-modprobe -u -c=0"
    return None


def _setting(name: str) -> str | None:
    try:
        return (_SYSCTL / name).read_text().strip()
    except OSError:
        return None
