"""Loading our own code into a project's Python processes, with nothing installed in its environment."""

import os
import re
from pathlib import Path

from autoimprove.execute import process
from autoimprove.execute.checkout import Checkout
from autoimprove.system.resources import bundled

_ASSIGNMENT = re.compile(r"(?<![\w$])PYTHONPATH=")
_LAUNCHERS = re.compile(r"(python|pypy)[\d.]*|pytest|py\.test|uv|poetry|pdm|hatch|pipenv")
# Stands first on PATH for each of those, where a script or a Makefile may have set PYTHONPATH anew.
# It leaves PATH before it goes on, so that nothing can lead back to it.
_SHIM = """\
#!/bin/sh
export PYTHONPATH="${0%/bin/*}${PYTHONPATH:+:$PYTHONPATH}"
PATH=$(printf %s "$PATH" | tr : '\\n' | grep -vxF "${0%/*}" | paste -sd: -)
exec "${0##*/}" "$@"
"""


def python_probe(name: str) -> str:
    """The source of a sitecustomize module. Jobs carry it, since a node of a cluster has no protocols/."""
    return "\n".join(
        bundled(f"protocols/probes/{each}.py").read_text(encoding="utf-8") for each in (name, "chain")
    )


def probed(command: str, source: str, folder: Path, checkout: Checkout) -> tuple[list[str], dict[str, str]]:
    """What to run, and with which variables, so that every Python process runs `source` first.

    The probe writes its findings in `folder`. It is found through PYTHONPATH, also where the command sets its own.
    """
    (folder / "sitecustomize.py").write_text(source, encoding="utf-8")
    path = checkout.config.environment(checkout.root).get("PYTHONPATH", os.environ.get("PYTHONPATH"))
    env = {
        "AUTOIMPROVE_PROBE": str(folder),
        "PYTHONPATH": os.pathsep.join(filter(None, (str(folder), path))),
    }
    _write_shims(folder / "bin")
    keeping = _ASSIGNMENT.sub("PYTHONPATH=${AUTOIMPROVE_PROBE}:", command)
    return process.bash(f'PATH="$AUTOIMPROVE_PROBE/bin:$PATH"; {keeping}'), env


def _write_shims(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    on_path = {file.name for each in os.get_exec_path() for file in Path(each).glob("[puh]*")}
    for name in filter(_LAUNCHERS.fullmatch, on_path):
        (folder / name).write_text(_SHIM, encoding="utf-8")
        (folder / name).chmod(0o755)
