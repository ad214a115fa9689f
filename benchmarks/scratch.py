"""A throwaway repository, home and environment for a benchmark."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from tests.support.repo import Repo


@contextmanager
def scratch_repo() -> Iterator[Repo]:
    with tempfile.TemporaryDirectory(prefix="autoimprove-bench-") as folder:
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        (home := Path(folder, "home")).mkdir()
        env = {"PATH": path, "HOME": str(home), "AUTOIMPROVE_HOME": f"{home}/autoimprove", "LANG": "C.UTF-8"}
        with mock.patch.dict(os.environ, env, clear=True):
            yield Repo.create(Path(folder, "project"))
