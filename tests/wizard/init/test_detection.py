import json

import pytest

from autoimprove.wizard.init.kinds import guess_kinds
from autoimprove.wizard.init.stack import detect_stack
from autoimprove.wizard.init.survey import Survey

PYTEST = "def test_it():\n    assert True\n"


def package(**fields):
    return {"package.json": json.dumps(fields), "index.js": "module.exports = 1\n"}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"src/p/a.py": "", "tests/test_a.py": PYTEST, "docs/conf.py": "", "setup.py": ""},
            {"test": "PYTHONPATH=src python -m pytest -q", "sources": ("src/",), "test_files": ("tests/",)},
        ),
        (
            {"p/a.py": "", "pyproject.toml": "[tool.ruff]\n[tool.mypy]\n", "bench/run.py": ""},
            {
                "test": None,
                "lint": "python -m ruff check --no-fix .",
                "typecheck": "python -m mypy p/",
                "bench": "PYTHONPATH=. python bench/run.py",
            },
        ),
        (
            {
                ".venv/bin/python": "",
                "a.py": "",
                "tests/test_a.py": "import unittest\nclass A(unittest.TestCase): pass\n",
            },
            {
                "test": ".venv/bin/python -m unittest discover -s tests",
                "link": (".venv",),
                "sources": ("a.py",),
            },
        ),
        ({"a.py": "", "test.py": "import a\nassert a\n"}, {"test": "python test.py"}),
        (package(scripts={"test": 'echo "Error: no test specified" && exit 1'}), {"test": None}),
        (package(scripts={"test": "x", "tests-only": "y"}), {"test": "npm run --silent tests-only"}),
        (
            {
                **package(scripts={"test": "x", "bench": "y"}, devDependencies={"x": "1"}),
                "pnpm-lock.yaml": "",
            },
            {"test": "pnpm run test", "bench": "pnpm run bench", "setup": "pnpm install"},
        ),
        (
            {**package(scripts={"test": "x"}, dependencies={"x": "1"}), "node_modules/x/index.js": ""},
            {"test": "npm test", "setup": None, "link": ("node_modules",), "sources": ("index.js",)},
        ),
        ({"package.json": "{broken", "a.js": ""}, {"test": None, "sources": ("a.js",)}),
        ({"package.json": '{"scripts": [1]}', "a.js": ""}, {"test": None}),
        (
            {"go.mod": "", "a.go": "", "a_test.go": "func BenchmarkA(b *testing.B) {}"},
            {"bench": "go test -run='^$' -bench=. ./...", "test_files": ("**/*_test.go",)},
        ),
        (
            {"Cargo.toml": "", "src/lib.rs": "", "benches/a.rs": ""},
            {"test": "cargo test", "bench": "cargo bench"},
        ),
        (
            {"a.c": "", "Makefile": "lint := no\ncheck bench: a\n\ttrue\n"},
            {"test": "make check", "bench": "make bench", "lint": None},
        ),
        (
            {"a.c": "", "Makefile": "test: t.c\n\t$(CC) t.c -o $@\nbench: a.o b.o\n\tcc a.o b.o -o bench\n"},
            {"test": "make test && ./test", "prepare": "make bench", "bench": "./bench"},
        ),
        ({"a.c": "", "Makefile": "perf: perf.o a.o\n"}, {"prepare": "make perf", "bench": "./perf"}),
        (
            {"a.c": "", "Makefile": "bench: b.c\n\tcc b.c -o bench\n\t@./bench\n"},
            {"prepare": None, "bench": "make bench"},
        ),
        (
            {
                "src/a.c": "",
                "tests/test_tool.py": PYTEST,
                "CMakeLists.txt": 'option(A_TESTS "" OFF)\noption(A_WERROR "" OFF)\nadd_test(NAME a COMMAND a)\n',
                "bench/CMakeLists.txt": "add_executable(superfast a.c)\nadd_executable(a_bench b.c)\n",
            },
            {
                "prepare": "cmake -S . -B build -DCMAKE_BUILD_TYPE=Release -DA_TESTS=ON && cmake --build build",
                "test": "ctest --test-dir build --output-on-failure --no-tests=error",
                "bench": "build/bench/a_bench",
            },
        ),
        (
            {"a.c": "", "build/notes": "", "meson.build": "b = executable('bench', 'b.c')\ntest('a', b)\n"},
            {"test": "meson test -C _build --print-errorlogs", "bench": "_build/bench"},
        ),
        (
            {
                ".venv/bin/python": "",
                ".venv/lib/python3/site-packages/setuptools/a": "",
                "setup.py": "setup(ext_modules=[fast])",
                "p/a.c": "",
                "p/b.c": "",
            },
            {"prepare": ".venv/bin/python setup.py --quiet build_ext --inplace --force"},
        ),
        (
            {"a.py": "", "bench_a.py": "def test_a(benchmark): pass", "test_a.py": PYTEST},
            {
                "bench": "python -m pytest -q --benchmark-only bench_a.py",
                "test": "python -m pytest -q --benchmark-disable",
            },
        ),
        ({"src/p/a.py": "", "tasks/release.py": "", "contrib/a.py": ""}, {"sources": ("src/",)}),
        ({"Cargo.toml": '[dependencies]\nlog = "0.4"\n'}, {"setup": "cargo fetch"}),
        ({"Cargo.toml": "[dependencies]\n\n[features]\n"}, {"setup": None}),
        (
            {"a.c": "", "justfile": "build := 'x'\ntest *args:\n  true\nbench size:\n  true\n"},
            {"test": "just test", "build": None, "bench": None},
        ),
    ],
)
def test_the_stack_is_read_from_the_files(repo, files, expected):
    stack = detect_stack(repo.write(files).path)
    assert {name: getattr(stack, name) for name in expected} == expected


@pytest.mark.parametrize(
    ("tool", "lock", "setup", "python"),
    [
        ("poetry", "poetry.lock", "poetry install --no-interaction --quiet", "poetry run python"),
        ("uv", "uv.lock", "uv sync --frozen --quiet --group tests", ".venv/bin/python"),
        ("poetry", "Pipfile.lock", None, "python"),
    ],
)
def test_a_lock_file_names_the_environment_if_its_tool_is_there(repo, monkeypatch, tool, lock, setup, python):
    groups = "[dependency-groups]\ntests = []\ndocs = []\n"
    repo.write({lock: "", "pyproject.toml": groups, "test_a.py": PYTEST, f"bin/{tool}": ""})
    (repo.path / "bin" / tool).chmod(0o755)
    monkeypatch.setenv("PATH", str(repo.path / "bin"), prepend=":")
    stack = detect_stack(repo.path)
    assert (stack.setup, stack.test) == (setup, f"{python} -m pytest -q")


def test_a_subfolder_sees_only_its_own_files(repo):
    repo.write({"go.mod": "", "a.go": "", "tool/b.py": "", "tool/test_b.py": PYTEST})
    stack = detect_stack(repo.path / "tool")
    assert (stack.test, stack.sources) == ("python -m pytest -q", ("b.py",))


def test_a_folder_outside_git_is_read_too(tmp_path):
    (tmp_path / "a.py").touch()
    assert detect_stack(tmp_path).sources == ("a.py",)


@pytest.mark.parametrize(
    ("files", "kind", "why"),
    [
        ({"a.py": "", "Dockerfile": "", ".github/workflows/ci.yml": ""}, "perf", "a.py"),
        ({"a.py": "", "examples/x.py": "import sklearn", ".claude/skills/x/SKILL.md": ""}, "perf", "a.py"),
        ({"train.py": "import torch"}, "ml", "import torch"),
        ({"train.py": "from sklearn import svm"}, "automl", "from sklearn"),
        ({"app.py": "import chromadb"}, "rag", "chromadb"),
        ({"prompts/system.txt": "", "app.py": "import openai"}, "prompt", "prompts/system.txt"),
        ({"a.js": "", "lib/prompts/package.json": "", "lib/prompts/usage.md": ""}, "perf", "a.js"),
        ({"a.py": "", "prompts/README.md": "", "app/docs/prompts.md": ""}, "perf", "a.py"),
        ({"Makefile": "test:\n\ttrue", "a.ml": "", ".github/workflows/ci.yml": ""}, "perf", "tests"),
        ({"SKILL.md": "", "helper.py": ""}, "skill", "SKILL.md"),
        ({"draw.py": "import torch\nimport diffusers"}, "image", "diffusers"),
        ({"Dockerfile": ""}, "docker", "Dockerfile"),
        ({"deploy/web.yaml": "kind: Deployment\n"}, "k8s", "deploy/web.yaml"),
        ({"schema.sql": "", "report.sql": ""}, "sql", "report.sql"),
        (package(devDependencies={"vite": "5"}), "frontend", "vite"),
        ({".github/workflows/ci.yml": ""}, "ci", "ci.yml"),
        ({}, "perf", "nothing else"),
    ],
)
def test_the_type_is_guessed_with_its_reason(repo, files, kind, why):
    repo.write(files)
    best = guess_kinds(Survey(repo.path), detect_stack(repo.path))[0]
    assert best.kind == kind
    assert why in best.why[0]
