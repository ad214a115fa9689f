"""Which of a project's functions are safe to call, and likeliest to be the one that its users wait for."""

import ast
import re
from collections.abc import Collection, Sequence

from autoimprove.wizard.evals.arguments import guessed_arguments, takes_bulk_data
from autoimprove.wizard.evals.functions import Function

# Made-up arguments are safe only for functions that compute and do nothing else.
_ACTS = re.compile(
    r"\b(open|input|exec|eval|exit)\(|\b(os|shutil|subprocess|socket|requests|httpx|urllib\.request)\."
    r"|\b(Path|unlink|rmtree|execute|connect|sleep|send\w*|write_\w+|random|now|today)\b"
)
_ACTING_NAME = re.compile(
    r"(^|_)(main|run|delete|remove|drop|send|post|write|save|kill|install|deploy|download|upload|fetch)(_|$)"
)
_ACTING_PARAMETER = re.compile(r"path|file|dir|folder|url|host|cmd|command")
# A library's way in is often a few lines that hand the work on, so its size says nothing.
_ENTRY_POINTS = ("parse", "loads", "dumps", "encode", "decode", "tokenize")


def worth_timing(
    functions: Sequence[Function], calls: dict[str, list[str]], benchmarked: Collection[str] = ()
) -> list[Function]:
    """Functions that only compute and that arguments are known for, the likeliest first.

    `benchmarked` has the names that the project's own benchmarks call.
    """
    acting = {f.name for f in functions if _ACTS.search(_code(f)) or _ACTING_NAME.search(f.name)}

    def is_safe(function: Function) -> bool:
        used = {node.id for node in ast.walk(function.node) if isinstance(node, ast.Name)}
        takes_a_place = any(_ACTING_PARAMETER.search(each.arg) for each in function.required)
        return not (function.in_script or takes_a_place or acting & {function.name, *used})

    def promise(function: Function) -> float:
        nodes = list(ast.walk(function.node))
        loops = sum(isinstance(node, ast.For | ast.While | ast.comprehension) for node in nodes)
        is_namesake = function.name == re.split(r"[.:]", function.target)[0]
        uses = len(calls.get(function.name, ()))
        work = 2 * min(loops, 3) + min(len(nodes) / 100, 3) + 4 * takes_bulk_data(function)
        return min(uses, 10) + work + 5 * is_namesake

    # Nobody waits for an internal helper, so its time would say little of the project.
    reachable = (f for f in functions if f.name in benchmarked or not f.internal)
    usable = [f for f in reachable if is_safe(f) and (f.name in calls or guessed_arguments(f))]
    return sorted(
        usable,
        key=lambda f: (f.name in benchmarked, f.exported, f.name in _ENTRY_POINTS, promise(f)),
        reverse=True,
    )


def _code(function: Function) -> str:
    body = function.node.body[1:] if ast.get_docstring(function.node) else function.node.body
    return "\n".join(map(ast.unparse, body))
