"""Where compilers, package managers and task runners keep things, and keeping them from sharing results."""

import os
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path

from autoimprove.system.credentials import in_home

# The folders under ~/.cache of tools that cannot work unless they may write there.
IN_CACHE_HOME = (
    "go-build", "uv", "pip", "pypoetry", "ccache", "sccache", "zig", "deno", "pnpm", "yarn", "node",
)  # fmt: skip
_CACHES = (
    *(f"$XDG_CACHE_HOME/{name}" for name in (*IN_CACHE_HOME, "coursier", "composer")),
    "$GOCACHE", "$GOMODCACHE", "$GOPATH/pkg", "$UV_CACHE_DIR", "$PIP_CACHE_DIR", "$CCACHE_DIR", ".ccache",
    ".npm/_cacache", ".npm/_npx", "$npm_config_cache", ".bun/install", "$CARGO_HOME/registry",
    "$CARGO_HOME/git", ".m2/repository", "$GRADLE_USER_HOME/caches", "$GRADLE_USER_HOME/wrapper",
    ".nuget/packages",
)  # fmt: skip
_NAMES_A_PLACE_TO_WRITE = re.compile(
    r"CACHE|^TE?MP(?:DIR)?$|^XDG_\w+_HOME$|^(?:CARGO|RUSTUP|GRADLE_USER|HF|TORCH|PNPM)_HOME$|^GOPATH$"
    r"|^(?:VIRTUAL_ENV|UV_PROJECT_ENVIRONMENT|MPLCONFIGDIR|SCRATCH)$",
    re.I,
)
UV_INSTALL = ("uv", "run", "--offline", "true")
_CARGO_FOLDERS = ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR")


def within(folder: Path) -> list[Path]:
    """The known caches in a folder, relative to it."""
    caches = {Path(path).resolve() for path in in_home(_CACHES)}
    return [cache.relative_to(folder) for cache in caches if cache.is_relative_to(folder)]


def named_folders() -> set[Path]:
    """The folders to which the user's variables send tools' writes. One that is yet to be made counts by its parent."""
    values = (value for name, value in os.environ.items() if _NAMES_A_PLACE_TO_WRITE.search(name))
    paths = (Path(value).resolve() for value in values if value.startswith("/"))
    return {path if os.path.isdir(path) else path.parent for path in paths}


def unshared(folder: Path, *, sample: bool) -> dict[str, str]:
    """The variables under which a command in `folder` uses no other checkout's build folder, daemon or results."""
    variables = {name: str(folder / "target") for name in _shared_cargo_folders()}
    # A daemon that the user started would do the work outside the sandbox, for every checkout alike.
    variables |= {"NX_DAEMON": "false", "TURBO_DAEMON": "false", "MSBUILDDISABLENODEREUSE": "1"}
    variables["GRADLE_OPTS"] = f"{os.environ.get('GRADLE_OPTS', '')} -Dorg.gradle.daemon=false".strip()
    if sample:
        # These would print an earlier run's output again, and run nothing.
        variables |= {"TURBO_FORCE": "true", "NX_SKIP_NX_CACHE": "true", "WIREIT_CACHE": "none"}
    return variables


def installs_with_uv(argv: Sequence[str], *folders: Path) -> bool:
    """Whether the command begins by installing the project into a linked environment.

    In a throwaway layer it would do so every time, on the clock and with the network. UV_INSTALL does it beforehand.
    """
    calls_uv = re.search(r"\buv run\b(?!.*--no-sync)", " ".join(argv))
    return bool(calls_uv) and any((folder / ".venv").is_symlink() for folder in folders)


def _shared_cargo_folders() -> list[str]:
    """cargo goes by file times, so checkouts with one build folder all run whatever was built last."""
    chosen = {name: os.environ.get(name, "") for name in _CARGO_FOLDERS}
    shared = [name for name, value in chosen.items() if value.startswith(("/", ".."))]
    for file in filter(os.path.isfile, in_home(["$CARGO_HOME/config.toml", "$CARGO_HOME/config"])):
        try:
            build = tomllib.loads(Path(file).read_text(encoding="utf-8")).get("build", {})
        except (OSError, ValueError):
            continue
        keys = {"target-dir": "CARGO_BUILD_TARGET_DIR", "build-dir": "CARGO_BUILD_BUILD_DIR"}
        shared += [name for key, name in keys.items() if key in build and not chosen[name]]
    return shared
