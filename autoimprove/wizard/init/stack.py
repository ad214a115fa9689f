"""The commands that a project already has for testing, building, linting and benchmarking."""

import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from autoimprove.execute import process
from autoimprove.wizard.init import layout
from autoimprove.wizard.init.survey import Survey, is_test

Commands = dict[str, str | None]

# What projects call each job in package.json, a Makefile or a justfile, best first.
_TASK_NAMES = {
    # The narrower names skip the linting and the audit over the network that `test` often adds.
    "test": ("tests-only", "test:unit", "test", "tests", "check"),
    "build": ("build",),
    "lint": ("lint",),
    "typecheck": ("typecheck", "type-check", "check-types", "mypy"),
    "bench": ("bench", "benchmark", "benchmarks", "perf"),
}
_BENCH_SCRIPT = r"^(scripts/|bench(marks?)?/)?(run_)?bench(marks?)?\.(py|[cm]?js|sh)$|^bench(marks?)?/(index|run|main)\.(py|[cm]?js|sh)$"  # noqa: E501
_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}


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


def detect_stack(folder: Path) -> Stack:
    """Read the project's files. Nothing of the project's is run."""
    return stack_of(Survey(folder))


def stack_of(survey: Survey) -> Stack:
    native = {"py": _python(survey), "js": _node(survey), "go": _go(survey), "rs": _rust(survey)}
    languages = [_language(path) for path in layout.source_files(survey)]
    offers = [native[name] for name in sorted(native, key=languages.count, reverse=True)]
    offers += [_tasks("just", just_recipes(survey)), _tasks("make", _make_targets(survey))]
    offers.append({"bench": next((script_command(survey, p) for p in survey.named(_BENCH_SCRIPT)), None)})

    def first(job: str) -> str | None:
        return next((offer[job] for offer in offers if offer.get(job)), None)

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
    )


def python_command(survey: Survey) -> str:
    """How to start Python so that it imports this checkout, not an installed copy."""
    venv = _venv(survey)
    python = f"{venv}/bin/python" if venv else "python" if shutil.which("python") else "python3"
    src_layout = survey.named(r"^src/.*\.py$") and not survey.has("src/__init__.py")
    return f"PYTHONPATH=src {python}" if src_layout else python


def script_command(survey: Survey, path: str) -> str:
    if path.endswith(".py"):
        python = python_command(survey)
        # A script in a folder does not see the modules beside that folder.
        search_path = "PYTHONPATH=. " if "/" in path and not python.startswith("PYTHONPATH") else ""
        return f"{search_path}{python} {shlex.quote(path)}"
    return f"{'node' if path.endswith('js') else 'bash'} {shlex.quote(path)}"


def has_python_module(survey: Survey, module: str) -> bool:
    if venv := _venv(survey):
        # Starting that interpreter would run a file of the project's.
        return any((survey.folder / venv).glob(f"lib/*/site-packages/{module}"))
    probe = f"import sys; sys.path.pop(0); import importlib.util as u; sys.exit(not u.find_spec({module!r}))"
    python = python_command(survey).split()[-1]
    return process.run([python, "-c", probe], cwd=survey.folder, timeout_s=20).ok


def just_recipes(survey: Survey) -> set[str]:
    text = "\n".join(map(survey.text, survey.named(r"^\.?justfile$")))
    return set(re.findall(r"^@?([\w-]+)(?: +[*+$]?\w+=\S+| +\*\w+)* *:(?!=)", text, re.MULTILINE))


def _make_targets(survey: Survey) -> set[str]:
    text = "\n".join(map(survey.text, survey.named(r"^(GNU)?makefile$")))
    return {name for line in re.findall(r"^(\w[\w -]*):(?!:?=)", text, re.MULTILINE) for name in line.split()}


def _tasks(runner: str, names: set[str]) -> Commands:
    return {
        job: next((f"{runner} {name}" for name in wanted if name in names), None)
        for job, wanted in _TASK_NAMES.items()
    }


def _language(path: str) -> str:
    return re.sub(r"^[cm]?[jt]sx?$", "js", path.rpartition(".")[2])


def _venv(survey: Survey) -> str | None:
    return next((name for name in (".venv", "venv") if survey.has(f"{name}/bin/python")), None)


def _python(survey: Survey) -> Commands:
    if not survey.named(r"\.py$"):
        return {}
    python = python_command(survey)
    settings = survey.text("pyproject.toml") + survey.text("setup.cfg") + survey.text("tox.ini")
    tests = survey.named(r"((^|/)test_[^/]*|_test|^tests?|(^|/)tests?/(.*/)?test[^/]*)\.py$")
    found: Commands = {"test": _python_test(survey, python, tests) if tests else None}
    if survey.mentioning(r"def test\w*\([^)]*\bbenchmark\b", survey.named(r"(test|bench).*\.py$")):
        found["bench"] = f"{python} -m pytest -q --benchmark-only"
        if found["test"] and "pytest" in found["test"]:
            found["test"] += " --benchmark-disable"
    if "[tool.ruff" in settings or survey.named(r"^\.?ruff\.toml$"):
        found["lint"] = f"{python} -m ruff check ."
    elif "[flake8]" in settings or survey.has(".flake8"):
        found["lint"] = f"{python} -m flake8"
    if re.search(r"\[(tool\.)?mypy", settings) or survey.named(r"^\.?mypy\.ini$"):
        folders = [entry for entry in layout.source_entries(survey) if "*" not in entry]
        found["typecheck"] = f"{python} -m mypy {shlex.join(folders or ['.'])}"
    elif "[tool.pyright" in settings or survey.has("pyrightconfig.json"):
        found["typecheck"] = f"{python} -m pyright"
    return found


def _python_test(survey: Survey, python: str, tests: list[str]) -> str:
    if not survey.mentioning(r"^(def test|(import|from) pytest)", tests):
        if not survey.mentioning(r"^\s*(class \w+|(async )?def test)", tests):
            return script_command(survey, tests[0])
        if survey.mentioning(r"unittest|TestCase", tests) and not has_python_module(survey, "pytest"):
            folder = tests[0].rpartition("/")[0]
            found_unaided = not folder or survey.has(f"{folder}/__init__.py")
            return f"{python} -m unittest" + ("" if found_unaided else f" discover -s {shlex.quote(folder)}")
    return f"{python} -m pytest -q"


def _node(survey: Survey) -> Commands:
    if not survey.has("package.json"):
        return {}
    scripts = {name: str(text) for name, text in survey.package_json("scripts").items()}
    usable = {name for name, text in scripts.items() if "no test specified" not in text}
    manager = next((name for lock, name in _LOCKS.items() if survey.has(lock)), "npm")
    found = _tasks("npm run --silent" if manager == "npm" else f"{manager} run", usable)
    if found["test"] == "npm run --silent test":
        found["test"] = "npm test"
    if found["test"] and "react-scripts" in scripts.get("test", ""):
        found["test"] = f"CI=true {found['test']}"  # Otherwise it watches for ever.
    if not found["test"] and survey.mentioning("node:test", filter(is_test, survey.files)):
        found["test"] = "node --test"
    if not found["typecheck"] and survey.has("tsconfig.json"):
        found["typecheck"] = "npx --no-install tsc --noEmit"
    needs_packages = survey.package_json("dependencies") or survey.package_json("devDependencies")
    if needs_packages and not survey.has("node_modules"):
        npm = "npm ci" if survey.has("package-lock.json") else "npm install --no-package-lock"
        found["setup"] = f"{npm} --no-audit --no-fund" if manager == "npm" else f"{manager} install"
    return found


def _go(survey: Survey) -> Commands:
    if not survey.has("go.mod"):
        return {}
    tests = survey.named(r"_test\.go$")
    benchmarks = survey.mentioning(r"^func Benchmark", tests)
    return {
        "test": "go test ./..." if tests else None,
        "build": "go build ./...",
        "lint": "go vet ./...",
        "bench": "go test -run='^$' -bench=. ./..." if benchmarks else None,
    }


def _rust(survey: Survey) -> Commands:
    if not survey.has("Cargo.toml"):
        return {}
    # Where the root is a package too, Cargo would leave out the workspace's other members.
    members = " --workspace" if survey.mentioning(r"^\[workspace\b", ["Cargo.toml"]) else ""
    return {
        "test": f"cargo test{members}",
        "build": f"cargo build{members}",
        "lint": f"cargo clippy{members} -- -D warnings",
        "typecheck": f"cargo check{members}",
        "bench": f"cargo bench{members}" if survey.named(r"(^|/)benches/.*\.rs$") else None,
    }
