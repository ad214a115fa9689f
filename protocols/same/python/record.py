"""Records the calls that tests and benchmarks make into a project, as lines of Python that make them again.

Set-up adds a call of `watch` to the end of each module, in a throwaway checkout. It runs in the user's Python.
"""

import collections
import enum
import functools
import inspect
import io
import itertools
import json
import math
import os
import re
import sys
import threading
import time

LOG = os.path.join(os.path.dirname(__file__), "recorded.jsonl")
MOST_CALLS_EACH, MOST_STEPS, MOST_CHARACTERS, LONG, SLOW_S = 1500, 20, 60_000, 1500, 0.02
OPERATORS = re.compile(
    r"__(init|call|len|iter|str|contains|[gs]etitem|delitem|eq|ne|[lg][te]|r?(add|sub|mul|truediv|and|or)|neg)__"
)
# Modules whose values have a repr that makes them again, and the prefix that it lacks.
BY_REPR = {
    "datetime": "",
    "decimal": "decimal.",
    "fractions": "fractions.",
    "uuid": "uuid.",
    "pathlib": "pathlib.",
}

Step = collections.namedtuple("Step", "number source")

watched, listed_classes = set(), set()
# By id: the shortest public name of each function and class; and how each object came to be.
public, made = {}, {}
counts, numbers, state = collections.Counter(), itertools.count(), threading.local()


class Unwritable(Exception):
    """No source text would make this value again."""


def log(**record):
    with open(LOG, "a", encoding="utf-8") as file:
        file.write(json.dumps(record) + "\n")


class Writer:
    """Turns values into source text. With `most`, long values are cut, and with `small` large numbers too."""

    def __init__(self, most=None, small=False):
        self.most, self.small, self.room, self.used = most, small, MOST_CHARACTERS, []

    def arguments(self, args, keywords):
        if not all(key.isidentifier() for key in keywords):
            raise Unwritable
        return ", ".join([*map(self.write, args), *(f"{key}={self.write(v)}" for key, v in keywords.items())])

    def items(self, values):
        return ", ".join(map(self.write, itertools.islice(values, self.most)))

    def write(self, value):
        kind = type(value)
        self.room -= 3
        if kind in (str, bytes):
            value = value[: self.most and 10 * self.most]
            self.room -= len(value)
        if self.room < 0:
            raise Unwritable
        if kind is int and self.small:
            return repr(min(value, self.most))
        if kind is float and not math.isfinite(value):
            return f"float('{value}')"
        if value is None or kind in (str, bytes, int, float, bool, complex, bytearray, range, slice):
            return repr(value)
        if id(value) in made:
            self.used.append(made[id(value)])
            return made[id(value)].source
        if id(value) in public:
            return public[id(value)][0]
        if kind is list:
            return f"[{self.items(value)}]"
        if kind is tuple:
            return f"({self.items(value)}{',' * (len(value) == 1)})"
        if kind is dict:
            pairs = itertools.islice(value.items(), self.most)
            return "{" + ", ".join(f"{self.write(key)}: {self.write(each)}" for key, each in pairs) + "}"
        return self.construct(value, kind, kind.__module__.partition(".")[0])

    def construct(self, value, kind, module):
        if kind in (set, frozenset):
            return f"{kind.__name__}([{self.items(sorted(value, key=repr))}])"
        if kind in (collections.OrderedDict, collections.Counter, collections.deque):
            inside = list(value) if kind is collections.deque else dict(value)
            return f"collections.{kind.__name__}({self.write(inside)})"
        if kind in (io.StringIO, io.BytesIO):
            return f"io.{kind.__name__}({self.write(value.getvalue())})"
        if kind is re.Pattern:
            return f"re.compile({value.pattern!r}, flags={value.flags})"
        if isinstance(value, enum.Enum):
            return f"{self.write(kind)}.{value.name}"
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            maker = public.get(id(kind), [f"collections.namedtuple({kind.__name__!r}, {value._fields})"])[0]
            return f"{maker}({', '.join(map(self.write, value))})"
        if module in BY_REPR:
            return BY_REPR[module] + repr(value)
        if module == "numpy" and hasattr(value, "dtype"):
            part = value[: self.most] if value.ndim else value
            if part.size < MOST_CHARACTERS:
                return f"numpy.array({self.write(part.tolist())}, dtype={str(value.dtype)!r})"
        elif getattr(sys.modules["builtins"], getattr(value, "__name__", ""), None) is value:
            return value.__name__
        raise Unwritable


class Made:
    """An object that a recorded call returned, and the steps that brought it to its present state."""

    def __init__(self, value, source, steps):
        self.value, self.source, self.steps = value, source, steps


def write_call(target, args, keywords, writer):
    """`target` is the function or class, or an object and its method's name."""
    try:
        owner, method = target if isinstance(target, tuple) else (target, None)
        if id(owner) not in made and id(owner) not in public:
            return None
        callee = writer.write(owner) + (f".{method}" if method else "")
        steps = [Step(next(numbers), f"{callee}({writer.arguments(args, keywords)})")]
    except Exception:  # Any value at all may come here, and the tests must go on.
        return None
    steps = sorted({step for each in writer.used for step in each.steps}) + steps
    return (steps, writer.used) if len(steps) <= MOST_STEPS else None


def log_case(steps):
    text = "; ".join(f"\0{step.number}\0 = {step.source}" for step in steps)
    names = (f"v{number}" for number in itertools.count(1))
    for step in steps:
        mark = f"\0{step.number}\0"
        text = text.replace(mark, next(names)) if text.count(mark) > 1 else text.replace(f"{mark} = ", "")
    functions = re.findall(r"(\w+)\(", steps[-1].source)
    log(case=text, function=functions[0])


def remember(value, source, steps):
    if type(value) in (list, tuple):
        for index, each in enumerate(value[:5]):
            remember(each, f"{source}[{index}]", steps) if type(each) not in (list, tuple) else None
        return
    ours = type(value).__module__ in watched or inspect.isfunction(value)
    if ours and id(value) not in made and id(value) not in public and not isinstance(value, enum.Enum):
        made[id(value)] = Made(value, source, steps)


def record(run, target, args, keywords, new=None):
    """Run a call from outside the project. `new` is the object that it initialises."""
    whole = write_call(target, args, keywords, Writer())
    # Written before the call, which may change its arguments.
    cut, small = (
        [write_call(target, args, keywords, Writer(most, small)) for most in (100, 12)]
        for small in (False, True)
    )
    started, result = time.process_time(), None
    try:
        result = run()
        return result
    finally:
        slow = time.process_time() - started > SLOW_S
        long = not whole or len(whole[0][-1].source) > LONG
        written = [each for each in (whole, *(small if slow else cut if long else ())) if each]
        for steps, _ in written:
            log_case(steps)
        if written:
            steps, used = written[-1]
            for each in used:
                each.steps = steps
            remember(result if new is None else new, f"\0{steps[-1].number}\0", steps)


def wrap(function, method=None, owner=None):
    """`method` is its name in a class. `owner` is that class, if it is a static method."""

    @functools.wraps(function)
    def wrapper(*args, **keywords):
        inside = getattr(state, "busy", False) or sys._getframe(1).f_globals.get("__name__") in watched
        if inside or counts[wrapper] >= MOST_CALLS_EACH or (method and not owner and not args):
            return function(*args, **keywords)
        counts[wrapper] += 1
        run, state.busy = functools.partial(function, *args, **keywords), True
        try:
            if method == "__init__":
                return record(run, type(args[0]), args[1:], keywords, new=args[0])
            if method and not owner:
                return record(run, (args[0], method), args[1:], keywords)
            return record(run, (owner, method) if method else wrapper, args, keywords)
        finally:
            state.busy = False

    wrapper.is_recorded = True
    for name in ("cache_clear", "cache_info"):
        if hasattr(function, name):
            setattr(wrapper, name, getattr(function, name))
    return wrapper


def watch_class(kind):
    """Returns the names of its public methods and properties, by the class that defines them."""
    names = {}
    for base in (each for each in kind.__mro__ if each.__module__ in watched):
        for name, member in list(vars(base).items()):
            function = member.__func__ if isinstance(member, (staticmethod, classmethod)) else member
            if not name.startswith("_") and (inspect.isroutine(function) or isinstance(member, property)):
                names.setdefault(base, []).append(name)
            wanted = not name.startswith("_") or OPERATORS.fullmatch(name)
            if wanted and inspect.isfunction(function) and not hasattr(function, "is_recorded"):
                wrapper = wrap(function, name, base if isinstance(member, staticmethod) else None)
                setattr(base, name, wrapper if member is function else type(member)(wrapper))
    return names


def watch(namespace):
    module = namespace["__name__"]
    if module == "__main__":
        return
    watched.add(module)
    if any(part.startswith("_") for part in module.split(".")):
        return
    names, listed = [], namespace.get("__all__")
    for name in [each for each in namespace if not each.startswith("_")] if listed is None else listed:
        value, path = namespace.get(name), f"{module}.{name}"
        home = getattr(value, "__module__", None) if callable(value) else None
        # What a module only imports for its own use is no part of its surface.
        if listed is not None or home == module or (home in watched and "__path__" in namespace):
            names.append(path)
        if home not in watched:
            continue
        if inspect.isclass(value):
            for base, members in watch_class(value).items():
                # An inherited method is listed once, and not again for each subclass.
                if path in names and base not in listed_classes:
                    listed_classes.add(base)
                    names += [f"{path}.{member}" for member in members]
        elif inspect.isroutine(value) and not hasattr(value, "is_recorded"):
            value = namespace[name] = wrap(value)
        if id(value) not in public or (path in names and path.count(".") < public[id(value)][0].count(".")):
            public[id(value)] = (path, value)
    log(module=module, file=os.path.realpath(namespace["__file__"]), names=names)
