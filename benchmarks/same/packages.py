"""The packages, which are downloaded, and edits to each that keep its behaviour."""

from dataclasses import dataclass

FROM_PYPI = (
    "pip download -q --no-deps --no-binary {0} -d .. {0}=={1} && tar xf ../{0}-*.tar.gz --strip-components 1"
)


@dataclass(frozen=True)
class Package:
    fetch: str
    file: str
    test: str
    # Runs the package's file in workloads/.
    interpreter: str
    # Edits that keep behaviour, as a regex and its replacement.
    harmless: tuple[tuple[str, str], ...]


PACKAGES = {
    "inflection": Package(
        FROM_PYPI.format("inflection", "0.5.1"),
        "inflection/__init__.py",
        "python -m pytest -qx -p no:cacheprovider test_inflection.py",
        "python",
        (
            (r'"{}{}".format\(number, ordinal\(number\)\)', 'f"{number}{ordinal(number)}"'),
            (r"in \(11, 12, 13\)", "in {11, 12, 13}"),
            (
                r"if re.search\(rule, word\):\n( +)return .*",
                r"if (done := re.subn(rule, replacement, word))[1]:\n\1return done[0]",
            ),
            (r"\bnormalized\b", "plain"),
            (
                r'word = word.replace\("-", "_"\)\n    return word.lower',
                'return word.replace("-", "_").lower',
            ),
            (r"m\.group\((\d)\)", r"m[\1]"),
            (r're.sub\(r"_id\$", "", word\)(?s:(.*))', r'_ID.sub("", word)\1_ID = re.compile("_id$")\n'),
        ),
    ),
    "tabulate": Package(
        FROM_PYPI.format("tabulate", "0.10.0"),
        "tabulate/__init__.py",
        "python -m pytest -qx -p no:cacheprovider --ignore test/test_cli.py test",
        "python",
        (
            (r"list\(map\(list, rows\)\)", "[list(row) for row in rows]"),
            (r"\b_isconvertible\b", "_converts"),
            (r"(?m)^def _type\(", "_UNUSED = {}\n\n\ndef _type("),
            (r"list\(map\(str, headers\)\)", "[*map(str, headers)]"),
            (r"(?m)^def _strip_ansi\(", r"@__import__('functools').lru_cache(4096, typed=True)\n\g<0>"),
            (r"\bpadded_widths\b", "full_widths"),
        ),
    ),
    "minimist": Package(
        "tar xf $(cd .. && realpath $(npm pack -s minimist@1.2.8)) --strip-components 1 && "
        "npm install -s --prefix .. --no-package-lock tape@5",
        "index.js",
        'node -e \'for (const each of fs.readdirSync("test")) require("./test/" + each)\' > /dev/null',
        "node",
        (
            (r"\bhasKey\b", "holds"),
            (r"var o = obj;", "let o = obj;"),
            (r"\(/\^0x\[0-9a-f\]\+\$/i\)(?s:(.*))", r"HEX\1var HEX = /^0x[0-9a-f]+$/i;\n"),
            (r"function \(y\) {", "(y) => {"),
            (r"if \(!opts\) { opts = {}; }", "opts = opts || {};"),
            (r"\.filter\(Boolean\)", ".filter((each) => each)"),
            (r"keys\[keys.length - 1\]", "keys.at(-1)"),
        ),
    ),
}
