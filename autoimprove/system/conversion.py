"""Translating between git's objects and files on disk, across filters and line-end settings."""

import os
import stat
import tempfile
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from autoimprove.errors import NotReady
from autoimprove.system import raw_files, trees
from autoimprove.system.git import SUBMODULE, Entry, Git, GitError, Repository, nul_separated
from autoimprove.system.raw_files import File, Files

Entries = Mapping[str, Entry | None]
_MOST_COMPARED = 2000


class Conversion:
    def __init__(self, repo: Repository) -> None:
        self._repo = repo

    @cached_property
    def _adds_cr(self) -> bool:
        return self._repo.maybe("config", "--type=bool", "core.autocrlf") == "true"

    @cached_property
    def _keeping_line_ends(self) -> tuple[str, ...]:
        """Options under which a checkout adds no CR unless the project's own attributes ask for it."""
        return ("-c", "core.eol=lf", *(("-c", "core.autocrlf=input") if self._adds_cr else ()))

    @cached_property
    def workspace_settings(self) -> tuple[str, ...]:
        """Those under which a workspace gets the line ends that the user's files have, whatever git would do."""
        rows = self._repo.fields("ls-files", "-z", "--eol") if self._adds_cr else []
        ends = Counter(row.split()[1] for row in rows if row.startswith("i/lf"))
        return ("core.autocrlf=input",) if ends["w/lf"] > ends["w/crlf"] else ()

    def untouched(self, root: Path, tree: str, paths: Sequence[str]) -> set[str]:
        """Those that git calls modified only because they do not clean back to the blobs that they came from."""
        if not (paths and self._converts):
            return set()
        small = [
            path
            for path in paths[:_MOST_COMPARED]
            if os.path.isfile(root / path) and os.path.getsize(root / path) < 2**22
        ]
        files = {path: raw_files.read(root, path) for path in small if os.access(root / path, os.R_OK)}
        written = self.to_files(self._repo.entries(tree, files), files) if files else {}
        return {path for path, file in written.items() if file == files[path]}

    @cached_property
    def _converts(self) -> bool:
        return bool(
            self._adds_cr
            or any(path.endswith(".gitattributes") for path in self._repo.fields("ls-files", "-z"))
            or self._repo.maybe("config", "core.attributesFile")
            or (self._repo.common_dir / "info/attributes").exists()
        )

    def to_files(self, entries: Entries, like: Files) -> dict[str, File | None]:
        """The files that git would check out, with the permissions and line ends of those in `like`."""
        files: dict[str, File | None] = dict.fromkeys(entries)
        present = {path: entry for path, entry in entries.items() if entry and entry.mode != SUBMODULE}
        crlf = {path for path in present if (model := like.get(path)) and b"\r\n" in model.data}
        if not present:
            return files
        with tempfile.TemporaryDirectory(prefix="autoimprove-") as scratch:
            git = Git(self._repo.git_dir, self._repo.work_tree, Path(scratch, "index"))
            trees.set_entries(git, present)
            command = ("checkout-index", f"--prefix={scratch}/files/", "-z", "--stdin")
            try:
                if crlf:
                    git(*command, stdin=nul_separated(crlf))
                if others := present.keys() - crlf:
                    git(*self._keeping_line_ends, *command, stdin=nul_separated(others))
            except GitError as error:
                raise NotReady(
                    f"git cannot make the new files, so nothing was changed: {error.message}",
                    error.remedy or "Remove the cause, then run the same command again.",
                ) from None
            for path in present:
                files[path] = self._with_permissions(
                    raw_files.read(Path(scratch, "files"), path), like.get(path)
                )
        return files

    def filters(self, paths: Iterable[str]) -> dict[str, str]:
        """The name of the filter for each path that has one."""
        rows = self._repo.fields("check-attr", "-z", "--stdin", "filter", stdin=nul_separated(paths))
        named = zip(rows[::3], rows[2::3], strict=True)
        return {path: name for path, name in named if name not in ("unspecified", "unset")}

    def to_entry(self, path: str, file: File, earlier: Entry | None) -> Entry:
        """Store a file as `git add` would."""
        # As in git, a file that was committed with CRLF keeps it.
        raw = file.is_link or bool(
            earlier and b"\r\n" in file.data and b"\r\n" in self._repo.read_blob(earlier.oid)
        )
        how = "--no-filters" if raw else f"--path={path}"
        oid = self._repo("-c", "core.safecrlf=false", "hash-object", "-w", how, "--stdin", stdin=file.data)
        untrusted = earlier and earlier.mode != file.git_mode and not file.is_link and not self._trusts_modes
        return Entry(earlier.mode if earlier and untrusted else file.git_mode, oid)

    def edited(self, files: Files, entries: Entries) -> list[str]:
        """Which of these files, as read from the checkout, are edits of git's entries and not just conversions."""
        edited, unclear = [], {}
        for path, file in files.items():
            entry = entries.get(path)
            if not (file and entry):
                edited += [path] if file or (entry and entry.mode != SUBMODULE) else []
            elif file.git_mode != entry.mode and self._trusts_modes:
                edited.append(path)
            elif not file.is_blob(entry):
                unclear[path] = entry
        regular = [path for path in unclear if (file := files[path]) and not file.is_link]
        cleaned = self._repo("hash-object", "--", *regular).split() if regular else []
        for path, oid in zip(regular, cleaned, strict=True):
            if oid == unclear[path].oid:
                del unclear[path]
        # A file that was committed before its attributes were set does not clean back to its own blob.
        written = self.to_files(unclear, files)
        return sorted([*edited, *(path for path in unclear if written[path] != files[path])])

    def merge(self, current: File | None, base: File | None, other: File | None) -> tuple[File | None, bool]:
        """`current` with the change from `base` to `other`, and whether that went without a conflict.

        After a conflict, text carries git's markers and anything else is `other`.
        """
        if current in (base, other):
            return other, True
        if base == other:
            return current, True
        if not (current and base and other) or any(side.is_link for side in (current, base, other)):
            return other, False
        merged, clean = self._repo.merge_texts(
            {"now": current.data, "before": base.data, "recovered": other.data}
        )
        if merged is None:
            return other, False
        return File(current.mode if other.mode == base.mode else other.mode, merged), clean

    @cached_property
    def _trusts_modes(self) -> bool:
        return self._repo.maybe("config", "--type=bool", "core.fileMode") != "false"

    def _with_permissions(self, file: File | None, model: File | None) -> File | None:
        if not (file and model) or file.is_link or model.is_link:
            return file
        if file.git_mode == model.git_mode or not self._trusts_modes:
            return File(model.mode, file.data)
        runnable = (model.mode & 0o444) >> 2 if file.mode & stat.S_IXUSR else 0
        return File(model.mode & ~0o111 | runnable, file.data)
