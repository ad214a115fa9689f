"""The benchmark's own files stay closed, and the program's stay open."""

import pytest

from tests.readiness.support import proofs

PROGRAM = {
    "src/words.py": "from src import corpus\nSTOP = open('src/stop_data.txt').read()\n"
    "def count(text):\n    return len(text)\n",
    "src/stop_data.txt": "a",
    "src/app.py": "from src import words, untested\nanswer = words.count\n",
    "src/untested.py": "",
    "src/corpus.py": "",
    "src/prompt.txt": "Be brief.",
    "src/slow.sql": "select 1",
    "check.py": "from src import bench_test, words\nassert words.count('a') == 1\n",
}
WORKLOAD = {
    "src/sizes.py": "REPEAT = 2\n",
    "src/bench_test.py": "",
    "src/alice.txt": "down the hole",
    "src/pages/1.html": "<p>",
    "src/fixtures/big.py": "x = 1\n",
}
BENCH = """\
import glob
from src import bench_test, sizes, words, untested
texts = [open(path).read() for path in ("src/alice.txt", "src/fixtures/big.py", *glob.glob("src/pages/*"))]
texts += [open("src/prompt.txt").read(), open("src/slow.sql").read()]
print("SCORE:", sizes.REPEAT * sum(map(words.count, texts)))
"""


def scope_of(repo, files=None, **settings):
    found = proofs(repo, files, **settings)
    assert found.found == []
    return found.tried.subject.scope


def test_inputs_and_helpers_are_closed_unless_named(repo):
    scope = scope_of(repo, {**PROGRAM, **WORKLOAD, "bench.py": BENCH}, scope="src/")
    assert set(scope.files) == set(PROGRAM) - {"check.py"}
    assert scope.refusal("src/alice.txt") == scope.refusal("src/pages/2.html") == "an input of the benchmark"
    assert scope.refusal("src/sizes.py") == "a helper of the benchmark"
    assert not scope.refusal("src/new.py")
    assert {"src/alice.txt", "src/sizes.py"} < set(
        scope_of(repo, scope="src/, src/alice.txt, src/sizes.py").files
    )


@pytest.mark.parametrize(
    ("files", "scope"),
    [
        ({"texts/a.txt": "a", "bench.py": "print('SCORE:', len(open('texts/a.txt').read()))\n"}, "texts/"),
        (
            {
                **PROGRAM,
                "src/bench_test.py": "",
                "bench.py": "from src import app\nprint('SCORE:', app.answer('abc'))\n",
            },
            "src/",
        ),
        (
            {
                "src/tested.py": "ONE = 1\n",
                "src/exported.py": "TWO = 2\n",
                "api/__init__.py": "from src import exported, tested\n",
                "check.py": "from src import tested\n",
                "bench.py": "import api\nprint('SCORE:', api.tested.ONE + api.exported.TWO)\n",
            },
            "src/",
        ),
    ],
    ids=[
        "a scope that holds nothing else",
        "an untested layer above the tested one",
        "an untested module that the package exports",
    ],
)
def test_what_is_to_be_improved_stays_open(repo, files, scope):
    assert set(scope_of(repo, files, scope=scope).files) == {path for path in files if path.startswith(scope)}
