"""The Ray task. It travels by value, so it may import only the standard library and Ray.

The work is done by a child process, which gets an environment of our making and outlives a killed
worker just long enough to end the commands that it started.
"""

import hashlib
import io
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

# The child's exit code when this node has not seen the base snapshot yet.
NEEDS_BASE = 75
# Ray sets these after the task's share of CPUs. A score must see what it sees on the user's machine.
THREAD_COUNTS = (
    *("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"),
    *("NUMEXPR_NUM_THREADS", "RAYON_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
)
_START = (
    "import sys; sys.path.insert(0, sys.argv[1]); sys.path += [sys.argv[2], sys.argv[1] + '/spare'];"
    "from autoimprove.extras.ray_cluster.node import main; main(sys.argv[3])"
)


def on_node(request: bytes, code: bytes, base: list[Any], threads: dict[str, str]) -> tuple[str, bytes | str]:
    """Returns the node's id, and what `serve` does. `base` is wrapped in a list so that Ray does not fetch it."""
    import ray

    # Ray brings its own psutil.
    vendored = Path(ray.__file__).with_name("thirdparty_files")
    answer = serve(request, code, lambda: ray.get(base[0]), environment(os.environ, threads), vendored)
    return ray.get_runtime_context().get_node_id(), answer


def environment(worker: Mapping[str, str], threads: Mapping[str, str]) -> dict[str, str]:
    """The node's own environment and its share of GPUs, less Ray's settings and its token."""
    own = {
        name: value
        for name, value in worker.items()
        if name not in THREAD_COUNTS
        and not name.startswith(("RAY_", "_RAY_", "SPT_NOENV", "PYTHONBREAKPOINT"))
    }
    return {**own, **threads}


def serve(
    request: bytes, code: bytes, fetch_base: Callable[[], bytes], env: Mapping[str, str], vendored: Path
) -> bytes | str:
    """The pickled reply, or as text the reason why this node gave none."""
    try:
        with tempfile.TemporaryDirectory(prefix="autoimprove-") as scratch:
            folder = Path(scratch)
            (folder / "request").write_bytes(request)
            argv = [sys.executable, "-P", "-c", _START, str(_unpacked(code)), str(vendored), scratch]
            if (status := _run(argv, env, folder)) == NEEDS_BASE:
                (folder / "base.bundle").write_bytes(fetch_base())
                status = _run(argv, env, folder)
            if status > 128:
                raise RuntimeError("The evaluation's process was killed.")
            if status:
                log = (folder / "log").read_text(errors="replace")
                return log.strip().rpartition("\n")[2] or "it crashed"
            return (folder / "reply").read_bytes()
    except OSError as error:
        return str(error)


def _run(argv: list[str], env: Mapping[str, str], folder: Path) -> int:
    # Ray kills a worker's own children outright. The shell takes that blow, and the child sees its input end.
    shielded = ["sh", "-c", '"$@"; exit $?', "sh", *argv]
    with (
        (folder / "log").open("wb") as log,
        subprocess.Popen(
            shielded,
            cwd=folder,
            env=env,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,
        ) as child,
    ):
        assert child.stdin
        try:
            while child.poll() is None:  # Ray's cancellation cannot break into a blocking wait.
                time.sleep(0.02)
        finally:
            child.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                child.wait(15)
    return 128 - child.returncode if child.returncode < 0 else child.returncode


def _unpacked(code: bytes) -> Path:
    home = os.environ.get("AUTOIMPROVE_HOME") or "~/.cache/autoimprove"
    folder = Path(home).expanduser().resolve() / "code" / hashlib.sha256(code).hexdigest()[:16]
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as partial:
            zipfile.ZipFile(io.BytesIO(code)).extractall(Path(partial, "code"))
            with suppress(OSError):  # Another task was first.
                Path(partial, "code").rename(folder)
    return folder
