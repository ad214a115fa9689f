"""Set up each repository, and print what came of it.

    python -m benchmarks.set_up FOLDER [NAME...]                    with no agent
    python -m benchmarks.set_up FOLDER [NAME...] --provider claude  from each repository's wish

The repositories are cloned into FOLDER/clones, unless they are there, and each is set up in a copy under FOLDER/tried.
It takes Go, Node with npm and pnpm, uv, Poetry, Cargo, a C compiler, make, CMake and Meson.
"Proved" is the engine's word. Whether a proved set-up is also right is for a reader to judge, by `right` and the file.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.set_up.repositories import REPOSITORIES, Repository


def fresh_copy(repository: Repository, folder: Path) -> Path:
    clone, copy = folder / "clones" / repository.name, folder / "tried" / repository.name
    if not clone.exists():
        subprocess.run(["git", "clone", "-q", f"https://github.com/{repository.slug}", clone], check=True)
        subprocess.run(["git", "checkout", "-q", "-B", "trial", repository.commit], cwd=clone, check=True)
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(clone, copy, symlinks=True)
    subprocess.run(["bash", "-ec", repository.prepare], cwd=copy, check=True)
    return copy


def set_up(repository: Repository, folder: Path, agent: list[str]) -> None:
    copy, started = fresh_copy(repository, folder), time.monotonic()
    home, log = copy.with_name(f"{copy.name}.home"), copy.with_name(f"{copy.name}.log")
    shutil.rmtree(home, ignore_errors=True)
    # Naming a command keeps `init` from looking for an agent. A generated `same` has its own benchmark.
    arguments = [repository.wish, *agent] if agent else ["--command", "false", "--answer", "same=no"]
    with log.open("w") as dialogue:
        done = subprocess.run(
            [sys.executable, "-m", "autoimprove", "init", *arguments, "--yes", "--headless", "--json"],
            cwd=copy,
            env={**os.environ, "AUTOIMPROVE_HOME": str(home)},
            stdout=subprocess.PIPE,
            stderr=dialogue,
            text=True,
        )
    result = json.loads(done.stdout or "{}")
    drafts = len(re.findall(r"(?m)^Draft \d", log.read_text()))
    outcome = "proved" if result.get("ready") else f"stopped: {result.get('fault') or result.get('error')}"
    print(f"{repository.slug}: {outcome} ({time.monotonic() - started:.0f} s, {drafts} drafts)")
    if result.get("ready"):
        config = result["config"]
        print(f"    scope: {', '.join(config['change']['scope'])}")
        for key in ("setup", "build", "test", "run", "score", "same", "holdout"):
            if config["check"].get(key):
                print(f"    {key}: {config['check'][key]}")
        print(f"    right: {repository.right}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME")
    for option in ("provider", "model", "command"):
        parser.add_argument(f"--{option}")
    given = parser.parse_args()
    if unknown := set(given.names) - {each.name for each in REPOSITORIES}:
        parser.error(f"there is no repository named {', '.join(sorted(unknown))}")
    agent = [f"--{key}={value}" for key in ("provider", "model", "command") if (value := getattr(given, key))]
    for repository in REPOSITORIES:
        if repository.name in given.names or not given.names:
            set_up(repository, given.folder.resolve(), agent)
            sys.stdout.flush()


if __name__ == "__main__":
    main()
