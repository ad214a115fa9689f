"""Running things where nothing but loopback exists, with an emptied environment.

Real agent CLIs and Ray call home when they can. Inside this namespace they cannot.

    @in_netns                      # the test runs again, in a pytest of its own, inside the namespace
    def test_something(tmp_path): ...

    netns.run(["ray", "start"])    # one command

    python -m tests.support.netns pytest -m agents    # a whole session: `in_netns` then costs nothing

Servers must be started inside: each namespace has a loopback of its own.
"""

import fcntl
import functools
import os
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INSIDE = "AUTOIMPROVE_TEST_NETNS"
_KEPT = ("AUTOIMPROVE_TEST_", "LD_LIBRARY_PATH", "TMPDIR", "PATH", "LANG")
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 0x1


def inside():
    """Whether this process was started by `wrap`, and really has no way out."""
    return os.environ.get(INSIDE) == "1" and not _interfaces_with_routes() - {"lo"}


def wrap(argv):
    """The command line that runs `argv` in a new namespace, as the same user."""
    user = [] if os.geteuid() == 0 else ["--user", "--map-current-user", "--keep-caps"]
    return ["unshare", *user, "--net", sys.executable, "-I", __file__, "--entered", *map(str, argv)]


def environment(home, extra=None):
    kept = {name: value for name, value in os.environ.items() if name.startswith(_KEPT)}
    return {**kept, "HOME": str(home), **(extra or {})}


def run(argv, *, env=None, timeout=600, **options):
    """Like subprocess.run, with text captured by default. `env` adds to an emptied environment."""
    options = {"capture_output": True, "text": True, **options}
    with tempfile.TemporaryDirectory(prefix="home-", ignore_cleanup_errors=True) as home:
        return subprocess.run(wrap(argv), env=environment(home, env), timeout=timeout, **options)


def in_netns(test):
    """Decorates a test so that its body only ever runs inside the namespace.

    Its fixtures also run outside, so start nothing in them that needs confining.
    """

    @functools.wraps(test)
    def confined(*args, **fixtures):
        if inside():
            return test(*args, **fixtures)
        assert INSIDE not in os.environ, "the network namespace has a route out"
        node = os.environ["PYTEST_CURRENT_TEST"].rsplit(" ", 1)[0]
        pytest = [sys.executable, "-m", "pytest", "-q", "-m", "", "-p", "no:cacheprovider"]
        done = run([*pytest, node], cwd=ROOT, stdin=subprocess.DEVNULL, timeout=3600)
        assert done.returncode == 0 and "1 passed" in done.stdout, done.stdout + done.stderr
        return None

    return confined


def _interfaces_with_routes():
    """A new namespace may list dormant tunnel devices, which lead nowhere."""
    four = Path("/proc/self/net/route").read_text().splitlines()[1:]
    six = Path("/proc/self/net/ipv6_route")
    return {line.split()[0] for line in four} | {
        line.split()[-1] for line in (six.read_text().splitlines() if six.exists() else [])
    }


def _enter(argv):
    with socket.socket() as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    if os.geteuid():
        # The capabilities were for raising loopback alone, and bubblewrap refuses to start with them.
        argv = ["setpriv", "--ambient-caps=-all", "--inh-caps=-all", *argv]
    os.execvpe(argv[0], argv, {**os.environ, INSIDE: "1"})


if __name__ == "__main__":
    if sys.argv[1] == "--entered":
        _enter(sys.argv[2:])
    sys.exit(run(sys.argv[1:], capture_output=False, timeout=None).returncode)
