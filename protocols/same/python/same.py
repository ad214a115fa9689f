"""Prints what this project's public code does, so that two versions of it can be compared.

autoimprove runs this on the baseline and on each candidate with one AUTOIMPROVE_SEED, and the output must match.
It is yours to edit, and so are the files beside it:

    calls.txt       One case a line, recorded from the tests and the benchmark. Add or delete lines freely.
    settings.json   The public names to print, the attributes to show, and how many varied cases to run.
    generators.py   Optional. Its `cases(rng)` yields more lines like those of calls.txt.

`--full` prints long lines whole. It needs Python 3.9, and nothing else.
"""

import ast
import contextlib
import dis
import functools
import importlib
import inspect
import io
import json
import os
import random
import re
import signal
import sys
import time
import typing
import warnings
import zlib
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

from vary import Variations

HERE = Path(__file__).resolve().parent
PROJECT = os.getcwd()
SETTINGS = json.loads((HERE / "settings.json").read_text(encoding="utf-8"))
ATTRIBUTES = frozenset(SETTINGS["attributes"])
PACKAGES = {name.partition(".")[0] for name in SETTINGS["modules"]}
# Where the baseline ends a line with this, autoimprove accepts any line from the candidate.
NO_ANSWER = "[no answer]"
# A varied argument could name any file or host, so a call that tries one of these is stopped.
SIDE_EFFECTS = re.compile(
    r"os\.(remove|rename|rmdir|mkdir|chmod|chown|chdir|link|symlink|truncate|utime|system|exec|fork|kill|"
    r"posix_spawn|spawn)|shutil\.|subprocess\.|socket\.(connect|bind|send|get)|webbrowser\."
)
# These messages change with the way that code is written, such as `max(x)` for `sorted(x)[-1]`.
PYTHONS_OWN_WORDS = re.compile(
    r"invalid literal|could not convert|empty (sequence|iterable|separator)|is empty$|to unpack|math domain|"
    r"not in (list|tuple)|substring not found|codec can't|must not be zero"
)
PRINTED_SET = re.compile(r"""\{((?:'[^']*'|"[^"]*"|[^{}:'"])+)\}""")
# Other classes may come and go between a class and these.
PUBLIC_CLASSES = {name.rpartition(".")[2] for name in SETTINGS["names"]}


class Stopped(BaseException):
    """The call took too long, or reached outside this process."""


class Limits:
    active = False

    def __init__(self):
        sys.addaudithook(self.audit)
        signal.signal(signal.SIGPROF, self.too_slow)
        signal.signal(signal.SIGALRM, self.too_slow)

    def __enter__(self):
        seconds = SETTINGS["seconds_a_case"]
        self.active = True
        signal.setitimer(signal.ITIMER_PROF, seconds, 0.1)
        signal.setitimer(signal.ITIMER_REAL, 10 * seconds, 0.1)

    def __exit__(self, *error):
        self.active = False
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)

    def too_slow(self, *_):
        if self.active:
            raise Stopped("too slow")

    def audit(self, event, args):
        if not self.active:
            return
        writes = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
        database = event == "sqlite3.connect" and args[0] != ":memory:"
        if writes or database or SIDE_EFFECTS.match(event):
            raise Stopped("has side effects")


class Names(dict):
    """The variables of one case. Any other name is a module."""

    def __missing__(self, name):
        if hasattr(sys.modules["builtins"], name):
            raise KeyError(name)
        return importlib.import_module(name)


@functools.cache
def class_attributes(kind):
    return ATTRIBUTES.intersection(dir(kind))


def show(value, consume=True):
    """What a caller can see of a value. Private attributes, addresses and the order of sets are left out."""
    room = [5000]

    def visit(value, path):
        try:
            return describe(value, path)
        except Exception as error:  # A varied call can leave an object in a state that it cannot print.
            if consume and isinstance(value, Iterator):
                raise  # That is the call's own error, which a generator only delays.
            return f"unreadable ({type(error).__name__})"

    def describe(value, path):
        room[0] -= 1
        if isinstance(value, float):
            return repr(float(f"{value:.{SETTINGS['float_digits']}g}"))
        if value is None or type(value) in (str, bytes, bool):
            return repr(value)
        if type(value) is int:
            return repr(value) if value.bit_length() < 10000 else hex(value)
        if id(value) in path or len(path) > 12 or (room[0] < 0 and len(path) > 1):
            return "..."
        path = (*path, id(value))
        if isinstance(value, Mapping):
            return "{" + ", ".join(f"{visit(k, path)}: {visit(v, path)}" for k, v in value.items()) + "}"
        if isinstance(value, (set, frozenset)):
            return "{" + ", ".join(sorted(show(each, consume) for each in value)) + "}"
        if isinstance(value, (list, tuple, deque)):
            items = ", ".join(visit(each, path) for each in value)
            return f"({items})" if isinstance(value, tuple) else f"[{items}]"
        if isinstance(value, (io.StringIO, io.BytesIO)):
            return "closed" if value.closed else repr(value.getvalue())
        if isinstance(value, Iterator):
            return "iterator" + (visit(list(islice(value, 1000)), path) if consume else "")
        if inspect.isclass(value):
            return value.__name__
        if inspect.isroutine(value) or isinstance(value, functools.partial):
            return "function"
        kind = type(value)
        if kind.__module__.partition(".")[0] not in PACKAGES:
            return visit(value.tolist(), path) if hasattr(value, "tolist") else text_of(value, repr)
        parts = []
        for name in sorted(class_attributes(kind) | ATTRIBUTES.intersection(getattr(value, "__dict__", ()))):
            with contextlib.suppress(Exception):
                if not callable(attribute := getattr(value, name)):
                    parts.append(f"{name}={visit(attribute, path)}")
        if kind.__str__ is not object.__str__ or not (parts or kind.__repr__ is object.__repr__):
            parts.insert(0, text_of(value, str))
        return f"{'object' if kind.__name__.startswith('_') else kind.__name__}({', '.join(parts)})"

    return visit(value, ())


def text_of(value, convert):
    """With no addresses, and with the items of a printed set in order."""
    text = re.sub(r"\b0x[0-9a-fA-F]{6,}", "0x", convert(value))
    return PRINTED_SET.sub(lambda found: "{" + ", ".join(sorted(found[1].split(", "))) + "}", text)


def show_error(error):
    trace, kind = error.__traceback__, type(error)
    while trace.tb_next:
        trace = trace.tb_next
    on_purpose = trace.tb_frame.f_code.co_code[trace.tb_lasti] == dis.opmap["RAISE_VARARGS"]
    misused = isinstance(error, (TypeError, AttributeError)) and not on_purpose
    if misused or isinstance(error, (RecursionError, MemoryError)):
        return f"raises {kind.__name__} {NO_ANSWER}"
    message = text_of(error, str)
    built_in = kind.__module__ == "builtins" and isinstance(error, (LookupError, ArithmeticError))
    return f"raises {kind.__name__}" + (
        "" if built_in or PYTHONS_OWN_WORDS.search(message) else f": {message!r}"
    )


def evaluate(node, names):
    if isinstance(node, ast.Constant):
        return node.value
    return eval(compile(ast.fix_missing_locations(ast.Expression(node)), "calls.txt", "eval"), {}, names)


def call(node, names):
    """The result, and a note of each argument that the call changed."""
    if not isinstance(node, ast.Call):
        return evaluate(node, names), ""
    function = evaluate(node.func, names)
    args = [evaluate(each, names) for each in node.args]
    keywords = {each.arg: evaluate(each.value, names) for each in node.keywords}
    given = {**dict(enumerate(args, 1)), **keywords}
    before = {key: show(value, consume=False) for key, value in given.items()}
    result = function(*args, **keywords)
    if inspect.iscoroutine(result):
        result = importlib.import_module("asyncio").run(result)
    after = {key: show(value, consume=False) for key, value in given.items()}
    return result, "".join(
        f", argument {key} is now {after[key]}" for key in given if after[key] != before[key]
    )


def run_steps(steps, twice):
    names, seen = Names(), []
    for step in steps:
        try:
            result, changes = call(step.value, names)
            seen.append(show(result) + changes)
            # A cache that hands the same list to two callers lets one of them spoil it for the other.
            if twice and len(steps) == 1 and isinstance(result, (list, dict, set)):
                seen += ["shared between calls"] if call(step.value, names)[0] is result else []
        except (Exception, SystemExit) as error:
            seen.append(show_error(error))
            if isinstance(step, ast.Assign) or seen[-1].endswith(NO_ANSWER):
                return seen
        else:
            if isinstance(step, ast.Assign):
                names[step.targets[0].id] = result
    if len(steps) > 1:
        seen += [f"{name} ends as {show(value, consume=False)}" for name, value in names.items()]
    return seen


def outcome(steps, limits, twice=False):
    printed = io.StringIO()
    with warnings.catch_warnings(record=True) as warned, contextlib.redirect_stdout(printed):
        warnings.simplefilter("always")
        try:
            with limits:
                seen = run_steps(steps, twice)
        except Stopped as reason:
            return f"{reason} {NO_ANSWER}"
    if seen and seen[-1].endswith(NO_ANSWER):
        return seen[-1]
    seen += [f"prints {printed.getvalue()!r}"] if printed.getvalue() else []
    seen += sorted({f"warns {each.message}" for each in warned if issubclass(each.category, UserWarning)})
    return "; ".join(seen)


def surface(name):
    try:
        value = eval(name, {}, Names())
    except Exception as error:
        return f"is missing ({type(error).__name__})"
    value = value.fget if isinstance(value, property) else getattr(value, "func", value)
    if not callable(value):
        return "exists"
    try:
        parameters = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        parameters = ()
    described = [
        str(each.replace(annotation=each.empty, default=each.empty))
        + ("" if each.default is each.empty else f"={show(each.default, consume=False)}")
        + (" (by name)" if each.kind is each.KEYWORD_ONLY else "")
        for each in parameters
        if not each.name.startswith("_")
    ]
    try:
        hints = typing.get_type_hints(value)
    except Exception as error:
        return f"({', '.join(described)}), and its type hints do not resolve: {type(error).__name__}"
    parents = []
    if inspect.isclass(value):
        hints = {key: hint for key, hint in hints.items() if key in ATTRIBUTES}
        parents = [each.__name__ for each in value.__mro__[1:] if each.__name__ in PUBLIC_CLASSES]
    # Without their modules, so that a class may move.
    hinted = re.sub(r"\b(\w+\.)+", "", text_of({key: hints[key] for key in hints if key[0] != "_"}, repr))
    return f"({', '.join(described)}) {hinted}" + "".join(f", is a {name}" for name in parents)


def emit(case, seen):
    def short(text, limit):
        text = text.replace(PROJECT, ".").encode(errors="backslashreplace").replace(b"\n", b"\\n")
        if len(text) > limit and "--full" not in sys.argv:
            return f"{text[:limit].decode(errors='ignore')}... (checksum {zlib.crc32(text):08x})"
        return text.decode()

    sys.stdout.buffer.write(f"{short(case, 600)} -> {short(seen, 1200)}\n".encode())


def main():
    generators = importlib.import_module("generators") if (HERE / "generators.py").exists() else None
    sys.path[:1] = [os.path.abspath(folder) for folder in SETTINGS["import_from"]]
    with contextlib.redirect_stdout(sys.stderr):
        for module in SETTINGS["modules"]:
            importlib.import_module(module)
    sys.dont_write_bytecode = True
    lines = (HERE / "calls.txt").read_text(encoding="utf-8").split("\n")
    recorded = [line for line in lines if line.strip() and not line.startswith("#")]
    seed, limits = int(os.environ.get("AUTOIMPROVE_SEED", "0")), Limits()
    for line in recorded:
        started = time.process_time()
        seen = outcome(ast.parse(line).body, limits, twice=True)
        emit(line, seen)
        if "--recorded" in sys.argv:  # Set-up uses this to choose the cases.
            print(f"seconds {time.process_time() - started:.6f}", file=sys.stderr)
    if "--recorded" in sys.argv:
        return
    for name in SETTINGS["names"]:
        emit(name, surface(name))
    # Listed first, so that the code under test cannot affect which cases there are.
    generated = list(islice(generators.cases(random.Random(seed)), 300)) if generators else []
    for line in generated:
        emit(line, outcome(ast.parse(line).body, limits))
    variations, slow = Variations(recorded + generated, SETTINGS["words"], random.Random(seed)), Counter()
    for case in islice(variations, SETTINGS["variations"]):
        # Once a function has run out of time, stop giving it larger or negative arguments.
        given_up = slow[case.function] >= (1 if case.bold else 4)
        seen = f"not run {NO_ANSWER}" if given_up else outcome(case.steps, limits)
        slow[case.function] += seen.startswith("too slow")
        emit("; ".join(map(ast.unparse, case.steps)), seen)


if __name__ == "__main__":
    main()
