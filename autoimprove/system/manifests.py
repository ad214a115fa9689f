"""The files that say what a project depends on."""

import fnmatch
import posixpath

_MANIFESTS = (
    *("*.lock", "*-lock.json", "*-lock.yaml", "bun.lockb", "package.json", "requirements*.txt", "Pipfile"),
    *("pyproject.toml", "setup.py", "setup.cfg", "environment.y*ml", "Cargo.toml", "go.mod", "go.sum"),
    *("Gemfile", "composer.json", "pom.xml", "build.gradle*", "*.csproj", "mix.exs", "CMakeLists.txt"),
)


def is_manifest(path: str) -> bool:
    name = posixpath.basename(path)
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in _MANIFESTS)
