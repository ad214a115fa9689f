"""Finds a project's public Python functions, without running anything."""

import ast
import contextlib
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from autoimprove.spec.encoding import decode

MOST_FILES = 600
TESTS = r"(^|/)(tests?|testing)/|(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$"
_NOT_SOURCE = (
    rf"{TESTS}|(^|/)(\.|(docs?|examples?|bench\w*|evals[^/]*|same(_\d+)?|build|scripts|tasks|tools)/)"
    r"|(^|/)(venv|node_modules)/|(^|/)(setup|conftest|noxfile|manage|__main__|bench\w*)\.py$"
)
# Calls that make a constant or a type.
_DEFINING_CALL = re.compile(
    r"^(re|typing|t|collections|math|str)\.|^(frozenset|set|dict|tuple|list|object|range|chr|ord|len)$"
    r"|(TypeVar|NewType|namedtuple|getLogger|join|split|format)$"
)


@dataclass(frozen=True)
class Function:
    # `module:name`
    target: str
    node: ast.FunctionDef | ast.AsyncFunctionDef
    # Whether `import package` is enough to reach it.
    exported: bool
    # Whether its file does a job as soon as it is imported.
    in_script: bool

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def internal(self) -> bool:
        """Whether it is in a private module, and the package does not export it."""
        return not self.exported and bool(re.search(r"\._", self.target))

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
    exports = _exports(folder, files, roots)
    for path in source_files(files):
        module = module_of(path, roots)
        if not all(part.isidentifier() for part in module.split(".")):
            continue
        tree = parse_source(read_source(folder / path))
        for node in tree.body:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and not node.name.startswith("_"):
                package = module.partition(".")[0]
                exported = module == package or bool({f"{package}:{node.name}", f"{module}:*"} & exports)
                # What a package exports is imported with it anyway.
                in_package = module != package or path.endswith("__init__.py")
                in_script = not (exported and in_package) and any(map(_does_a_job, tree.body))
                found.append(Function(f"{module}:{node.name}", node, exported, in_script))
    return list({function.target: function for function in found}.values())  # The last of its overloads.


def _does_a_job(statement: ast.stmt) -> bool:
    """Whether a statement at the top of a file is more than a definition."""
    if isinstance(statement, ast.If) and "__main__" in ast.unparse(statement.test):
        return False
    if isinstance(statement, ast.If | ast.Try):
        return any(map(_does_a_job, [*statement.body, *statement.orelse]))
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        calls = (node for node in ast.walk(statement) if isinstance(node, ast.Call))
        return any(not _DEFINING_CALL.search(ast.unparse(call.func)) for call in calls)
    if isinstance(statement, ast.Expr):
        return not isinstance(statement.value, ast.Constant)
    return isinstance(statement, ast.For | ast.While | ast.With)


def _exports(folder: Path, files: Sequence[str], roots: Sequence[str]) -> set[str]:
    """`package:name` for each name that a top-level package imports, and `module:*` for a starred import."""
    found = set()
    for path in source_files(files):
        package = module_of(path, roots)
        if not path.endswith("/__init__.py") or "." in package:
            continue
        for node in parse_source(read_source(folder / path)).body:
            if isinstance(node, ast.ImportFrom):
                module = f"{package}.{node.module}" if node.level else node.module
                found |= {f"{module if each.name == '*' else package}:{each.name}" for each in node.names}
    return found


def read_source(path: Path) -> str:
    small = path.is_file() and path.stat().st_size < 2**20
    return decode(path.read_bytes()).text.replace("\r\n", "\n") if small else ""


def parse_source(source: str) -> ast.Module:
    with warnings.catch_warnings(), contextlib.suppress(SyntaxError, ValueError, RecursionError):
        warnings.simplefilter("ignore")
        return ast.parse(source)
    return ast.Module([], [])
