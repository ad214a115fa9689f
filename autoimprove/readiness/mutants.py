"""The scope's files, spoiled on purpose: broken outright, made slower, or made to return nothing."""

import ast
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass

from autoimprove.spec.languages import JAVASCRIPT, TYPESCRIPT

# Valid syntax, so that a linter in the command does not pass for execution.
_RAISES = {
    (".py",): 'raise RuntimeError("{}")\n',
    (*JAVASCRIPT, *TYPESCRIPT): 'throw new Error("{}");\n',
    (".sh", ".bash"): "#!/bin/sh\necho {} >&2\nexit 97\n",
    (".rb",): 'raise "{}"\n',
    (".pl", ".pm"): 'die "{}";\n',
    (".php",): '<?php throw new Exception("{}");\n',
    (".lua",): 'error("{}")\n',
    (".r",): 'stop("{}")\n',
    (".jl",): 'error("{}")\n',
}


def raising(path: str, token: str = "") -> str | None:
    """A file of this type that fails when it is run. None if the type has no such form."""
    if path.lower().endswith(".ipynb"):
        source = f'raise RuntimeError("{token}")'
        cell: dict[str, object] = {
            "cell_type": "code",
            "execution_count": None,
            "metadata": {},
            "outputs": [],
            "source": source,
        }
        return json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}) + "\n"
    return next(
        (code.format(token) for endings, code in _RAISES.items() if path.lower().endswith(endings)), None
    )


def broken(path: str, token: str) -> str:
    return raising(path, token) or f"}}{{ {token} ][ \\\n" * 97


@dataclass(frozen=True)
class _Language:
    endings: tuple[str, ...]
    # Matches up to the brace that opens a function's body. Python is parsed instead.
    function: str
    # A loop of N rounds that no optimiser removes, and roughly how long a round takes.
    spin: str
    round_s: float
    early_return: str | None = None


_NOT_CONTROL = r"(?!(?:if|for|while|switch|catch|with|else|do|return|synchronized|try)\b)"
_PARAMETERS = r"\((?:[^(){};]|\([^(){};]*\))*\)"
_LANGUAGES = (
    _Language((".py",), "", "_spin = N\nwhile _spin: _spin -= 1", 3e-8, "return None"),
    _Language(
        (*JAVASCRIPT, *TYPESCRIPT),
        rf"(?:(?:\bfunction\b[\s*\w$]*|^[ \t]+(?:[a-z]+ )*{_NOT_CONTROL}[\w$#]+){_PARAMETERS}(?::[^{{}};=\n]+)?"
        rf"|[=,(]\s*(?:async\s*)?(?:{_PARAMETERS}|[\w$]+)\s*=>)\s*\{{",
        # Bundlers drop a loop that has no effect.
        "for (let spin_ = 0; spin_ < N; spin_++) { if (Math.random() > 1) throw spin_; }",
        1e-8,
        "return;",
    ),
    _Language((".go",), r"^func (?:[^{}\n]|\{\})*\{(?!\})", "for spin_ := 0; spin_ < N; spin_++ {};", 5e-10),
    _Language(
        (".rs",),
        r"(?<!const )\bfn \w+(?:[^{};\[]|\[[^{}\]]*\])*\{",
        "for spin in 0..N_u64 { core::hint::black_box(spin); }",
        5e-10,
    ),
    _Language(
        (".c", ".h", ".cc", ".cpp", ".cxx", ".hpp"),
        rf"^(?![^\n]*constexpr)[ \t]*{_NOT_CONTROL}\w[\w \t*&:<>,~]*{_PARAMETERS}(?:\s+(?:const|noexcept|override))*"
        r"\s*\{(?![^\n]*\\$)",
        "{ volatile long spin_; for (spin_ = 0; spin_ < N; spin_ = spin_ + 1) {} }",
        1e-9,
    ),
    _Language(
        (".java",),
        rf"^[ \t]*(?:\w+ )*(?!(?:public|private|protected|new|else|record)\b)[\w<>\[\]]+ {_NOT_CONTROL}[a-z]\w*"
        rf"{_PARAMETERS}(?: throws [\w, .]+)?\s*\{{",
        "for (long spin_ = 0; spin_ < NL; spin_++) System.nanoTime();",
        3e-8,
    ),
)
FUNCTION_ENDINGS = tuple(ending for language in _LANGUAGES for ending in language.endings)


def slowed(texts: Mapping[str, str], seconds: float) -> dict[str, str]:
    """The files in which each function could be made to take about that much longer."""
    statements = {}
    for language in _LANGUAGES:
        rounds = max(1, round(seconds / language.round_s))
        statements[language] = re.sub(r"(?<![A-Za-z])N", str(rounds), language.spin)
    return _at_function_starts(texts, statements)


def hollowed(texts: Mapping[str, str]) -> dict[str, str]:
    """The files in which each function could be made to return at once. They still load."""
    return _at_function_starts(texts, {each: each.early_return for each in _LANGUAGES if each.early_return})


def _at_function_starts(texts: Mapping[str, str], statements: Mapping[_Language, str]) -> dict[str, str]:
    edited = {}
    for language, statement in statements.items():
        for path in (path for path in texts if path.endswith(language.endings)):
            if language.function:
                edited[path] = re.sub(language.function, rf"\g<0> {statement} ", texts[path], flags=re.M)
            else:
                edited[path] = _in_python(texts[path], statement)
    return {path: text for path, text in edited.items() if text != texts[path]}


def _in_python(source: str, statement: str) -> str:
    try:
        module = ast.parse(source.encode(errors="surrogateescape"))
    except (SyntaxError, ValueError):
        return source
    functions = [
        each for each in ast.walk(module) if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef)
    ]
    for function in functions:
        start = int(ast.get_docstring(function) is not None)
        function.body[start:start] = ast.parse(statement).body
    return ast.unparse(module) + "\n" if functions else source
