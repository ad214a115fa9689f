"""The sandbox of choice on Linux: namespaces of the command's own, with layers over the folders that tools write to."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal

import psutil

from autoimprove.errors import NotReady
from autoimprove.execute import linux, overlays
from autoimprove.execute.access import Access, Rule
from autoimprove.execute.completed import Completed
from autoimprove.execute.executor import MARKER, Command
from autoimprove.execute.layers import Stack
from autoimprove.execute.overlays import Overlay
from autoimprove.execute.process import Spawn
from autoimprove.execute.spare_folders import spare_folders
from autoimprove.system.files import is_within
from autoimprove.system.private_folder import private_folder

# Only --dev-bind leaves device files usable, and a GPU is reached through those.
_ALWAYS = (
    "--unshare-pid",
    "--die-with-parent",
    "--ro-bind",
    "/",
    "/",
    "--dev-bind",
    "/dev",
    "/dev",
    "--proc",
    "/proc",
)
_NOT_FOR_INSTALLING = frozenset({"boot", "dev", "lost+found", "media", "mnt", "proc", "run", "snap", "sys"})
_MOST_ENTRIES, _TRIES = 500, 3
_COULD_NOT_MOUNT = re.compile(r"bwrap: Can't .*\n")

# Who mounts the layers. Ubuntu's AppArmor rules let only bubblewrap do so, which it can from version 0.11.
Mounter = Literal["autoimprove", "bubblewrap", "nobody"]
# What is mounted at a path. `rebuild` is an empty folder, and `link` a symbolic link in one.
Step = Rule | Literal["rebuild", "link", "mirror"]


@dataclass(frozen=True)
class Bubblewrap:
    program: str
    mounter: Mounter
    name = "bubblewrap"
    mounts = True

    @property
    def summary(self) -> str:
        fate = "are refused" if self.mounter == "nobody" else "are thrown away"
        return f"bubblewrap: writes outside the workspace {fate}"

    @property
    def warning(self) -> str | None:
        if self.mounter != "nobody":
            return None
        return (
            "Sandbox: no throwaway layer can be mounted here, so a tool that writes in your home folder may fail. "
            "Layers need Linux 5.11 or later and, under AppArmor, bubblewrap 0.11 or later."
        )

    def can_layer(self, folder: Path) -> bool:
        return self._layers_whole(folder, _mount_points())

    def run(self, command: Command, access: Access, stack: Stack) -> Completed:
        if self.mounter != "nobody":
            return self._run(command, access, stack, {})
        with spare_folders(command, access, stack) as (access, variables):
            return self._run(command, access, Stack(), variables)

    def _run(self, command: Command, access: Access, stack: Stack, variables: dict[str, str]) -> Completed:
        # A path that vanishes while the sandbox is made stops it before the command has begun.
        for tries_left in reversed(range(_TRIES)):
            arguments, layers = self._mounts(access, stack)
            arguments += [] if access.network else ["--unshare-net", "--unshare-ipc"]
            try:
                with self._spawner(layers) as spawn:
                    done = command.start(
                        prefix=self._prefix([*arguments, "--chdir", command.cwd]),
                        env={**variables, MARKER: self.name},
                        without=access.withheld,
                        spawn=spawn,
                        contained=True,
                    )
            except subprocess.SubprocessError:
                if tries_left:
                    continue
                folders = ", ".join(str(layer.folder) for layer in layers)
                raise NotReady(
                    f"The sandbox could not mount its layers over {folders}.",
                    "Run `autoimprove clean`, and then the same command again.",
                ) from None
            if not (done.exit_code == 1 and _COULD_NOT_MOUNT.fullmatch(done.stderr)):
                break
        return done

    def _prefix(self, arguments: Sequence[str | Path]) -> list[str]:
        drops = [word for name in linux.DANGEROUS_CAPABILITIES.values() for word in ("--cap-drop", name)]
        return [self.program, *_ALWAYS, *([] if os.geteuid() else drops), *map(str, arguments), "--"]

    @contextmanager
    def _spawner(self, layers: Sequence[Overlay]) -> Iterator[Spawn]:
        """Starts bubblewrap from a namespace in which the layers are mounted. That may raise SubprocessError."""
        stage, is_root = _stage(), not os.geteuid()

        def prepare() -> None:
            if self.mounter == "autoimprove":
                overlays.mount_all(layers, stage)
            if is_root:
                linux.drop_capabilities(but_for_next_program=True)

        def prepare_and_spawn(*arguments: Any, **options: Any) -> "subprocess.Popen[bytes]":
            try:
                prepare()
            except OSError as error:
                raise subprocess.SubprocessError(error) from error
            return subprocess.Popen(*arguments, **options)

        if linux.has_capability(linux.CAP_SYS_ADMIN):
            # A thread can have mounts and capabilities of its own, which spares a fork of this whole process.
            # It must outlive the command, since --die-with-parent goes by the thread.
            with ThreadPoolExecutor(1) as thread:
                yield lambda *arguments, **options: thread.submit(
                    prepare_and_spawn, *arguments, **options
                ).result()
        else:
            # Only a process can enter a user namespace. `prepare` takes no lock that another thread may have held.
            yield lambda argv, **options: subprocess.Popen(argv, preexec_fn=prepare, **options)

    def _mounts(self, access: Access, stack: Stack) -> tuple[list[str | Path], list[Overlay]]:
        """bubblewrap's arguments, in which a folder comes before what is within it, and the layers that they use."""
        mount_points, stage = _mount_points(), _stage()
        mirrors = {shown: real for shown, real in access.mirrors if shown.exists() and real.exists()}
        access = _with_installations(access, stack, lambda folder: self._layers_whole(folder, mount_points))
        steps: dict[Path, Step] = {}
        for folder in access.paths("layer"):
            steps |= self._layer_steps(folder, mount_points)
        steps |= {path: access.rules[path] for path in access.paths("write", "read", "hide")}
        steps = {path: step for path, step in steps.items() if not is_within(path, mirrors)}
        steps |= dict.fromkeys(mirrors, "mirror")

        arguments: list[str | Path] = []
        layers: list[Overlay] = []
        enclosing: list[Path] = []
        for path, step in sorted(steps.items()):
            enclosing = [folder for folder in enclosing if is_within(path, [folder])]
            around = steps[enclosing[-1]] if enclosing else "read"
            enclosing.append(path)
            if step == "layer":
                layers.append(Overlay.of(path, stack))
                arguments += self._layer_arguments(layers[-1], stage / str(len(layers) - 1))
            elif step == "link":
                arguments += ["--symlink", path.readlink(), path]
            elif step == "rebuild":
                arguments += ["--perms", f"{path.stat().st_mode & 0o7777:o}", "--tmpfs", path]
            elif step in ("write", "mirror"):
                arguments += ["--bind-try", mirrors.get(path, path), path]
            elif step == "read":
                arguments += [] if around == "read" else ["--ro-bind-try", path, path]
            elif around != "hide":
                arguments += _hiding(path, under_layer=around == "layer")
        return arguments, layers

    def _layer_steps(self, folder: Path, mount_points: set[str]) -> dict[Path, Step]:
        within = _mounted_within(folder, mount_points)
        if self._layers_whole(folder, mount_points):
            return {folder: "layer", **dict.fromkeys(within, "read")}
        if folder == Path("/dev/shm") or (within and self.mounter != "nobody"):
            # An empty folder takes the new files, and each entry is mounted in it. Tools write in the hidden ones.
            steps: dict[Path, Step] = {folder: "rebuild"}
            for entry in sorted(folder.iterdir())[:_MOST_ENTRIES]:
                if entry.is_symlink():
                    steps[entry] = "link"
                elif entry.name.startswith(".") and entry.is_dir() and os.access(entry, os.W_OK):
                    steps |= self._layer_steps(entry, mount_points)
                elif not entry.is_socket():
                    steps[entry] = "read"
            return steps
        return {folder: "read"}

    def _layers_whole(self, folder: Path, mount_points: set[str]) -> bool:
        if self.mounter == "nobody" or not folder.is_dir():
            return False
        sees_past_mounts = self.mounter == "autoimprove" and overlays.is_real_root()
        if not sees_past_mounts and _mounted_within(folder, mount_points):
            return False
        # Some file systems, such as FAT, take no layer.
        key = (self, folder.stat().st_dev)
        if key not in _takes_layers:
            _takes_layers[key] = not self._error_of([Overlay(folder)])
        return _takes_layers[key]

    def _layer_arguments(self, layer: Overlay, staged: Path) -> list[str | Path]:
        if self.mounter == "autoimprove":
            return ["--bind", staged, layer.folder]
        sources = [
            word for lower in (layer.folder, *reversed(layer.below)) for word in ("--overlay-src", lower)
        ]
        if layer.upper:
            return [*sources, "--overlay", layer.upper, layer.upper.with_name("work"), layer.folder]
        return [*sources, "--tmp-overlay", layer.folder]

    def _error_of(self, layers: Sequence[Overlay]) -> str | None:
        arguments = [
            word
            for index, layer in enumerate(layers)
            for word in self._layer_arguments(layer, _stage() / str(index))
        ]
        argv = [*self._prefix([*arguments, "--unshare-net", "--unshare-ipc"]), "/bin/sh", "-c", ":"]
        try:
            with self._spawner(layers) as spawn, spawn(argv, stderr=subprocess.PIPE) as child:
                said = child.communicate()[1].decode(errors="replace").strip()
        except (subprocess.SubprocessError, OSError) as error:
            return str(error)
        return (said or f"bwrap exited with {child.returncode}") if child.returncode else None


_takes_layers: dict[tuple[Bubblewrap, int], bool] = {}


@cache
def find(path: str | None) -> Bubblewrap | str | None:
    """The bubblewrap on this PATH, or what it said when it could not start, as in many containers."""
    if not (program := shutil.which("bwrap", path=path)):
        return None
    for way in (Bubblewrap(program, "autoimprove"), Bubblewrap(program, "bubblewrap")):
        if way._layers_whole(_stage().with_name("empty"), set()):
            return way
    plain = Bubblewrap(program, "nobody")
    return plain._error_of([]) or plain


def _with_installations(access: Access, stack: Stack, can_layer: Callable[[Path], bool]) -> Access:
    """`setup` and `build` may install anywhere that the user can. Other commands pay only for where they did."""
    folders = [folder for layer in stack.below for folder in layer.folders()]
    if stack.top:
        tops = (
            top for top in Path("/").iterdir() if top.name not in _NOT_FOR_INSTALLING and not top.is_symlink()
        )
        folders += [top for top in tops if os.access(top, os.W_OK)]
    added = [folder for folder in folders if folder.parent == Path("/") and can_layer(folder)]
    return replace(access, rules={**dict.fromkeys(added, "layer"), **access.rules})


def _hiding(path: Path, *, under_layer: bool) -> list[str | Path]:
    if path.is_dir():
        return ["--tmpfs", path]
    # No connection gets through a layer.
    if not path.exists() or (under_layer and path.is_socket()):
        return []
    return ["--ro-bind", _stage().with_name("blank"), path]


def _stage() -> Path:
    """An empty folder to mount things on. Beside it are another, and a file that stands in for hidden ones."""
    folder = private_folder("/tmp") / "sandbox"
    if not (folder / "blank").exists():
        for name in ("stage", "empty"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        (folder / "blank").touch()
    return folder / "stage"


def _mount_points() -> set[str]:
    return {each.mountpoint for each in psutil.disk_partitions(all=True)}


def _mounted_within(folder: Path, mount_points: set[str]) -> list[Path]:
    start = f"{folder}/"
    return [Path(path) for path in mount_points if path.startswith(start)]
