"""Loaded as sitecustomize: a thread that notes every other thread's stack, about every millisecond.

Each process writes rows of tab-separated fields. `f NAME FILE` gives a function the next number, from 0.
`s SECONDS LINE NUMBER...` is time spent on a line, with its stack from the innermost function outwards.
"""

import _thread
import atexit
import os
import sys
import time

# A thread in one of these only waits for another thread or process, which is sampled itself.
_WAITING = (
    "/threading.py",
    "/queue.py",
    "/subprocess.py",
    "/selectors.py",
    "/multiprocessing/",
    "/concurrent/",
)
_FLUSH_S = 0.05
# A long run is sampled less often, so that it yields about this many samples for each doubling of its time.
_SAMPLES = 3000


def _start(startup_s=0.0):
    owner = os.getpid()
    # Sandboxes and containers reuse process ids.
    name = "python-samples-" + os.urandom(8).hex()
    log = os.open(os.path.join(os.path.dirname(__file__), name), os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    numbers, rows, writing = {}, [], _thread.allocate_lock()

    def number(function):
        if function not in numbers:
            numbers[function] = str(len(numbers))
            rows.append(("f", *function))
        return numbers[function]

    def note(frame, seconds):
        line, stack = frame.f_lineno or 0, []
        while frame:
            code, frame = frame.f_code, frame.f_back
            stack.append(number((getattr(code, "co_qualname", code.co_name), code.co_filename)))
        rows.append(("s", str(seconds), str(line), *stack))

    def flush():
        if os.getpid() == owner:
            with writing:
                done = rows[:]
                del rows[: len(done)]
                os.write(log, os.fsencode("".join("\t".join(row) + "\n" for row in done)))

    def sample():
        started = last = flushed = time.perf_counter()
        while True:
            time.sleep(max(0.001, (last - started) / _SAMPLES))
            now = time.perf_counter()
            for thread, frame in sys._current_frames().items():
                path = frame.f_code.co_filename
                if thread != _thread.get_ident() and not any(each in path for each in _WAITING):
                    note(frame, now - last)
            last = now
            if now - flushed > _FLUSH_S:  # A forked worker ends without running atexit.
                flushed = now
                flush()

    rows.append(("s", str(startup_s), "0", number(("start-up", "<python>"))))
    sys.setswitchinterval(0.001)
    _thread.start_new_thread(sample, ())
    atexit.register(flush)


_start(time.process_time())
os.register_at_fork(after_in_child=_start)
