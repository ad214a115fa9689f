"""The child process of system.Function: imports one function and calls it on request."""

import importlib
import json
import os
import pickle
import sys
from collections.abc import Iterable, Iterator, Mapping, Set
from types import CoroutineType

HERE = os.path.dirname(os.path.realpath(__file__))


def plain(value):
    """A value as JSON data that is the same whenever the value is."""
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, (bytes, bytearray)):
        return value.decode("latin-1")
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, Set):
        return sorted(map(plain, value), key=repr)
    if isinstance(value, Iterable):
        return [plain(item) for item in value]
    if type(value).__repr__ is object.__repr__:  # That would print an address.
        return {name: plain(getattr(value, name)) for name in dir(value) if _is_data(value, name)}
    return repr(value)


def _is_data(value, name):
    return not name.startswith("_") and not callable(getattr(value, name))


def keep_out_of_the_eval(event, args):
    """Stops the plain way of looking the answers up. It is no sandbox."""
    if event == "open" and isinstance(args[0], (str, bytes, os.PathLike)):
        path = os.path.realpath(os.fsdecode(args[0]))
        if path.startswith(HERE + os.sep) and not path.endswith("worker.py"):
            raise PermissionError(f"the system under test may not read {os.path.relpath(path)}")


def answer(function, calls):
    outputs, errors = [], []
    for args, kwargs in calls:
        try:
            output = function(*args, **kwargs)
            if isinstance(output, CoroutineType):
                output = importlib.import_module("asyncio").run(output)
            outputs.append(list(output) if isinstance(output, Iterator) else output)
        except Exception as error:
            errors.append((len(outputs), f"{type(error).__name__}: {error}"))
            outputs.append(None)
    try:
        return json.dumps([outputs, errors], default=plain)
    except TypeError:  # Keys that JSON does not have.
        return json.dumps([plain(outputs), errors])


def main():
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    module, _, names = sys.argv[1].partition(":")
    sys.path[:] = [*map(os.path.abspath, sys.argv[2:]), *(each for each in sys.path if each != HERE)]
    del sys.argv[1:]
    sys.addaudithook(keep_out_of_the_eval)
    function = importlib.import_module(module)
    for name in names.split("."):
        function = getattr(function, name)
    while requests.peek(1):
        reply = answer(function, pickle.load(requests))
        sys.stdout.flush()  # It may be ended without warning, and may have said what it spent.
        print(reply, file=replies, flush=True)


if __name__ == "__main__":
    main()
