"""A copy of the code as it is now, which the timing harness asks for the right outputs."""

import io
import re
import zipfile
from dataclasses import dataclass

from autoimprove.readiness.needs import ignored_paths
from autoimprove.system.project import Project
from autoimprove.wizard.evals import functions
from autoimprove.wizard.trial import DoesNotWork

MOST_BYTES = 20 * 2**20


@dataclass(frozen=True)
class Reference:
    archive: bytes
    # The folders that imports start from.
    roots: list[str]
    # Git-ignored modules of the package, such as a generated _version.py. Workspaces need them linked.
    generated: tuple[str, ...]


def freeze(project: Project, target: str) -> Reference:
    files, folder = project.files(), project.folder
    roots, top = functions.import_roots(files), re.split(r"[.:]", target)[0]

    def in_package(path: str) -> bool:
        return re.match(rf"{top}(\.|$)", functions.module_of(path, roots)) is not None

    package = list(filter(in_package, files))
    if not any(path.endswith(".py") for path in package):
        raise DoesNotWork(f"This project has no module {top}.", "Name it as you import it: pkg.mod:name.")
    ignored = map(project.from_root, ignored_paths(project))
    generated = tuple(path for path in ignored if path.endswith(".py") and in_package(path))
    paths = sorted({*package, *generated, *functions.source_files(files)})
    paths = [p for p in paths if (folder / p).is_file() and not re.search(r"^\.\./|__pycache__", p)]
    if sum((folder / path).stat().st_size for path in paths) > MOST_BYTES:
        raise DoesNotWork(f"{top} is too big to keep a copy of, to check outputs against.", "Time a command.")
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path in paths:
            archive.writestr(zipfile.ZipInfo(path), (folder / path).read_bytes(), zipfile.ZIP_DEFLATED)
    return Reference(buffer.getvalue(), roots, generated)
