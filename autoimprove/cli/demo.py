"""`autoimprove demo`."""

import shutil
import tempfile
from pathlib import Path

import click

from autoimprove.cli.json_output import json_option
from autoimprove.cli.run import run_and_exit
from autoimprove.clients.headless import Flags
from autoimprove.errors import UsageError
from autoimprove.execute import executors, process
from autoimprove.system.git import Repository
from autoimprove.system.resources import bundled
from autoimprove.ui.dialog import TerminalDialog
from autoimprove.wizard.guide import make_guide

_CHECK, _UNCONFINED = "## Check\n", "## Check\nsandbox: off\n"


@click.command("demo")
@click.argument("folder", required=False, metavar="[DIR]", type=click.Path(path_type=Path))
@json_option
def demo_command(folder: Path | None) -> None:
    """Tune a small compressor for real, with no key and no network.

    The example is copied to DIR, or to a new temporary folder.
    """
    folder = (folder or Path(tempfile.mkdtemp(prefix="autoimprove-demo-"))).resolve()
    example = bundled("examples/compress")
    if not _is_demo(folder, example):
        _create(folder, example)
    dialog = TerminalDialog(yes=True)
    dialog.say(f"The demo project is in {folder}\nGo there to read the results afterwards.\n")
    run_and_exit(make_guide(dialog, folder=folder), Flags(), dialog)


def _is_demo(folder: Path, example: Path) -> bool:
    spec = folder / "improve.md"
    return (
        (folder / ".git").is_dir()
        and spec.is_file()
        and spec.read_bytes().replace(_UNCONFINED.encode(), _CHECK.encode())
        == (example / spec.name).read_bytes()
    )


def _create(folder: Path, example: Path) -> None:
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise UsageError(f"{folder} is not an empty folder.", "Name a new one, or leave DIR out.")
    shutil.copytree(
        example, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__", ".autoimprove")
    )
    if not executors.available():
        # The demo runs only its own code, so it needs no sandbox.
        spec = folder / "improve.md"
        spec.write_text(spec.read_text(encoding="utf-8").replace(_CHECK, _UNCONFINED), encoding="utf-8")
    process.run(["git", "init", "--quiet"], cwd=folder, timeout_s=60)
    repo = Repository.containing(folder)
    repo("symbolic-ref", "HEAD", "refs/heads/main")
    repo("add", "--all")
    repo.set_ref("HEAD", repo.commit(repo("write-tree"), None, "Add a small LZ77 compressor"))
