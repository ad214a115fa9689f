"""Loaded as sitecustomize: times each call that the benchmark makes into the scope, by whether its input is new.

It needs Python 3.8, and imports only what is built in, so that it does none of the project's imports for it.
"""

import atexit
import os
import sys
import time
from itertools import islice

_HERE = os.path.dirname(__file__)
_CLOCKS = [
    name + end for name in ("time", "perf_counter", "process_time", "monotonic") for end in ("", "_ns")
]
_MOST_INPUTS = 5000
_PLAIN = (str, bytes, int, float, complex, type(None))
_SIZED = (str, bytes, bytearray, list, tuple, dict, set, frozenset)
_VARARGS, _VARKEYWORDS, _GENERATOR, _ASYNCHRONOUS = 0x04, 0x08, 0x20, 0x80 | 0x200
_setprofile = sys.setprofile
_FunctionType = type(lambda: None)
_CellType = type((lambda value: lambda: value)(0).__closure__[0])
# Audit events by which a rehearsal could leave a trace outside the process.
_SIDE_EFFECTS = ("os.", "shutil.", "socket.", "subprocess.", "sqlite3.", "ctypes.")


def _fingerprint(value, depth=3):
    """Equal for equal inputs, even if one is a copy. It reads only a part of a large one."""
    if isinstance(value, _PLAIN):
        return hash(value)
    if isinstance(value, dict):
        value = [each for item in islice(dict.items(value), 12) for each in item]
    if isinstance(value, (list, tuple)):
        return len(value), depth and tuple(
            _fingerprint(each, depth - 1) for each in (*value[:24], *value[-4:])
        )
    if isinstance(value, (set, frozenset)):
        return hash(frozenset(value))
    if type(value).__name__ in ("StringIO", "BytesIO") and not value.closed:
        return hash(value.getvalue())
    try:
        return hash(memoryview(value)[:4096].tobytes())
    except (TypeError, ValueError, NotImplementedError):
        return type(value).__name__, depth and _fingerprint(getattr(value, "__dict__", None), depth - 1)


def _size(value):
    if isinstance(value, _SIZED):
        return len(value) + 1
    return 1 if type(value) in (int, float) else 0


def _smaller(value):
    """Another input of the same kind, which has little in common with this one."""
    if type(value) in (int, float):
        return type(value)(value // 10)
    if isinstance(value, dict):
        return dict(list(value.items())[: len(value) // 10])
    if isinstance(value, (set, frozenset)):
        return type(value)(list(value)[: len(value) // 10])
    if isinstance(value, _SIZED):
        # A word has no parts that a cache could hold, and a tenth of it would be no input at all.
        is_a_word = isinstance(value, (str, bytes)) and len(value) < 40
        return value[: len(value) // 2 if is_a_word else max(len(value) // 10, len(value) > 1)]
    if isinstance(getattr(value, "__dict__", None), dict) and vars(value):
        copy = object.__new__(type(value))
        vars(copy).update(_with_one_smaller(vars(value)))
        return copy
    return value


def _with_one_smaller(named):
    """The largest value is taken for the input, and the others for settings."""
    largest = max(reversed(list(named)), key=lambda name: _size(named[name]))
    return {**named, largest: _smaller(named[largest])}


def _arguments(frame):
    """By place, or by name for those that must be passed so."""
    code, values = frame.f_code, frame.f_locals
    names, count = code.co_varnames, code.co_argcount + code.co_kwonlyargcount
    places = [values.get(name) for name in names[: code.co_argcount]]
    named = {name: values.get(name) for name in names[code.co_argcount : count]}
    if code.co_flags & _VARARGS:
        places, count = [*places, *values[names[count]]], count + 1
    if code.co_flags & _VARKEYWORDS:
        named.update(values[names[count]])
    return {**dict(enumerate(places)), **named}


def _call(function, arguments):
    result = function(
        *(value for name, value in arguments.items() if isinstance(name, int)),
        **{name: value for name, value in arguments.items() if isinstance(name, str)},
    )
    if function.__code__.co_flags & _GENERATOR:
        list(islice(result, 1000))


class _Probe:
    def __init__(self):
        # A file, since some harnesses start their workers with an emptied environment.
        with open(os.path.join(_HERE, "settings"), "rb") as settings:
            clock, rehearse, *scope = map(os.fsdecode, settings.read().split(b"\0"))
        self.clock, self.may_rehearse, self.scope = getattr(time, clock), bool(rehearse), set(scope)
        self.clocks = {name: getattr(time, name) for name in _CLOCKS}
        self.in_scope, self.rehearsed, self.rehearsing = {}, set(), False
        # For each input: the calling line, the first call's seconds, the number of repeats, and their seconds.
        self.inputs = {}
        self.objects, self.generators = {}, {}
        self.calls, self.call_s, self.import_s = 0, 0.0, 0.0
        # The calls' time between the benchmark's first and last look at a clock, and since that last look.
        self.timed_s, self.pending_s, self.clock_started = 0.0, 0.0, False
        self.frame, self.row, self.column, self.started = None, None, 0, 0.0
        # While the scope is being imported: each open import, and whether it runs the scope's own code.
        self.imports = []

    def outside(self, frame, event, function):
        if event == "c_call" and function in self.clocks.values():
            self.timed_s += self.pending_s if self.clock_started else 0.0
            self.pending_s, self.clock_started = 0.0, True
        if event != "call" or not self._is_in_scope(frame):
            return
        if frame.f_code.co_name == "<module>":
            self.imports, self.clock_started = [(frame, True)], False
            _setprofile(self.importing)
        else:
            self.frame = frame
            self.row, self.column = self.generators.get(frame) or self._begin(frame)
            _setprofile(self.inside)
        self.started = self.clock()

    def inside(self, frame, event, _):
        if frame is self.frame and event == "return":
            taken = self.clock() - self.started
            self.call_s += taken
            self.pending_s += taken
            if self.row:
                self.row[self.column] += taken
            self.frame = None
            _setprofile(self.outside)

    def importing(self, frame, event, _):
        """Other packages' imports are left out."""
        # As quick as `inside` where nothing happens, so that both slow the code down alike.
        if event == "call":
            if frame.f_code.co_name not in ("_find_and_load", "<module>"):
                return
        elif frame is not self.imports[-1][0] or event != "return":
            return
        if self.imports[-1][1]:
            self.import_s += self.clock() - self.started
        if event == "call":
            self.imports.append((frame, self._is_in_scope(frame)))
        else:
            self.imports.pop()
        if not self.imports:
            _setprofile(self.outside)
        self.started = self.clock()

    def _is_in_scope(self, frame):
        path = frame.f_code.co_filename
        if path not in self.in_scope:
            is_the_benchmark = frame.f_globals.get("__name__") == "__main__"
            self.in_scope[path] = not is_the_benchmark and os.path.realpath(path) in self.scope
        return self.in_scope[path]

    def _begin(self, frame):
        """The row and the column in which this call's time is to be added up."""
        self.calls += 1
        try:
            arguments = _arguments(frame)
            # One decorator's wrapper stands for each function that it wraps.
            wrapped = (
                getattr(frame.f_locals.get(name), "__code__", None) for name in frame.f_code.co_freevars
            )
            key = (
                frame.f_code,
                tuple(wrapped),
                tuple(self._identity(frame, each) for each in arguments.values()),
            )
        except Exception:
            return None, 0
        row, column = self.inputs.get(key), 3
        if row:
            row[2] += 1
        elif len(self.inputs) < _MOST_INPUTS and frame.f_back:
            caller = f"{os.path.basename(frame.f_back.f_code.co_filename)}:{frame.f_back.f_lineno}"
            row, column = self.inputs.setdefault(key, [caller, 0.0, 0, 0.0]), 1
            self._rehearse(frame, arguments)
        if frame.f_code.co_flags & (_GENERATOR | _ASYNCHRONOUS):
            if len(self.generators) > _MOST_INPUTS:
                del self.generators[next(iter(self.generators))]
            self.generators[frame] = row, column
        return row, column

    def _identity(self, frame, value):
        """An object counts as it was when first seen, since a cache inside it would make it look new."""
        if hasattr(type(value), "__next__") and not hasattr(value, "getvalue"):
            return self.calls
        if isinstance(value, _PLAIN + _SIZED) or frame.f_code.co_name == "__init__":
            return _fingerprint(value)
        if id(value) not in self.objects:
            if len(self.objects) > 64:
                del self.objects[next(iter(self.objects))]
            self.objects[id(value)] = value, _fingerprint(value)
        return self.objects[id(value)][1]

    def _rehearse(self, frame, arguments):
        """Call the function once on another input, so that set-up which any input profits from is done."""
        code = frame.f_code
        if not (self.may_rehearse and arguments) or code in self.rehearsed or code.co_flags & _ASYNCHRONOUS:
            return
        if not self.rehearsed:  # No sooner, since the hook would slow down the imports.
            sys.addaudithook(self.refuse_side_effects)
        self.rehearsed.add(code)
        self.rehearsing, started = True, self.clock()
        try:
            varied = _with_one_smaller(arguments)
            cells = tuple(_CellType(frame.f_locals.get(name)) for name in code.co_freevars)
            _call(_FunctionType(code, frame.f_globals, closure=cells), varied)
        except (Exception, SystemExit):
            pass  # An input that is cut short is often invalid, and most of the set-up is done by then.
        finally:
            self.rehearsing = False
            self.pending_s += self.clock() - started

    def refuse_side_effects(self, event, details):
        if not self.rehearsing or event in ("os.listdir", "os.scandir"):
            return
        writes = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
        if writes or event.startswith(_SIDE_EFFECTS):
            raise PermissionError(event)

    def report(self):
        _setprofile(None)
        changed = [
            f"time.{name}" for name, clock in self.clocks.items() if getattr(time, name, None) is not clock
        ]
        timer = getattr(sys.modules.get("timeit"), "default_timer", self.clocks["time"])
        changed += [] if timer in self.clocks.values() else ["timeit.default_timer"]
        rows = [("process", self.calls, self.call_s, self.timed_s, self.import_s, ",".join(changed))]
        rows += [("input", *row) for row in self.inputs.values()]
        with open(os.path.join(_HERE, "first-calls"), "ab") as log:
            log.write(os.fsencode("".join("\t".join(map(str, row)) + "\n" for row in rows)))


if sys.version_info >= (3, 8):  # noqa: UP036
    _probe = _Probe()
    atexit.register(_probe.report)
    _setprofile(_probe.outside)
    # pytest-benchmark would switch a profiler off while it times.
    sys.getprofile, sys.setprofile = lambda: None, lambda function: None
