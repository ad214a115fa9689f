"""Loaded as sitecustomize: notes each line that runs in the named files, as it first runs.

A row that starts with `=` lists the lines of a file that could run.
"""

import os
import sys


def _start(folder, names):
    import atexit
    import dis
    import threading
    import warnings

    seen = set()
    log = os.open(os.path.join(folder, "python-lines"), os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    def runnable(code):
        # From Python 3.14, annotations are evaluated only on demand.
        if code.co_name != "__annotate__":
            yield from (line for _, line in dis.findlinestarts(code) if line)
            for inner in code.co_consts:
                if isinstance(inner, type(code)):
                    yield from runnable(inner)

    def list_lines(path):
        try:
            with open(path, "rb") as source, warnings.catch_warnings():
                warnings.simplefilter("ignore")
                lines = set(runnable(compile(source.read(), path, "exec", dont_inherit=True)))
        except (OSError, SyntaxError, ValueError):
            return
        os.write(log, os.fsencode("={} {}\n".format(",".join(map(str, lines)), os.path.realpath(path))))

    def note(path, line):
        if path not in seen:
            seen.add(path)
            list_lines(path)
        if (path, line) not in seen:
            seen.add((path, line))
            os.write(log, os.fsencode(f"{line} {os.path.realpath(path)}\n"))

    def wanted(code):
        return code.co_filename.rpartition("/")[2] in names

    def on_event(frame, event, _argument):
        note(frame.f_code.co_filename, frame.f_lineno or 0)
        return on_event

    def on_call(frame, event, _argument):
        return on_event(frame, event, None) if wanted(frame.f_code) else None

    def on_line(code, line):
        if wanted(code):
            note(code.co_filename, line)
        return sys.monitoring.DISABLE

    def check_tracer():
        if sys.gettrace() is not on_call:
            os.write(log, b"0 displaced\n")

    if hasattr(sys, "monitoring"):
        sys.monitoring.use_tool_id(4, "autoimprove")
        sys.monitoring.register_callback(4, sys.monitoring.events.LINE, on_line)
        sys.monitoring.set_events(4, sys.monitoring.events.LINE)
    else:
        threading.settrace(on_call)
        sys.settrace(on_call)
        atexit.register(check_tracer)


_start(os.path.dirname(__file__), set(os.environ.get("AUTOIMPROVE_TRACED", "").split("/")))
