"""Runs one command and reports what it used. It is a program of its own, since it has to be inside the sandbox.

Arguments: REPORT_FD PEER_FD CORE LOOK LC_CTYPE COMMAND... It starts before every sample, so it imports little.
"""

import _signal as signal  # type: ignore[import-not-found]
import os
import resource
import sys
import time

LINUX = sys.platform == "linux"
PR_SET_CHILD_SUBREAPER = 36
SHORTEST_POLL_S, LONGEST_POLL_S = 0.008, 0.1


def read(path: str) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read().decode("latin-1")
    except OSError:
        return ""


def names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


class Watcher:
    """Polls /proc for what the kernel does not add up across processes."""

    def __init__(self, look: str) -> None:
        self.peak_kb = 0
        self.idle_s = 0.0
        self.touched: set[str] = set()
        self._look = look
        # By thread: nanoseconds on a core, and waiting for one.
        self._threads: dict[str, list[int]] = {}
        self._started = self._polled = time.monotonic()
        self._memory_due = 0.0

    def poll(self, *_: object) -> None:
        began, (family, busy) = time.monotonic(), self.family()
        self.idle_s += 0 if busy else began - self._polled
        if len(family) > 1 and began >= self._memory_due:
            # The pause follows CPU time, or a wait for a core on a busy machine would blind it for long.
            spent = time.process_time()
            self._add_memory(family)
            self._memory_due = began + 20 * (time.process_time() - spent)
        for pid in family if self._look else ():
            self._look_at_files(pid)
        self._polled = time.monotonic()
        signal.setitimer(
            signal.ITIMER_REAL, min(LONGEST_POLL_S, SHORTEST_POLL_S + (began - self._started) / 200)
        )

    def family(self) -> tuple[list[str], bool]:
        """The command's processes, and whether any of their threads is runnable."""
        family, busy = read(f"/proc/self/task/{os.getpid()}/children").split(), False
        for pid in family:
            for thread in names_in(f"/proc/{pid}/task"):
                folder = f"/proc/{pid}/task/{thread}"
                family += read(f"{folder}/children").split()
                busy = busy or read(f"{folder}/stat").rpartition(") ")[2][:1] == "R"
                if times := read(f"{folder}/schedstat").split()[:2]:
                    self._threads[thread] = [int(each) for each in times]
        return family, busy

    def runnable_s(self, cpu_s: float) -> float:
        """A thread's last moments go unseen, so the share of waiting that was seen is applied to the whole."""
        ran, queued = (sum(each[place] for each in self._threads.values()) for place in (0, 1))
        return cpu_s * (1 + queued / ran) if ran else 0.0

    def _add_memory(self, family: list[str]) -> None:
        pages = sum(int(each) for pid in family for each in read(f"/proc/{pid}/statm").split()[1:2])
        if pages * resource.getpagesize() / 1024 > self.peak_kb:
            # The proportional size counts a page once, however many forks share it. It is slow to read.
            sizes = (read(f"/proc/{pid}/smaps_rollup").partition("\nPss:")[2].split()[:1] for pid in family)
            self.peak_kb = max(self.peak_kb, sum(int(each) for size in sizes for each in size))

    def _look_at_files(self, pid: str) -> None:
        own = (self._look, os.environ.get("TMPDIR") or self._look, "/dev/", "/proc/")
        for name in names_in(f"/proc/{pid}/fd"):
            try:
                link = f"/proc/{pid}/fd/{name}"
                target, writes = os.readlink(link), os.lstat(link).st_mode & 0o200
            except OSError:
                continue
            if target.startswith(("/dev/nvidia", "/dev/dri", "/dev/kfd")):
                self.touched.add("gpu")
            elif target.startswith("socket:"):
                tables = "".join(read(f"/proc/{pid}/net/{kind}") for kind in ("tcp", "tcp6", "udp", "udp6"))
                self.touched.update(["network"] * (f" {target[8:-1]} " in tables))
            elif (
                writes
                and target[0] == "/"
                and not target.startswith(own)
                and not target.endswith("(deleted)")
            ):
                self.touched.add("file")


def become(command: list[str], core: int, locale: str) -> None:
    for signum in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGTERM, signal.SIGINT):
        signal.signal(signum, signal.SIG_DFL)
    # Python may have set this variable for itself.
    os.putenv("LC_CTYPE", locale) if locale else os.unsetenv("LC_CTYPE")
    if core >= 0:
        os.sched_setaffinity(0, [core])
    os.execv("/usr/bin/env", ["env", *command])


def hold_ready(command: list[str], core: int, locale: str) -> tuple[int, int]:
    """The command's process, and a descriptor whose closing lets it begin.

    Linux carries peak memory across an exec, so a child of ours could never read as smaller than this Python.
    The process is therefore forked by a shell, which is then ended, so that it falls to us.
    """
    (ready, says_ready), (awaits_start, start) = os.pipe(), os.pipe()
    if not (launcher := os.fork()):
        os.set_inheritable(says_ready, True)
        os.set_inheritable(awaits_start, True)
        closing = f"{says_ready}>&- {awaits_start}<&-"
        script = f'(echo $BASHPID >&{says_ready}; read -u {awaits_start}; exec env "$@" {closing}); :'
        # -p keeps it from reading the user's start-up file, which is for the command's own shell.
        become(["bash", "--norc", "-p", "-c", script, "bash", *command], core, locale)
    os.close(says_ready)
    child = int(os.read(ready, 32))
    os.kill(launcher, signal.SIGKILL)
    os.waitpid(launcher, 0)
    return child, start


def wait_for(child: int, watcher: Watcher) -> tuple[int, float, list[resource.struct_rusage]]:
    """The command's exit code, when it ended, and what it and the orphans that ended before it used."""
    used = []
    while True:
        found = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT) if LINUX else None
        ended = time.monotonic()
        watcher.family()
        pid, status, usage = os.wait4(found.si_pid if found else child, 0)
        used.append(usage)
        if pid == child:
            return os.waitstatus_to_exitcode(status), ended if LINUX else time.monotonic(), used


def keep_core_busy(peer: int, core: int) -> None:
    """Until the other side ends too. With the core to itself it would catch up, and the gain would read too small."""
    os.sched_setaffinity(0, [core])
    os.set_blocking(peer, False)
    while True:
        try:
            os.read(peer, 1)
            return
        except BlockingIOError:
            continue


def main() -> None:
    report, peer, core = map(int, sys.argv[1:4])
    for descriptor in (report, peer) if peer >= 0 else (report,):
        os.set_inheritable(descriptor, False)
    # A script's own `kill 0` or `pkill python` is not meant for us. We end when the command does.
    for signum in (signal.SIGTERM, signal.SIGINT):
        signal.signal(signum, signal.SIG_IGN)
    if LINUX:
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        child, start = hold_ready(sys.argv[6:], core, sys.argv[5])
    if peer >= 0:
        os.write(peer, b".")
        os.read(peer, 1)
    watcher, started = Watcher(sys.argv[4]), time.monotonic()
    if LINUX:
        os.close(start)
    elif not (child := os.fork()):
        become(sys.argv[6:], core, sys.argv[5])
    if core >= 0:  # On the shared core, the meter would be slow to see the end, and count that as waiting.
        os.sched_setaffinity(0, range(os.cpu_count() or 1))
    if LINUX:
        signal.signal(signal.SIGALRM, watcher.poll)
        signal.setitimer(signal.ITIMER_REAL, SHORTEST_POLL_S)
    code, ended, used = wait_for(child, watcher)
    signal.signal(signal.SIGALRM, signal.SIG_IGN)
    wall_s, cpu_s = ended - started, sum(each.ru_utime + each.ru_stime for each in used)
    peak_kb = max(each.ru_maxrss for each in used) / (1 if LINUX else 1024)
    for pid in watcher.family()[0]:  # Left running, as a server may be.
        cpu_s += sum(map(int, read(f"/proc/{pid}/stat").rpartition(") ")[2].split()[11:15])) / os.sysconf(
            "SC_CLK_TCK"
        )
        peak_kb = max([peak_kb, *map(int, read(f"/proc/{pid}/status").partition("VmHWM:")[2].split()[:1])])
    runnable_s = watcher.runnable_s(cpu_s)
    waiting_s = max(0.0, wall_s - runnable_s, watcher.idle_s - 2 * SHORTEST_POLL_S) if runnable_s else 0.0
    figures = (
        code,
        wall_s,
        cpu_s,
        max(peak_kb, watcher.peak_kb) / 1024,
        runnable_s,
        waiting_s,
        *watcher.touched,
    )
    os.ftruncate(report, 0)
    os.pwrite(report, " ".join(map(str, figures)).encode(), 0)
    if peer >= 0:
        os.write(peer, b".")
        keep_core_busy(peer, core)
    os._exit(0)
