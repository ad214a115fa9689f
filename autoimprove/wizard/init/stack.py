"""The commands that a project already has for testing, building, linting and benchmarking."""

import re
from dataclasses import dataclass
from pathlib import Path

from autoimprove.wizard.init import layout
from autoimprove.wizard.init.stacks import Commands, compiled, node, python, runners
from autoimprove.wizard.init.survey import Survey

_BENCH_SCRIPT = (
    r"^(scripts/|bench(marks?)?/)?(run_)?bench(marks?)?\.(py|[cm]?js|sh)$"
    r"|^bench(marks?)?/(index|run|main)\.(py|[cm]?js|sh)$"
)
_LANGUAGES = {"py": "py", "js": "[cm]?[jt]sx?", "go": "go", "rs": "rs", "c": "c|cc|cpp|h|hpp"}


@dataclass(frozen=True)
class Stack:
    test: str | None = None
    build: str | None = None
    lint: str | None = None
    typecheck: str | None = None
    bench: str | None = None
    # Paths, folders and globs, as improve.md takes them.
    test_files: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    # What a fresh checkout lacks: installed dependencies to link, or else the command that installs them.
    link: tuple[str, ...] = ()
    setup: str | None = None
    # What has to be built before `test` or `bench` can run.
    prepare: str | None = None


def detect_stack(folder: Path) -> Stack:
    """Read the project's files. Nothing of the project's is run."""
    return stack_of(Survey(folder))


def stack_of(survey: Survey) -> Stack:
    offers = _offers(survey)

    def offering(job: str) -> Commands:
        return next((offer for offer in offers if offer.get(job)), {})

    def first(job: str) -> str | None:
        return offering(job).get(job)

    # The main language's build counts too: a script of the project's may use what it makes.
    builds = (offer.get("prepare") for offer in (offers[0], offering("test"), offering("bench")))
    return Stack(
        test=first("test"),
        build=first("build"),
        lint=first("lint"),
        typecheck=first("typecheck"),
        bench=first("bench"),
        test_files=layout.test_entries(survey),
        sources=layout.source_entries(survey),
        link=tuple(name for name in (".venv", "venv", "node_modules") if survey.has(name)),
        setup=first("setup"),
        prepare=" && ".join(dict.fromkeys(filter(None, builds))) or None,
    )


def _offers(survey: Survey) -> list[Commands]:
    """The commands of each language, the most used first, and then those that any project may have."""
    make, in_python = runners.make(survey), python.commands(survey)
    by_language = {
        "py": in_python,
        "js": node.commands(survey),
        "go": compiled.go(survey),
        "rs": compiled.cargo(survey),
        "c": compiled.cmake(survey)
        or compiled.meson(survey)
        or (make if survey.named(r"\.(c|cc|cpp)$") else {}),
    }
    sources = layout.source_files(survey)

    def use(language: str) -> tuple[bool, int]:
        # A package with an extension is a Python project, however much of it is C.
        has_extension = language == "py" and bool(in_python.get("prepare"))
        return has_extension, sum(bool(re.search(rf"\.({_LANGUAGES[language]})$", path)) for path in sources)

    scripts = (python.script_command(survey, path) for path in survey.named(_BENCH_SCRIPT))
    native = [by_language[name] for name in sorted(by_language, key=use, reverse=True)]
    return [*native, runners.just(survey), make, {"bench": next(scripts, None)}]
