"""Finding loops by name: the project's own, then the user's, then those that ship."""

import difflib
import shlex
from pathlib import Path
from typing import Literal, NamedTuple

import platformdirs

from autoimprove.errors import UsageError
from autoimprove.extras.loops.definition import Definition
from autoimprove.extras.loops.loop_file import load_definition
from autoimprove.spec.checkers import LOOPS_FOLDER
from autoimprove.system.resources import bundled

Source = Literal["project", "user", "shipped"]
_ENDINGS = (".md", ".txt", ".loop")


class Listed(NamedTuple):
    name: str
    source: Source
    path: Path


def user_folder() -> Path:
    return platformdirs.user_config_path("autoimprove") / "loops"


def list_loops(folder: Path) -> list[Listed]:
    places: dict[Source, Path] = {
        "shipped": bundled("protocols/loops/shipped"),
        "user": user_folder(),
        "project": folder / LOOPS_FOLDER,
    }
    found = {
        path.stem: Listed(path.stem, source, path)
        for source, place in places.items()
        for path in sorted(place.glob("[!.]*"))
        if path.suffix.lower() in _ENDINGS and path.stem.lower() != "readme" and path.is_file()
    }
    return sorted(found.values(), key=lambda each: each.name)


def find_loop(folder: Path, wanted: str) -> Definition:
    """A listed name wins over a file of that name, which `./NAME` still reaches."""
    listed = {each.name: each.path for each in list_loops(folder)}
    path = listed.get(wanted, folder / wanted)
    if path.is_file():
        return load_definition(path.absolute())
    close = difflib.get_close_matches(wanted, listed, n=1)
    guess = f"Did you mean `autoimprove loop {shlex.quote(close[0])}`? " if close else ""
    raise UsageError(f"There is no loop or file named {wanted}.", f"{guess}See `autoimprove loop --list`.")
