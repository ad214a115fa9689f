"""What any set of tools for one turn needs: calls one at a time, that end with the turn and leak no key."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from autoimprove.agent.tools import TOOLS, ToolReply
from autoimprove.errors import AutoimproveError, Cancelled
from autoimprove.execute.completed import Completed
from autoimprove.system import clock
from autoimprove.system.background import polling
from autoimprove.system.secrets import redact_within
from autoimprove.text import one_line, printable

_LONGEST_OUTPUT = 12_000


class TimedToolbox:
    """A subclass has a method `_NAME(argument)` for each of `names`, which ends its work once `over` is set."""

    def __init__(self, names: tuple[str, ...], cancel: threading.Event) -> None:
        self.names = names
        self.over = threading.Event()
        self._cancel = cancel
        self._one_at_a_time = threading.Lock()

    @contextmanager
    def open(self, seconds: float) -> Iterator[None]:
        """A call in flight is ended when the block does, when the time is up, and when the run stops."""
        self._deadline = clock.now() + seconds
        try:
            yield
        finally:
            self.over.set()
            with self._one_at_a_time:
                pass

    def call(self, name: str, argument: str) -> ToolReply:
        if name not in self.names:
            return ToolReply(
                False, f"There is no tool called {name} here. The tools: {', '.join(self.names) or 'none'}."
            )
        if TOOLS[name].argument and name != "history" and not argument.strip():
            return ToolReply(False, f"{name} needs its {TOOLS[name].argument}.")
        try:
            with self._one_at_a_time, polling(self._watch_the_time, 0.1):
                if self.over.is_set():
                    raise Cancelled
                reply: ToolReply = getattr(self, f"_{name}")(argument)
        except Cancelled:
            return ToolReply(False, "The proposal's time is up.")
        except AutoimproveError as error:
            reply = ToolReply(False, str(error))
        except Exception as error:
            # The agent can go on without this answer, so a full disk or a bad argument must not end its turn.
            reply = ToolReply(False, f"{name} failed: {type(error).__name__}: {one_line(str(error), 300)}")
        return ToolReply(reply.ok, printable(redact_within(reply.text)), redact_within(reply.data))

    def _watch_the_time(self) -> None:
        if self._cancel.is_set() or clock.now() > self._deadline:
            self.over.set()


def command_reply(done: Completed) -> ToolReply:
    # Redacted before it is cut, so that no piece of a key is left at the cut.
    stdout, stderr = (
        redact_within(text[-2 * _LONGEST_OUTPUT :])[-_LONGEST_OUTPUT:] for text in (done.stdout, done.stderr)
    )
    parts = (stdout.rstrip(), stderr.rstrip(), "" if done.ok else f"It {done.failure}.")
    text = "\n".join(filter(None, parts)) or "It printed nothing."
    return ToolReply(done.ok, text, {"exit_code": done.exit_code, "stdout": stdout, "stderr": stderr})
