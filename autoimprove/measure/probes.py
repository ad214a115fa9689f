"""Loading our own code into a project's Python and Node processes, with nothing installed in its environment."""

import json
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from autoimprove.system.resources import bundled

_ASSIGNMENT = r"(?<![\w$]){}="
_LAUNCHERS = re.compile(r"(python|pypy)[\d.]*|pytest|py\.test|uv|poetry|pdm|hatch|pipenv")
# Stands first on PATH for each of those, where a script or a Makefile may have set PYTHONPATH anew.
# It leaves PATH before it goes on, so that nothing can lead back to it.
_SHIM = """\
#!/bin/sh
export PYTHONPATH="${0%/bin/*}${PYTHONPATH:+:$PYTHONPATH}"
PATH=$(printf %s "$PATH" | tr : '\\n' | grep -vxF "${0%/*}" | paste -sd: -)
exec "${0##*/}" "$@"
"""


@contextmanager
def findings_folder() -> Iterator[Path]:
    """For a probe or a tool to write in. Its path has no link, which a sandbox might not follow."""
    with tempfile.TemporaryDirectory(prefix="autoimprove-") as name:
        yield Path(name).resolve()


def python_probe(name: str) -> str:
    """The source of a sitecustomize module."""
    return "\n".join(
        bundled(f"protocols/probes/{each}.py").read_text(encoding="utf-8") for each in (name, "chain")
    )


def with_python_probe(command: str, name: str, folder: Path) -> str:
    """The command, such that every Python process runs that probe first, also where it sets its own PYTHONPATH."""
    (folder / "sitecustomize.py").write_text(python_probe(name), encoding="utf-8")
    _write_shims(folder / "bin")
    keeping = re.sub(_ASSIGNMENT.format("PYTHONPATH"), "PYTHONPATH=${AUTOIMPROVE_PROBE}:", command)
    return (
        f"export AUTOIMPROVE_PROBE={shlex.quote(str(folder))}; "
        'export PYTHONPATH="$AUTOIMPROVE_PROBE${PYTHONPATH:+:$PYTHONPATH}" PATH="$AUTOIMPROVE_PROBE/bin:$PATH"; '
        f"{keeping}"
    )


def with_node_probe(command: str, name: str, folder: Path) -> str:
    """The same for every Node process."""
    script = shutil.copy(bundled(f"protocols/probes/{name}.cjs"), folder)
    # NODE_OPTIONS knows quotes and backslashes, but not JSON's escapes for other characters.
    option = f"--require {json.dumps(str(script), ensure_ascii=False)} "
    keeping = re.sub(_ASSIGNMENT.format("NODE_OPTIONS"), 'NODE_OPTIONS="$AUTOIMPROVE_NODE_PROBE"', command)
    return (
        f"export AUTOIMPROVE_NODE_PROBE={shlex.quote(option)}; "
        f'export NODE_OPTIONS="$AUTOIMPROVE_NODE_PROBE$NODE_OPTIONS"; {keeping}'
    )


def _write_shims(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    on_path = {file.name for each in os.get_exec_path() for file in Path(each).glob("[puh]*")}
    for name in filter(_LAUNCHERS.fullmatch, on_path):
        (folder / name).write_text(_SHIM, encoding="utf-8")
        (folder / name).chmod(0o755)
