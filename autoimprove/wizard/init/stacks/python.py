"""Python projects: their environment, their tests and their extensions."""

import re
import shlex
import shutil
from typing import NamedTuple

from autoimprove.execute import process
from autoimprove.wizard.init import layout
from autoimprove.wizard.init.stacks import Commands
from autoimprove.wizard.init.survey import Survey


class _Manager(NamedTuple):
    """A tool that makes an environment from a lock file. Each workspace gets one of its own."""

    lock: str
    setup: str
    python: str


_UV = _Manager("uv.lock", "uv sync --frozen --quiet", ".venv/bin/python")
_MANAGERS = (
    _UV,
    _Manager("poetry.lock", "poetry install --no-interaction --quiet", "poetry run python"),
    _Manager("pdm.lock", "pdm sync --quiet", "pdm run python"),
    _Manager("Pipfile.lock", "pipenv sync --dev", "pipenv run python"),
)


def own_python(survey: Survey) -> str | None:
    """What starts the Python of the project's own environment, if it has one."""
    if venv := _venv(survey):
        return f"{venv}/bin/python"
    manager = _manager(survey)
    return manager.python if manager else None


def python_command(survey: Survey) -> str:
    """How to start Python so that it imports this checkout, not an installed copy."""
    python = own_python(survey) or _system_python()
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
    if manager := _manager(survey):
        return f'"{module}"' in survey.text(manager.lock)
    probe = f"import sys; sys.path.pop(0); import importlib.util as u; sys.exit(not u.find_spec({module!r}))"
    return process.run([_system_python(), "-c", probe], cwd=survey.folder, timeout_s=20).ok


def commands(survey: Survey) -> Commands:
    if not survey.named(r"\.py$"):
        return {}
    python, manager = python_command(survey), _manager(survey)
    settings = survey.text("pyproject.toml") + survey.text("setup.cfg") + survey.text("tox.ini")
    tests = survey.named(r"((^|/)test_[^/]*|_test|^tests?|(^|/)tests?/(.*/)?test[^/]*)\.py$")
    found: Commands = {
        "test": _test(survey, python, tests) if tests else None,
        "setup": _setup(survey, manager) if manager else None,
        "prepare": _extension_build(survey, manager),
        "bench": _pytest_benchmark(survey, python) or _asv(survey, python),
    }
    if found["test"] and "pytest" in found["test"] and "--benchmark-only" in (found["bench"] or ""):
        found["test"] += " --benchmark-disable"
    if "[tool.ruff" in settings or survey.named(r"^\.?ruff\.toml$"):
        found["lint"] = f"{python} -m ruff check --no-fix ."
    elif "[flake8]" in settings or survey.has(".flake8"):
        found["lint"] = f"{python} -m flake8"
    if re.search(r"\[(tool\.)?mypy", settings) or survey.named(r"^\.?mypy\.ini$"):
        folders = [entry for entry in layout.source_entries(survey) if "*" not in entry]
        found["typecheck"] = f"{python} -m mypy {shlex.join(folders or ['.'])}"
    elif "[tool.pyright" in settings or survey.has("pyrightconfig.json"):
        found["typecheck"] = f"{python} -m pyright"
    return found


def _system_python() -> str:
    return "python" if shutil.which("python") else "python3"


def _venv(survey: Survey) -> str | None:
    return next((name for name in (".venv", "venv") if survey.has(f"{name}/bin/python")), None)


def _manager(survey: Survey) -> _Manager | None:
    if _venv(survey):
        return None
    installed = (each for each in _MANAGERS if shutil.which(each.setup.split()[0]))
    return next((each for each in installed if survey.has(each.lock)), None)


def _setup(survey: Survey, manager: _Manager) -> str:
    groups = survey.toml("pyproject.toml").get("dependency-groups", {}) if manager is _UV else {}
    return manager.setup + "".join(f" --group {name}" for name in ("test", "tests") if name in groups)


def _extension_build(survey: Survey, manager: _Manager | None) -> str | None:
    """Without it, a workspace would run the pure fallback, or a build of the user's that no change reaches."""
    backend = str(survey.toml("pyproject.toml").get("build-system", {}))
    by_setup_py = re.search(r"\bext_modules\b|\brust_extensions\b", survey.text("setup.py"))
    if not (by_setup_py or re.search(r"maturin|mesonpy|scikit.build", backend)):
        return None
    python = own_python(survey) or _system_python()
    if by_setup_py and has_python_module(survey, "setuptools") and manager is not _UV:
        return f"{python} setup.py --quiet build_ext --inplace --force"
    if survey.has(_UV.lock) and shutil.which("uv"):
        return f"uv pip install --quiet --offline --no-deps --reinstall --python {python} --editable ."
    return f"{python} -m pip install --quiet --no-build-isolation --no-deps --editable ."


def _test(survey: Survey, python: str, tests: list[str]) -> str:
    if not survey.mentioning(r"^(def test|(import|from) pytest)", tests):
        if not survey.mentioning(r"^\s*(class \w+|(async )?def test)", tests):
            return script_command(survey, tests[0])
        if survey.mentioning(r"unittest|TestCase", tests) and not has_python_module(survey, "pytest"):
            folder = tests[0].rpartition("/")[0]
            found_unaided = not folder or survey.has(f"{folder}/__init__.py")
            return f"{python} -m unittest" + ("" if found_unaided else f" discover -s {shlex.quote(folder)}")
    return f"{python} -m pytest -q"


def _pytest_benchmark(survey: Survey, python: str) -> str | None:
    files = survey.mentioning(r"def test\w*\([^)]*\bbenchmark\b", survey.named(r"(test|bench).*\.py$"))
    if not files:
        return None
    # pytest collects a file such as bench_parse.py only when it is named.
    collected = all(re.search(r"(^|/)test_[^/]*$|_test\.py$", path) for path in files)
    return f"{python} -m pytest -q --benchmark-only" + ("" if collected else f" {shlex.join(files)}")


def _asv(survey: Survey, python: str) -> str | None:
    if not (survey.has("asv.conf.json") and has_python_module(survey, "asv")):
        return None
    # asv takes PYTHONPATH away from the benchmarks, and will not start until it has described the machine.
    asv = f"{python.removeprefix('PYTHONPATH=src ')} -m asv"
    path = "$PWD/src" if python.startswith("PYTHONPATH") else "$PWD"
    return f'{asv} machine --yes >/dev/null && ASV_PYTHONPATH="{path}" {asv} run --python=same'
