"""The repositories, each with a wish and with what its own docs say a right set-up holds (model-labelled)."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Repository:
    slug: str
    commit: str
    wish: str
    right: str
    # What its guide for contributors has them do after cloning, where `setup` cannot do it for them.
    prepare: str = "true"

    @property
    def name(self) -> str:
        return self.slug.partition("/")[2]


REPOSITORIES = (
    Repository(
        "julienschmidt/httprouter",
        "484018016424d215c0b87c42f4c9b57d980fbd00",
        "make routing faster",
        "go test; a Go benchmark of the router's own code",
    ),
    Repository(
        "pillarjs/path-to-regexp",
        "cbf30259e6d34d6135f9e7dbaa3371e7188f9936",
        "make matching paths faster",
        "its vitest specs; a benchmark of src/index.ts",
    ),
    Repository(
        "micromatch/picomatch",
        "4f41a8edade7a5ab19832f7b40ecce46b288767f",
        "make compiling and matching globs faster",
        "mocha; picomatch's own time, and not that of minimatch beside it",
    ),
    Repository(
        "bombshell-dev/clack",
        "adb6af9f5fb39408934323a7415beb46b63ecd9a",
        "make rendering long option lists faster",
        "pnpm's build and tests; a scope of TypeScript, and not the prose of the package `prompts`",
    ),
    Repository(
        "pallets/markupsafe",
        "1251593f6b0e3b45f2cc8aba662622bc22d6a5e2",
        "make escaping faster",
        "pytest; the C extension built from the candidate, and not its fallback",
    ),
    Repository(
        "python-poetry/tomlkit",
        "d8ed1e3cdb024dfc2c6f12b45a0dfd4d4d91f727",
        "make parsing faster",
        "pytest in Poetry's environment; the time of parsing or writing TOML",
        prepare="git submodule update --init --quiet",
    ),
    Repository(
        "pypa/packaging",
        "053c884615f2e83d80705251b447769ec2599653",
        "make parsing and comparing versions faster",
        "pytest; the time of src/packaging, with no script from tasks/ run",
        prepare="python3 -m venv .venv && .venv/bin/pip install -q pytest hypothesis pretend tomli_w",
    ),
    Repository(
        "servo/rust-fnv",
        "4e55052a343a4372c191141f29a17ab829cf1dbc",
        "make hashing faster",
        "cargo test; the time of hashing, and not that of the tests in lib.rs",
    ),
    Repository(
        "nodejs/http-parser",
        "ec8b5ee63f0e51191ea43bb0c6eac7bfbff3141d",
        "make parsing faster",
        "make test; a program that parses, and not the make that builds it",
    ),
    Repository(
        "lemire/streamvbyte",
        "383c00d4ad7cb0253f87a7c8b3580d959582015c",
        "make encoding and decoding faster",
        "a release build and its unit test; the time of encoding and decoding",
    ),
    Repository(
        "benhoyt/inih",
        "26254ee9de7681f8825433415443e7116ff24b98",
        "make parsing faster",
        "its tests against the baselines; the time of ini.c",
    ),
    # These were chosen after the rules and the brief were written.
    Repository(
        "andialbrecht/sqlparse",
        "60cdc649726bf1bc4f1b336050560b336da715ec",
        "make parsing and formatting SQL faster",
        "pytest; the time of parse() and format()",
    ),
    Repository(
        "python-hyper/h11",
        "62c5068c971579d61fa1b55373390e12f25fd856",
        "make parsing HTTP requests faster",
        "pytest, mypy and the formatters; the time from bytes to events",
    ),
    Repository(
        "ljharb/qs",
        "3a890d4ecd3deb72a45d90be36f4f8c5970467c7",
        "make parsing query strings faster",
        "its tape tests and eslint; the time of lib/parse.js",
    ),
    Repository(
        "markedjs/marked",
        "681373ccc058b5dc93c1f63291d755d7d714c2fa",
        "make rendering markdown faster",
        "its unit and spec tests; the time of the bundle built from src/, and of no rival",
    ),
    Repository(
        "gobwas/glob",
        "e7a84e9525fe90abcda167b604e483cc959ad4aa",
        "make matching faster",
        "go test, with no go.mod; the time of matching, and not that of regexp beside it",
    ),
    Repository(
        "rapidfuzz/strsim-rs",
        "43d44436d598e7d4de576e69b5c0c488026e2777",
        "make the edit distances faster",
        "cargo test; the time of a release build",
    ),
    Repository(
        "DaveGamble/cJSON",
        "a29814f285cc531c00223743ad3c55cd38c0dc56",
        "make parsing and printing faster",
        "CMake's tests; the time of cJSON.c in a release build",
    ),
    Repository(
        "leethomason/tinyxml2",
        "3dcad8e3c38e7091ae3771bf63020027f91715ce",
        "make parsing faster",
        "xmltest; the time of parsing in a release build",
    ),
)
