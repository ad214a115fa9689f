"""Runs one jq or JSONPath expression, in a process of its own, since it may never end."""

import contextlib
import json
import resource
import sys
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

_MEMORY_BYTES = 1 << 30
_CPU_SECONDS = 30


def compile_query(expression: str) -> Callable[[str], Iterable[Any]]:
    """A function from a JSON document's source to the expression's results."""
    if expression.startswith("."):
        import jq

        program = jq.compile(expression)
        return lambda source: program.input_text(source)
    from jsonpath_ng.ext import parse

    path = parse(expression)
    return lambda source: (found.value for found in path.find(json.loads(source)))


def _answer(query: Callable[[str], Iterable[Any]], source: str) -> dict[str, Any]:
    try:
        last = deque((value for value in query(source) if value is not None), maxlen=1)
    except Exception as error:
        return {"error": str(error)[:200]}
    # Only the kind of a list or an object matters, and it may be huge.
    return {"value": type(last[0])() if isinstance(last[0], list | dict) else last[0]} if last else {}


def main() -> None:
    for limit, most in ((resource.RLIMIT_AS, _MEMORY_BYTES), (resource.RLIMIT_CPU, _CPU_SECONDS)):
        with contextlib.suppress(ValueError, OSError):  # macOS refuses a memory limit.
            resource.setrlimit(limit, (most, most))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    expression, sources = json.load(sys.stdin)
    query = compile_query(expression)
    json.dump([_answer(query, source) for source in sources], sys.stdout)


if __name__ == "__main__":
    main()
