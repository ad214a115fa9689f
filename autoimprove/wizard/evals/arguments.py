"""Arguments to call a function with: those in the project's tests and docs, or made up from its signature."""

import ast
import contextlib
import random
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from autoimprove.wizard.evals.functions import MOST_FILES, TESTS, Function, parse_source, read_source

MOST_SAMPLES = 40
_BULK_NAME = r"text|source|content|doc|document|html|data|items|values|numbers|words|lines|tokens|rows"
_FENCED_PYTHON = re.compile(r"(?ms)^ *```py(?:thon3?)? *\n(.*?)^ *```")
_INDENTED_PYTHON = re.compile(r"code(?:-block)?:: *python3? *\n((?:\n| .*\n)+)")
_TEXT = (
    "The quick brown fox jumps over 13 lazy dogs. Order 4021 left the depot at 09:45, and the driver's "
    "note says: keep it dry! Café prices rose by 7% (see the report), so the team walks to the old mill. "
)


def literal_calls(folder: Path, files: Sequence[str]) -> dict[str, list[str]]:
    """By function name, the arguments of each call in tests and docs that is made of literals alone."""
    calls: dict[str, dict[str, None]] = defaultdict(dict)
    texts = [p for p in files if p.endswith((".py", ".md", ".rst")) and not p.startswith("../")]
    for path in texts[:MOST_FILES]:
        text = read_source(folder / path)
        # The examples of one page build on each other.
        variables: dict[str, ast.expr] = {}
        for snippet in _snippets(path, text):
            for name, arguments in _calls_in(parse_source(snippet), variables):
                calls[name][arguments] = None
    return {name: sorted(each, key=len, reverse=True)[:MOST_SAMPLES] for name, each in calls.items()}


def _snippets(path: str, text: str) -> Iterator[str]:
    yield from re.findall(r">>> (.+)", text)
    if path.endswith(".md"):
        yield from map(textwrap.dedent, _FENCED_PYTHON.findall(text))
    elif path.endswith(".rst"):
        yield from map(textwrap.dedent, _INDENTED_PYTHON.findall(text))
    elif re.search(TESTS, path):
        yield text


def _calls_in(tree: ast.Module, variables: dict[str, ast.expr]) -> Iterator[tuple[str, str]]:
    """A variable stands for what was last assigned to it above the call."""
    nodes = [node for node in ast.walk(tree) if isinstance(node, ast.Call | ast.Assign | ast.arg | ast.For)]

    def value_of(node: ast.expr) -> ast.expr:
        return variables.get(node.id, node) if isinstance(node, ast.Name) else node

    # The call in `text = f(text)` comes before its assignment.
    for node in sorted(nodes, key=lambda n: (n.lineno, isinstance(n, ast.Assign))):
        if isinstance(node, ast.Assign):
            variables.update({each.id: node.value for each in node.targets if isinstance(each, ast.Name)})
        elif isinstance(node, ast.arg):
            variables.pop(node.arg, None)
        elif isinstance(node, ast.For):
            variables.pop(getattr(node.target, "id", ""), None)
        elif arguments := literal_arguments(ast.Call(node.func, [*map(value_of, node.args)], node.keywords)):
            yield getattr(node.func, "attr", None) or getattr(node.func, "id", ""), arguments


def literal_arguments(call: ast.Call) -> str | None:
    with contextlib.suppress(ValueError, TypeError, SyntaxError):
        values = [ast.literal_eval(each) for each in call.args]
        named = [f"{each.arg}={ast.literal_eval(each.value)!r}" for each in call.keywords]
        if values and values[0] and all(each.arg for each in call.keywords):
            return ", ".join([*map(repr, values), *named])
    return None


def guessed_arguments(function: Function) -> str | None:
    """Arguments that fit the parameters' annotations or names."""
    values = [_guess(parameter, first=at == 0) for at, parameter in enumerate(function.required)]
    return None if not values or None in values else ", ".join(map(repr, values))


def _guess(parameter: ast.arg, first: bool) -> object:
    hint = ast.unparse(parameter.annotation).lower().strip("'") if parameter.annotation else ""
    rng, name = random.Random(parameter.arg), parameter.arg
    many = re.match(r"(\w+\.)*(list|sequence|iterable|collection)\b", hint)
    if many or (
        not hint and re.fullmatch(r"items|values|numbers|nums|xs|seq|arr|lst|words|lines|tokens", name)
    ):
        if re.search(r"\[str\]", hint) or name in ("words", "lines", "tokens"):
            return _TEXT.split() * 5
        return [rng.randrange(1000) for _ in range(200)]
    if re.match(r"str\b", hint) or (not hint and re.fullmatch(r"text|s|string|source|content|doc\w*", name)):
        return _TEXT * 5 if first else "the"
    if re.match(r"bytes\b", hint):
        return _TEXT.encode() * 5
    if re.match(r"(int|float)\b", hint) or (not hint and re.fullmatch(r"n|k|number|limit|size|width", name)):
        return 2000 if first else 10
    return None


def takes_bulk_data(function: Function) -> bool:
    """Whether its first parameter is a whole text or a collection, and not a name or a date."""
    if not function.required:
        return False
    first = function.required[0]
    hint = ast.unparse(first.annotation).lower() if first.annotation else ""
    return bool(re.fullmatch(_BULK_NAME, first.arg) or re.search(r"\b(list|sequence|iterable)\[", hint))
