import pytest

from autoimprove.spec.model import Change, Check, Spec
from autoimprove.spec.scope import Scope, command_scripts, matches

FILES = [
    *(
        "../common/util.py",
        "../../far.py",
        ".gitignore",
        "Makefile",
        "[id].js",
        "app/[id]/page.js",
        "bench.py",
    ),
    *(
        "data/held.txt",
        "i.js",
        "improve.md",
        "main.py",
        "my notes.txt",
        "package.json",
        "pkg/mod.py",
        "prompt.txt",
    ),
    *(
        "src/a.c",
        "src/a.py",
        "src/gen/x.py",
        "src/main.py",
        "tests/test_a.py",
        "tools/Makefile",
        "tools/x.sh",
    ),
]


def scope(*entries, exclude=(), context=(), resolved=None, **check):
    spec = Spec("x", change=Change(entries, exclude, context), check=Check(**check))
    return Scope(spec, files=FILES, resolved=resolved)


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        (["main.py"], ["main.py"]),
        (["./main.py", "/i.js"], ["i.js", "main.py"]),
        (["[id].js"], ["[id].js"]),
        (["[ij].js"], ["i.js"]),
        (["app/[id]/*.js"], ["app/[id]/page.js"]),
        (["src/gen"], ["src/gen/x.py"]),
        (["src\\gen\\"], ["src/gen/x.py"]),
        (["*.c"], ["src/a.c"]),
        (["./*.py"], ["bench.py", "main.py"]),
        (["src/*.py"], ["src/a.py", "src/main.py"]),
        (["src/**/x.py"], ["src/gen/x.py"]),
        (["**/gen/"], ["src/gen/x.py"]),
        (["src/a.{c,py}"], ["src/a.c", "src/a.py"]),
        (["src/", "!*.py"], ["src/a.c"]),
        (["my notes.txt"], ["my notes.txt"]),
        (["main.py i.js"], ["i.js", "main.py"]),
        (["../common/"], ["../common/util.py"]),
        (["../*/util.py", "../**/far.py"], ["../common/util.py"]),
        (["**/util.py", "*far*", "sr", "[", "[z-a]"], []),
        (["."], FILES[2:]),
        ([".."], [FILES[0], *FILES[2:]]),
    ],
)
def test_matches(entries, expected):
    assert matches(entries, FILES) == expected


def test_new_files_may_be_made_under_a_folder_or_glob():
    rules = scope("src", "*.md", "main.py", "new/")
    assert not any(map(rules.refusal, ["src/new/b.py", "docs/a.md", "new/a"]))
    for path in ("other.py", "pkg/main.py", "src2/a", "src/../bench.py", "../a.md"):
        assert rules.refusal(path) == "outside the scope"
    assert rules.refusal("/src/a.py")


@pytest.mark.parametrize(
    "path",
    [
        "improve.md",
        "program.md",
        ".autoimprove/j",
        "src/.GIT/config",
        "data/held.txt",
        "src/gen/x.py",
        "tests/n.py",
        "i.js",
    ],
)
def test_always_refused(path):
    rules = scope(
        ".", path, exclude=("src/gen",), context=("i.js",), test_files=("tests",), holdout_files=("data",)
    )
    assert rules.refusal(path)
    assert path not in rules.files


@pytest.mark.parametrize(
    "path",
    [
        *(
            "bench.py",
            "Makefile",
            "GNUmakefile",
            "src/conftest.py",
            "sitecustomize.py",
            "usercustomize/__init__.py",
        ),
        *(
            "a.pth",
            "pytest.ini",
            ".gitignore",
            "src/.gitattributes",
            "pytest.py",
            "pytest/__main__.py",
            "time.py",
        ),
    ],
)
def test_refused_unless_named(path):
    commands = {"test": "python -m pytest", "run": "python bench.py", "setup": "make"}
    assert scope(".", **commands).refusal(path)
    assert scope("the whole thing", resolved=[path], **commands).refusal(path)
    assert scope(".", path, **commands).refusal(path) is None


def test_ordinary_modules_are_not_taken_for_hijacks():
    rules = scope(".", test="python -m pytest", run="python -m pkg.mod")
    assert not any(map(rules.refusal, ["helper.py", "src/time.py", "pkg/__init__.py", "pkg/new.py"]))


@pytest.mark.parametrize(
    ("command", "scripts"),
    [
        ("A=1 python3.11 -u -X dev bench.py main.py > prompt.txt", ["bench.py"]),
        ("python -m pkg.mod main.py", ["pkg/mod.py"]),
        ("python -m cProfile -s time bench.py", ["bench.py"]),
        ("timeout 5 uv run --with x python bench.py | tail -1", ["bench.py"]),
        ("uv run bench.py", ["bench.py"]),
        ("cd tools && ./x.sh; python ../main.py", ["tools/x.sh", "main.py"]),
        ("(cd tools && make); make -j2", ["tools/Makefile", "Makefile"]),
        ("make -C tools", ["tools/Makefile"]),
        ("npm run bench\nnode i", ["package.json", "i.js"]),
        ("bash -e tools/x.sh src/a.c", ["tools/x.sh"]),
        ("sh -c 'python bench.py'", ["bench.py"]),
        ("hyperfine -N 'python bench.py'", ["bench.py"]),
        ('echo "SCORE: $(python bench.py)"', ["bench.py"]),
        ("python -m pytest tests/test_a.py::test_x", ["tests/test_a.py"]),
        ("python -m unittest tests.test_a", ["tests/test_a.py"]),
        ("python bench.py; echo it's", ["bench.py"]),
        ("wc -c prompt.txt", []),
        ("time wc -c src/a.py", []),
        ("gcc src/a.c && ./a.out < prompt.txt", []),
        ("python -c 'print(1)' main.py", []),
        ("python -m py_compile main.py", []),
        ("perl -ne 'print' prompt.txt", []),
    ],
)
def test_command_scripts(command, scripts):
    assert command_scripts(command, FILES) == scripts


def test_phrases_and_entries_that_match_nothing():
    entries = ("src/gen", "the lexer", "parser", "and printer", "nope.py", "*.rs", "my notes.txt", "lexr")
    rules = scope(*entries)
    assert rules.phrases == ("the lexer, parser, and printer",)
    assert rules.unmatched == ("nope.py", "*.rs", "lexr")
    assert rules.files == ("my notes.txt", "src/gen/x.py")
    assert scope(*entries, resolved=["[id].js"]).files == ("[id].js", "my notes.txt", "src/gen/x.py")
    assert scope("everything in src/ but tests").phrases == ("everything in src/ but tests",)


def test_lists_and_warnings():
    rules = scope(
        ".",
        exclude=("typo/",),
        context=("*.txt",),
        run="python bench.py",
        test_files=("tests/",),
        holdout_files=("data/",),
    )
    assert rules.context == ("my notes.txt", "prompt.txt")
    assert rules.protected_files == ("bench.py", "improve.md", "tests/test_a.py")
    assert (rules.is_holdout("data/new"), rules.is_test_file("tests/new")) == (True, True)
    assert (rules.is_holdout("main.py"), rules.is_test_file("main.py")) == (False, False)
    for said in ("overlaps test-files", "run bench.py", "typo/ in `exclude`"):
        assert said in " ".join(rules.warnings)
    assert scope("src/", run="python bench.py").warnings == ()


def test_a_committed_migration_is_closed_unless_named_and_a_new_one_is_not():
    files = ["db/migrations/001_start.sql", "db/migrations/loader.py", "alembic/versions/ab12_start.py"]

    def rules(*entries):
        return Scope(Spec("x", change=Change(entries)), files=files)

    assert rules(".").files == ("db/migrations/loader.py",)
    assert "committed migration" in rules("db/").refusal(files[0])
    assert not rules("db/").refusal("db/migrations/002_index.sql")
    assert not rules("db/", files[0]).refusal(files[0])
