"""Letting commands call `autoimprove`, however it was started."""

import hashlib
import os
import shlex
import shutil
import sys

from autoimprove.system.files import write_atomically
from autoimprove.system.private_folder import private_folder


def on_path() -> dict[str, str]:
    """The variables that do so. Our own scripts folder would bring our Python along, so this one holds nothing else."""
    if shutil.which("autoimprove"):
        return {}
    folder = private_folder("/tmp") / f"bin-{hashlib.sha256(os.fsencode(sys.executable)).hexdigest()[:12]}"
    if not os.access(script := folder / "autoimprove", os.X_OK):
        write_atomically(script, f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m autoimprove "$@"\n')
        script.chmod(0o755)
    return {"PATH": os.pathsep.join([*os.get_exec_path(), str(folder)])}
