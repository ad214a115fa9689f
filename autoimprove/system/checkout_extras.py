"""What a checkout needs besides its tracked files: links, submodules and a git directory of its own."""

import hashlib
import os
import posixpath
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from autoimprove.errors import NotReady
from autoimprove.system.credentials import is_credential_file
from autoimprove.system.files import remove
from autoimprove.system.git import SUBMODULE, SYMLINK, Git, Repository, clean_environment

_CLONE_S = 600


def link(source_root: Path, root: Path, path: str, leave_out: Sequence[str]) -> None:
    """Link `path` to the user's copy. A folder that holds tracked or hidden files is linked piece by piece."""
    source, target = (Path(os.path.normpath(top / path)) for top in (source_root, root))
    if path in leave_out or not source.exists() or target.is_symlink():
        return
    if sibling := _sibling_package(source_root, source):
        target.parent.mkdir(parents=True, exist_ok=True)
        target.symlink_to(root / sibling)
    elif (
        target.is_dir()
        or any(each.startswith(f"{path}/") for each in leave_out)
        or _holds_sibling_package(source_root, source)
    ):
        for name in os.listdir(source):
            link(source_root, root, f"{path}/{name}", leave_out)
    elif not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        target.symlink_to(source)


def last_folders(work_tree: Path, links: Sequence[str]) -> Path:
    """The end of the user's path: their folder's name, and as many above it as a link such as `../../lib` climbs."""
    climbs = max([1, *(link.split("/").count("..") for link in links)])
    return Path(*(["project"] * climbs + list(work_tree.parts[1:]))[-climbs:])


def symlink_targets(repo: Repository, commit: str) -> list[str]:
    """What the commit's symbolic links lead to that is not in git, such as data beside the repository."""
    entries, targets = repo.entries(commit), []
    folders = {"."} | {folder.as_posix() for path in entries for folder in Path(path).parents}
    for path, entry in entries.items():
        if entry.mode != SYMLINK or not (link := repo.work_tree / path).is_symlink() or not link.exists():
            continue
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), os.readlink(link)))
        in_git = target in folders or any(
            each.as_posix() in entries for each in (Path(target), *Path(target).parents)
        )
        around = repo.work_tree.is_relative_to(os.path.normpath(repo.work_tree / target))
        if not (in_git or around or target.startswith("/") or is_credential_file(repo.work_tree / target)):
            # git-annex keeps each file in a folder of its own there.
            targets.append(".git/annex" if target.startswith(".git/annex/") else target)
    return list(dict.fromkeys(targets))


def _sibling_package(source_root: Path, source: Path) -> Path | None:
    """Where an entry of node_modules leads, if it is to the repository's own code, as in npm workspaces."""
    if not (
        source.is_symlink() and source.is_relative_to(source_root) and "node_modules" in source.parts[-3:-1]
    ):
        return None
    real, checkout = source.resolve(), source_root.resolve()
    own = real.is_relative_to(checkout) and "node_modules" not in real.relative_to(checkout).parts
    return real.relative_to(checkout) if own else None


def _holds_sibling_package(source_root: Path, source: Path) -> bool:
    if source.name != "node_modules" and not (source.parent.name == "node_modules" and source.name[0] == "@"):
        return False
    return any(_sibling_package(source_root, each) for each in (*source.glob("*"), *source.glob("@*/*")))


def fill_submodules(repo: Repository, commit: str, root: Path, cache: Path) -> None:
    """Check out each submodule, from the user's clone of it where there is one."""
    for path, entry in repo.entries(commit).items():
        if entry.mode != SUBMODULE:
            continue
        private = cache / hashlib.sha256(os.fsencode(root / path)).hexdigest()[:16]
        private.mkdir(parents=True, exist_ok=True)
        (private / "index.lock").unlink(missing_ok=True)
        (root / path).mkdir(parents=True, exist_ok=True)
        if not (source := _submodule_source(repo, commit, path, entry.oid, private)):
            continue
        Git(source.git_dir, root / path, private / "index")("read-tree", "--reset", "-u", entry.oid)
        fill_submodules(source, entry.oid, root / path, cache)


def _submodule_source(repo: Repository, commit: str, path: str, oid: str, private: Path) -> Repository | None:
    """None for one that cannot be fetched, and that the user works without too."""
    clone, tried = private / "clone", private / f"tried-{oid}"
    for folder in (repo.work_tree / path, clone):
        if (folder / ".git").exists() and (source := Repository.containing(folder)).resolve(oid):
            return source
    remove(clone)
    if not tried.exists() and (url := _submodule_url(repo, commit, path)):
        # As in `git submodule`, a repository's own file may not name any transport it likes.
        env = {**clean_environment(), "GIT_PROTOCOL_FROM_USER": "0", "GIT_TERMINAL_PROMPT": "0"}
        argv = ["git", "clone", "--quiet", "--no-checkout", "--", url, str(clone)]
        with suppress(subprocess.TimeoutExpired):
            # With no terminal, ssh cannot stop to ask for anything.
            subprocess.run(
                argv, input=b"", capture_output=True, timeout=_CLONE_S, env=env, start_new_session=True
            )
    if (clone / ".git").exists() and (source := Repository.containing(clone)).resolve(oid):
        return source
    if not (repo.work_tree / path / ".git").exists():
        tried.touch()
        return None
    raise NotReady(
        f"The submodule {path} could not be fetched.", "Run: git submodule update --init --recursive"
    )


def _submodule_url(repo: Repository, commit: str, path: str) -> str | None:
    listed = repo.maybe("config", "--blob", f"{commit}:.gitmodules", "--list", "-z") or ""
    settings = dict(row.split("\n", 1) for row in listed.split("\0") if "\n" in row)
    names = [key.removesuffix(".path") for key, value in settings.items() if value == path]
    url = settings.get(f"{names[0]}.url") if names else None
    if url and url.startswith(("./", "../")):
        scheme, mark, rest = (repo.maybe("config", "remote.origin.url") or str(repo.work_tree)).rpartition(
            "://"
        )
        return scheme + mark + posixpath.normpath(posixpath.join(rest, url))
    return url


def write_git_dir(root: Path, commit: str, objects: Path, index: Path, borrowed: dict[str, bytes]) -> None:
    """Give a checkout a throwaway repository, so that git run there never reaches the user's refs.

    The engine never reads it back, so nothing done to it can hide an edit or run a hook.
    """
    git_dir = root / ".git"
    annex = os.readlink(git_dir / "annex") if (git_dir / "annex").is_symlink() else None
    remove(git_dir)
    for folder in ("objects/info", "refs/heads"):
        (git_dir / folder).mkdir(parents=True)
    if annex:
        (git_dir / "annex").symlink_to(annex)
    sha256 = len(commit) == 64
    config = f"[core]\n\trepositoryformatversion = {int(sha256)}\n\tbare = false\n"
    config += "[extensions]\n\tobjectformat = sha256\n" if sha256 else ""
    config += "[user]\n\tname = autoimprove\n\temail = autoimprove@localhost\n[commit]\n\tgpgsign = false\n"
    own = {"HEAD": "ref: refs/heads/work\n", "refs/heads/work": f"{commit}\n", "config": config}
    own["objects/info/alternates"] = f"{objects}\n"
    for name, content in {**{name: os.fsencode(text) for name, text in own.items()}, **borrowed}.items():
        (git_dir / name).write_bytes(content)
    shutil.copy2(index, git_dir / "index")


def copy_tree_objects(repo: Repository, tree: str, objects: Path, left_out: Sequence[str]) -> str:
    """Put one tree, with no history, into an object store of its own. Returns a commit of it."""
    (objects / "pack").mkdir(parents=True, exist_ok=True)
    commit = repo.commit(tree, None, "The project as it stands")
    env = {"GIT_OBJECT_DIRECTORY": str(objects)}
    # Quoted, since a colon in the path would split it in two.
    shared = str(repo.common_dir / "objects").replace("\\", "\\\\").replace('"', '\\"')
    env["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = f'"{shared}"'
    wanted = f"{commit}\n" + "".join(f"^{each}\n" for each in left_out)
    repo("pack-objects", "--revs", "--quiet", str(objects / "pack/pack"), stdin=wanted.encode(), env=env)
    return commit


def drop_bytecode(source: Path) -> None:
    """Python trusts bytecode whose source has the same size and the same second."""
    if source.suffix != ".py":
        return
    folders = [source.parent / "__pycache__"]
    if prefix := os.environ.get("PYTHONPYCACHEPREFIX"):
        folders.append(Path(prefix, *source.parent.parts[1:]))
    for folder in folders:
        if folder.is_dir() and not folder.is_symlink():
            for name in os.listdir(folder):
                if name.startswith(f"{source.stem}."):
                    remove(folder / name)
