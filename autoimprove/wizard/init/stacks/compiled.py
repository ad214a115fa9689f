"""Go, Cargo, CMake and Meson projects."""

import posixpath
import re
import shlex
import shutil

from autoimprove.wizard.init.stacks import Commands
from autoimprove.wizard.init.survey import Survey

_BENCH_PROGRAM = r"(?:[\w-]*[-_])?(?:bench(?:marks?)?|perf)(?:[-_][\w-]*)?"


def go(survey: Survey) -> Commands:
    if not survey.has("go.mod"):
        return {}
    tests = survey.named(r"_test\.go$")
    benchmarks = survey.mentioning(r"^func Benchmark", tests)
    return {
        "setup": "go mod download" if survey.text("go.sum") and not survey.has("vendor") else None,
        "test": "go test ./..." if tests else None,
        "build": "go build ./...",
        "lint": "go vet ./...",
        "bench": "go test -run='^$' -bench=. ./..." if benchmarks else None,
    }


def cargo(survey: Survey) -> Commands:
    if not survey.has("Cargo.toml"):
        return {}
    # Where the root is a package too, Cargo would leave out the workspace's other members.
    members = " --workspace" if survey.mentioning(r"^\[workspace\b", ["Cargo.toml"]) else ""
    has_dependencies = survey.mentioning(r"^\[.*dependencies(\.|\]\s*[\w\"])", survey.named(r"Cargo\.toml$"))
    return {
        "setup": "cargo fetch" if has_dependencies else None,
        "test": f"cargo test{members}",
        "build": f"cargo build{members}",
        "lint": f"cargo clippy{members} -- -D warnings",
        "typecheck": f"cargo check{members}",
        "bench": f"cargo bench{members}" if survey.named(r"(^|/)benches/.*\.rs$") else None,
    }


def cmake(survey: Survey) -> Commands:
    if not _is_built_with(survey, "cmake", "CMakeLists.txt"):
        return {}
    lists, folder = survey.named(r"(^|/)CMakeLists\.txt$"), _build_folder(survey)
    switches = re.findall(
        r"(?i)\boption\s*\(\s*(\w*(?:TESTS?|TESTING|BENCH(?:MARKS?)?))\s", survey.text(lists[0])
    )
    options = "".join(f" -D{name}=ON" for name in dict.fromkeys(switches))
    build = f"cmake -S . -B {folder} -DCMAKE_BUILD_TYPE=Release{options} && cmake --build {folder}"
    has_tests = survey.mentioning(r"(?i)\b(add_test|\w+_discover_tests)\s*\(", lists)
    return {
        "prepare": build,
        "build": build,
        "test": f"ctest --test-dir {folder} --output-on-failure --no-tests=error" if has_tests else None,
        "bench": _program(survey, lists, rf"(?i)\badd_executable\s*\(\s*({_BENCH_PROGRAM})\s", folder),
    }


def meson(survey: Survey) -> Commands:
    if not _is_built_with(survey, "meson", "meson.build"):
        return {}
    files, folder = survey.named(r"(^|/)meson\.build$"), _build_folder(survey)
    build = f"meson setup {folder} --buildtype=release && meson compile -C {folder}"
    has_tests = survey.mentioning(r"^\s*test\s*\(", files)
    return {
        "prepare": build,
        "build": build,
        "test": f"meson test -C {folder} --print-errorlogs" if has_tests else None,
        "bench": _program(survey, files, rf"\bexecutable\s*\(\s*'({_BENCH_PROGRAM})'", folder),
    }


def _is_built_with(survey: Survey, tool: str, file: str) -> bool:
    """Many projects offer a Makefile too, for those who lack the tool."""
    return file in survey.files and bool(shutil.which(tool) or not survey.named(r"^(GNU)?makefile$"))


def _build_folder(survey: Survey) -> str:
    return "_build" if survey.named(r"^build(/|$)") else "build"


def _program(survey: Survey, files: list[str], declaration: str, folder: str) -> str | None:
    """Both tools put a program where its declaration is, under the build folder."""
    for path in files:
        if declared := re.search(declaration, survey.text(path)):
            return shlex.quote(posixpath.join(folder, posixpath.dirname(path), declared[1]))
    return None
