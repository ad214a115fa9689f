"""For a sandbox without layers: a temporary folder and a cache folder that a command may write to instead."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from autoimprove.execute.access import Access, Rule
from autoimprove.execute.executor import Command
from autoimprove.execute.layers import Stack
from autoimprove.execute.tool_caches import IN_CACHE_HOME
from autoimprove.system.files import remove


@contextmanager
def spare_folders(command: Command, access: Access, stack: Stack) -> Iterator[tuple[Access, dict[str, str]]]:
    """Yields the access with those folders in it, and the variables that lead tools to them."""
    # Under /tmp, the path is short enough for a socket's.
    temp = Path(tempfile.mkdtemp(prefix="autoimprove-", dir="/tmp")).resolve()
    try:
        cache = stack.top.path / "cache" if stack.top else temp / "cache"
        earlier = [layer.path / "cache" for layer in stack.below]
        _link_entries(cache, [*earlier, Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")])
        (temp / "tmp").mkdir()
        rules: dict[Path, Rule] = {**dict.fromkeys(earlier, "read"), temp: "write", cache: "write"}
        variables = {"TMPDIR": temp / "tmp", "XDG_CACHE_HOME": cache, "npm_config_cache": cache / "npm"}
        # On macOS these do not follow XDG_CACHE_HOME, and anywhere the user may have moved them.
        variables |= {
            "GOCACHE": cache / "go-build",
            "UV_CACHE_DIR": cache / "uv",
            "CCACHE_DIR": cache / "ccache",
        }
        yield (
            replace(access, rules=access.rules | rules),
            {name: str(path) for name, path in variables.items()},
        )
    finally:
        remove(temp)


def _link_entries(cache: Path, sources: list[Path]) -> None:
    """Keep what is cached readable, such as a model's weights."""
    cache.mkdir(parents=True, exist_ok=True)
    for source in sources:
        for entry in source.glob("*"):
            if entry.name not in (*IN_CACHE_HOME, "npm"):
                with suppress(FileExistsError):
                    (cache / entry.name).symlink_to(entry)
