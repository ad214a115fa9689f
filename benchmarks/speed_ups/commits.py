"""The projects, and their commits that claim a speed-up, each with the workload that it is meant to help."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Project:
    repository: str
    scope: tuple[str, ...]
    test: str
    # Runs the project's file in workloads/.
    interpreter: str
    commits: dict[str, tuple[str, ...]]
    # Run once, in the folder above the checkouts.
    install: str = ""
    # For each commit that changes behaviour, a command whose output shows it. Such a commit ought to be refused.
    differences: dict[str, str] = field(default_factory=dict)


_PYTEST = "python -m pytest -qx -p no:cacheprovider"
_NAME = """PYTHONPATH=src python -c 'from packaging import utils; print(utils.canonicalize_name("É"))'"""
PROJECTS = {
    "packaging": Project(
        "pypa/packaging",
        ("src/packaging/",),
        f"PYTHONPATH=src {_PYTEST} tests/test_utils.py",
        "PYTHONPATH=src python",
        {
            "versions": ("28294b6b", "f67a11ed", "39b0432b", "47bc7217", "7dd3b684", "ee13ba2c"),
            "sorting": ("716beb1c", "659955c8", "f2bbd4f5"),
            "printing": ("f3440e9c", "65092ce3", "cf455270"),
            "hashing": ("1676a10c",),
            "specifiers": ("5037c932", "5bf7018a", "a70ead83", "e3af78f1"),
            "requirements": ("00e4d003", "bce44a17"),
            "names": ("3803ce34", "9627a882"),
            "markers": ("cf100d20",),
        },
        differences={"3803ce34": _NAME, "9627a882": _NAME},
    ),
    "tomlkit": Project(
        "python-poetry/tomlkit",
        ("tomlkit/",),
        f"{_PYTEST} tests/test_api.py tests/test_parser.py",
        "python",
        {
            "parsing": ("231370c", "ce58a1d", "4623b45", "0ad22b5", "989c1a7", "c468c97"),
            "membership": ("5de4830",),
            "unwrapping": ("9ac3f98",),
            "rendering": ("86f4562",),
        },
    ),
    "fast_uri": Project(
        "fastify/fast-uri",
        ("index.js", "lib/"),
        "node test/parse.test.js >/dev/null && node test/serialize.test.js >/dev/null",
        "node",
        {"parsing": ("51e27a0", "22715af", "3f27cca"), "resolving": ("f0160b0",)},
        install="npm install -s --no-package-lock tape@5 tap@16",
        differences={"f0160b0": """node -p 'require(".").resolve("http://a/b", "/c//")'"""},
    ),
    "semver": Project(
        "npm/node-semver",
        ("classes/", "functions/", "internal/", "ranges/"),
        "node test/functions/compare.js >/dev/null && node test/functions/satisfies.js >/dev/null",
        "node",
        {
            "sorting": ("e37e0ca",),
            "ranges": ("73a3d79", "9ab7b71"),
            "satisfying": ("aa516b5", "61e6ea1"),
            "parsing": ("f8b8b61",),
            "differences": ("f66cc45",),
        },
        install="npm install -s --no-package-lock tap@16 lru-cache@6",
        differences={
            "f8b8b61": """node -p 'require(".").valid(" 1.2.3")'""",
            "f66cc45": """node -p 'try { require(".").diff("x", "1.2.3") } catch (error) { error.message }'""",
        },
    ),
}
