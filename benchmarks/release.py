"""The released version, to measure beside this one in the same run."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

RELEASE = "037cc7c"
ROOT = Path(__file__).resolve().parents[1]


@contextmanager
def versions() -> Iterator[dict[str, list[str]]]:
    """By `release` and `now`, the start of a command line that runs that version."""
    with tempfile.TemporaryDirectory() as release:
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, check=True, capture_output=True)
        subprocess.run(["tar", "-xC", release], input=archive.stdout, check=True)
        yield {"release": _command(Path(release)), "now": _command(ROOT)}


def _command(source: Path) -> list[str]:
    subprocess.run([sys.executable, "-m", "compileall", "-q", source / "autoimprove"], check=True)
    program = (
        f"import sys; sys.path.insert(0, {str(source)!r}); from autoimprove.__main__ import main; main()"
    )
    return [sys.executable, "-P", "-c", program]
