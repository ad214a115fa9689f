"""Finds a project's public Python functions, and arguments to call them with, without running anything."""

import ast
import contextlib
import random
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

MOST_FILES = 600
MOST_SAMPLES = 40
_TESTS = r"(^|/)(tests?|testing)/|(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$"
_NOT_SOURCE = (
    rf"{_TESTS}|(^|/)(\.|(docs?|examples?|bench\w*|evals[^/]*|build|scripts|venv|node_modules)/)"
    r"|(^|/)(setup|conftest|noxfile|manage|__main__|bench\w*)\.py$"
)
# Made-up arguments are safe only for functions that compute and do nothing else.
_ACTS = re.compile(
    r"\b(open|input|exec|eval|exit)\(|\b(os|shutil|subprocess|socket|requests|httpx|urllib\.request)\."
    r"|\b(Path|unlink|rmtree|execute|connect|sleep|send\w*|write_\w+|random|now|today)\b"
)
_ACTING_NAME = re.compile(
    r"(^|_)(main|run|delete|remove|drop|send|post|write|save|kill|install|deploy|download|upload|fetch)(_|$)"
)
_ACTING_PARAMETER = re.compile(r"path|file|dir|folder|url|host|cmd|command")
_BULK_NAME = r"text|source|content|doc|document|html|data|items|values|numbers|words|lines|tokens|rows"
_TEXT = (
    "The quick brown fox jumps over 13 lazy dogs. Order 4021 left the depot at 09:45, and the driver's "
    "note says: keep it dry! Café prices rose by 7% (see the report), so the team walks to the old mill. "
)


@dataclass(frozen=True)
class Function:
    # `module:name`
    target: str
    node: ast.FunctionDef | ast.AsyncFunctionDef

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def required(self) -> list[ast.arg]:
        parameters = [*self.node.args.posonlyargs, *self.node.args.args]
        return parameters[: len(parameters) - len(self.node.args.defaults)]


def source_files(files: Sequence[str]) -> list[str]:
    return [p for p in files if p.endswith(".py") and not re.search(_NOT_SOURCE, p)][:MOST_FILES]


def import_roots(files: Sequence[str]) -> list[str]:
    """The folders that imports start from."""
    holding = [root for root in ("src", "lib") if f"{root}/__init__.py" not in files]
    return [*(root for root in holding if any(p.startswith(f"{root}/") for p in source_files(files))), "."]


def module_of(path: str, roots: Sequence[str]) -> str:
    root = next((root for root in roots if path.startswith(f"{root}/")), ".")
    return path.removeprefix(f"{root}/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def public_functions(folder: Path, files: Sequence[str]) -> list[Function]:
    roots, found = import_roots(files), []
    for path in source_files(files):
        module = module_of(path, roots)
        if not all(part.isidentifier() for part in module.split(".")):
            continue
        for node in _parse(_text(folder / path)).body:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and not node.name.startswith("_"):
                found.append(Function(f"{module}:{node.name}", node))
    return list({function.target: function for function in found}.values())  # The last of its overloads.


def literal_calls(folder: Path, files: Sequence[str]) -> dict[str, list[str]]:
    """By function name, the arguments of each call in tests and doctests that is made of literals alone."""
    calls: dict[str, dict[str, None]] = defaultdict(dict)
    texts = [p for p in files if p.endswith((".py", ".md", ".rst")) and not p.startswith("../")]
    for path in texts[:MOST_FILES]:
        text = _text(folder / path)
        snippets = re.findall(r">>> (.+)", text) + ([text] if re.search(_TESTS, path) else [])
        for snippet in snippets:
            for name, arguments in _calls_in(_parse(snippet)):
                calls[name][arguments] = None
    return {name: sorted(each, key=len, reverse=True)[:MOST_SAMPLES] for name, each in calls.items()}


def _calls_in(tree: ast.Module) -> Iterator[tuple[str, str]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and (arguments := literal_arguments(node)):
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


def worth_timing(functions: Sequence[Function], calls: dict[str, list[str]]) -> list[Function]:
    """Functions that only compute and that arguments are known for, the likeliest first."""
    acting = {f.name for f in functions if _ACTS.search(_code(f)) or _ACTING_NAME.search(f.name)}

    def is_safe(function: Function) -> bool:
        used = {node.id for node in ast.walk(function.node) if isinstance(node, ast.Name)}
        takes_a_place = any(_ACTING_PARAMETER.search(each.arg) for each in function.required)
        return not takes_a_place and not acting & {function.name, *used}

    def promise(function: Function) -> float:
        nodes = list(ast.walk(function.node))
        loops = sum(isinstance(node, ast.For | ast.While | ast.comprehension) for node in nodes)
        is_namesake = function.name == re.split(r"[.:]", function.target)[0]
        uses = len(calls.get(function.name, ()))
        return min(uses, 10) + 2 * min(loops, 3) + min(len(nodes) / 100, 3) + 5 * is_namesake

    usable = [f for f in functions if is_safe(f) and (f.name in calls or guessed_arguments(f))]
    return sorted(usable, key=promise, reverse=True)


def _code(function: Function) -> str:
    body = function.node.body[1:] if ast.get_docstring(function.node) else function.node.body
    return "\n".join(map(ast.unparse, body))


def _text(path: Path) -> str:
    small = path.is_file() and path.stat().st_size < 2**20
    return path.read_text(encoding="utf-8-sig", errors="replace") if small else ""


def _parse(source: str) -> ast.Module:
    with warnings.catch_warnings(), contextlib.suppress(SyntaxError, ValueError, RecursionError):
        warnings.simplefilter("ignore")
        return ast.parse(source)
    return ast.Module([], [])
