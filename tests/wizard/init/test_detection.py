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
                "lint": "python -m ruff check .",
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
            {"a.c": "", "justfile": "build := 'x'\ntest *args:\n  true\nbench size:\n  true\n"},
            {"test": "just test", "build": None, "bench": None},
        ),
    ],
)
def test_the_stack_is_read_from_the_files(repo, files, expected):
    stack = detect_stack(repo.write(files).path)
    assert {name: getattr(stack, name) for name in expected} == expected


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
