"""What the scope that init proposes, or takes over, leaves open."""

import pytest

from autoimprove.spec.scope import Scope
from autoimprove.wizard.init.scope_list import listed_scope
from tests.wizard.init.support import Person, initialised

pytestmark = pytest.mark.usefixtures("unproved")

CHECKS = [
    "api_test/main.c",
    "unit-tests/a.c",
    "unittests/a.c",
    "Tests/a.swift",
    "App.Tests/A.cs",
    "AppTests/A.swift",
    "testing/a.py",
    "t/a.c",
    "testsuite/a.c",
    "test_data/a.c",
    "fuzz/a.c",
    "bench/a.c",
    "benchmarking/a.c",
    "micro_benchmarks/a.c",
    "perf/a.c",
    "fixtures/a.py",
    "test.c",
    "bench.c",
    "run_tests.sh",
    "src/test/java/A.java",
    "src/androidTest/A.kt",
    "src/jmh/A.java",
    "src/ParserTest.java",
    "src/ParserBenchmark.java",
    "src/lex_test.c",
    "src/lex_unittest.cc",
    "src/test-lex.c",
    "src/tests.rs",
    "src/lex.bench.ts",
    "src/lex.spec.ts",
    "src/lex_spec.rb",
    "src/bench_lex.py",
    "src/lex_benchmark.cc",
    "src/benches/a.rs",
    "src/fixtures/big.json",
    "src/__fixtures__/a.js",
    "src/__mocks__/a.js",
    "src/testdata/in.txt",
    "src/golden/out.txt",
    "src/test_input.json",
    "src/conftest.py",
]
CODE = [
    "main.c",
    "contest.c",
    "src/lex.c",
    "src/latest/a.c",
    "src/attestation.c",
    "src/workbench/a.c",
    "src/Contest.java",
    "src/testament.py",
    "src/tensor_spec.py",
    "src/regression/fit.py",
    "src/perf/counters.c",
    "src/benchmarker.c",
    "pytest_plugin/a.py",
]


def open_files(repo, files, **answers):
    spec = initialised(repo.write(dict.fromkeys(files, "")), Person(run="time true", **answers), "perf")
    scope = Scope(spec, files=files)
    assert not scope.warnings
    return sorted(scope.files)


@pytest.mark.parametrize("makefile", ["", "test:\n\ttrue\n"])
def test_tests_benchmarks_and_fixtures_stay_closed_with_or_without_a_test_command(repo, makefile):
    assert open_files(repo.write({"Makefile": makefile}), [*CHECKS, *CODE]) == sorted(CODE)


def test_a_project_named_like_a_test_is_still_the_scope(repo):
    files = ["ab_test/__init__.py", "ab_test/stats.py", "tests/test_stats.py"]
    assert open_files(repo, files) == files[:2]


def test_a_benchmark_that_the_user_names_stays_open(repo):
    files = ["src/a.c", "src/bench_a.c", "src/bench_b.c"]
    assert open_files(repo, files[:2], scope="src/a.c, src/bench_a.c") == files[:2]


FILES = ["src/a.py", "src/b.py", "src/__init__.py", "src/expected.json", "lib/parse_a.py", "bench.py"]


@pytest.mark.parametrize(
    ("notes", "scope"),
    [
        ("## Files in Scope\n- `src/*.py` - the code\n- `lib/parse_*.py`", "src/*.py lib/parse_*.py"),
        ("# Scope\n* src/**/*.py: all\n* **/parse_?.py\n* *.py", "src/**/*.py **/parse_?.py *.py"),
        ("## Scope:\n1. **src/a.py** calls `bench.py`\n2. [src/b.py](src/b.py)", "src/a.py src/b.py"),
        (
            "**In scope**\n- `src/a.py`, `src/b.py` and `lib/`\n**Metrics**\n- bench.py",
            "src/a.py src/b.py lib/",
        ),
        ("## Scope\n| File | Why |\n|---|---|\n| src/{a,b}.py | hot |", "src/{a,b}.py"),
        (
            "## Scope\n- src/\\*.py\n- src/__init__.py\n- gone.py\n- *Anything* else",
            "src/*.py src/__init__.py",
        ),
        ("## Scope\n### Core\n- src/a.py\n### Out of scope\n- bench.py\n## More\n- lib/", "src/a.py"),
        ("## Scope\n- src/a.py\n\nDo NOT touch:\n- bench.py", "src/a.py"),
        ("## Scope\n- `src/a.py`: do not change its API\n- `bench.py` (read-only)", "src/a.py"),
        ("## Out of Scope\n- bench.py", ""),
    ],
)
def test_a_listed_scope_is_kept_as_written(notes, scope):
    assert listed_scope(notes, FILES) == tuple(scope.split())
