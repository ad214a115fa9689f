"""Runs the system under test in a child process, and prints results.

The child gets inputs and nothing else. What it prints is data: it never reaches this process's output
unquoted, so it cannot pass for a score.
"""

import contextlib
import importlib
import json
import os
import pickle
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
SPENT = re.compile(r"^AUTOIMPROVE_SPENT=(\d+\.?\d*(?:e-\d+)?)$\n?", re.MULTILINE)

# Dollars that the children have reported, and the words that start each child's command line.
spent, confinement = [], []


class Failure(Exception):
    """The system crashed, hung or answered in a form that cannot be read."""


def read_settings():
    return json.loads((HERE / "settings.json").read_text(encoding="utf-8"))


def seed():
    """The same for both sides of a comparison, and new for the next one."""
    return os.environ.get("AUTOIMPROVE_SEED", "0")


def is_function(system):
    return re.fullmatch(r"[\w.]+:[\w.]+", system) is not None


def run_command(command, text, timeout, **placeholders):
    """The output of a shell command that gets `text` on stdin. Each `{name}` becomes one quoted word."""
    if placeholders:
        pattern = r"""(["']?)(?<!\$)\{(""" + "|".join(placeholders) + r")\}\1"
        for match in reversed(list(re.finditer(pattern, command))):
            # A variable, because text pasted into a command could end its quotes and run as code.
            command = f'{command[: match.start()]}"$EVAL_{match[2].upper()}"{command[match.end() :]}'
    used = {f"EVAL_{name.upper()}": value for name, value in placeholders.items()}
    used = {name: value for name, value in used.items() if name in command}
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        given.write(text.encode() + b"\n")
        given.seek(0)
        child = subprocess.Popen(
            [*confinement, "bash", "-c", command],
            stdin=given,
            stdout=out,
            stderr=err,
            env={**os.environ, **used},
            start_new_session=True,
        )
        try:
            status = child.wait(timeout)
        except subprocess.TimeoutExpired:
            raise Failure(f"no answer within {timeout}s") from None
        finally:
            _kill(child)
            child.wait()
            printed = _without_spending(out)
            _without_spending(err)
        if status:
            raise Failure(f"exit status {status}: {_last_line(err)}")
        return printed.strip()


class Function:
    """A Python function, `module:name`, imported once in a child process and called there."""

    def __init__(self, target, roots, timeout, env=None):
        self.timeout = timeout
        self.log = tempfile.TemporaryFile()  # noqa: SIM115 - closed in close()
        self.child = subprocess.Popen(
            [*confinement, sys.executable, "-B", str(HERE / "worker.py"), target, *map(str, roots)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            env=env,
            start_new_session=True,
        )
        try:
            _, self.startup_seconds = self.call([])
        except BaseException:
            self.close()
            raise

    def call(self, calls):
        """An output or a Failure for each (args, kwargs), and the seconds it all took by this clock."""
        request = pickle.dumps(calls)
        alarm = threading.Timer(self.timeout, _kill, [self.child])
        alarm.daemon = True
        alarm.start()
        started = time.perf_counter()
        with contextlib.suppress(BrokenPipeError):
            self.child.stdin.write(request)
            self.child.stdin.flush()
        reply = self.child.stdout.readline()
        seconds = time.perf_counter() - started
        alarm.cancel()
        if seconds >= self.timeout:
            raise Failure(f"no answer within {self.timeout}s")
        try:
            # JSON, because unpickling a reply would run the child's code here.
            outputs, errors = json.loads(reply)
            for index, message in errors:
                outputs[index] = Failure(message)
            if not isinstance(outputs, list) or len(outputs) != len(calls):
                raise ValueError
        except (ValueError, TypeError, LookupError):
            raise Failure(f"the process gave no answer: {_last_line(self.log)}") from None
        return outputs, seconds

    def close(self):
        # It is given a moment to end by itself, since only then can a profiler write what it saw.
        with contextlib.suppress(BrokenPipeError, subprocess.TimeoutExpired):
            self.child.stdin.close()
            self.child.wait(2)
        _kill(self.child)
        self.child.wait()
        _without_spending(self.log)
        self.child.stdout.close()
        self.log.close()


def brief(value, limit=160):
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    text = " ".join(text.split())
    return text if len(text) <= limit else text[: limit - 3] + "..."


def report(score, metrics, failures, cases=()):
    sys.stdout.reconfigure(errors="backslashreplace")
    for failure in failures:
        print("FAIL", _harmless(failure))
    for name, value, text in cases:
        print(f"CASE {name}={value:.6g} {_harmless(text)}".rstrip())
    for name, value in metrics.items():
        print(f"METRIC {name}={value:.6g}")
    if spent:
        print(f"AUTOIMPROVE_SPENT={sum(spent):.6f}")
    if score is not None:
        print(f"SCORE: {score:.6g}")


def _harmless(text):
    """A failure quotes the system, which must not get to spell a result."""
    text = "".join(char if char.isprintable() else " " for char in text)
    return re.sub("SCORE|METRIC|CASE|BENCH", lambda word: word[0].title(), text)


def _without_spending(file):
    """What a child printed, less the lines in which it says what it spent. Those are added up."""
    file.seek(0)
    text = file.read().decode(errors="replace")
    spent.extend(map(float, SPENT.findall(text)))
    return SPENT.sub("", text)


def train(command):
    """From here on, no child can read the cases. What training prints is not passed on: it could spell a score."""
    confinement[:] = importlib.import_module("confine").without_the_cases()
    try:
        run_command(command, "", None)
    except Failure as failure:
        sys.exit(f"Training failed with {_harmless(str(failure))}")


def _kill(child):
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)


def _last_line(file):
    file.seek(0)
    lines = file.read().decode(errors="replace").strip().splitlines()
    return brief(lines[-1], 300) if lines else "no message"
