"""How a program in the sandbox reaches the engine's tools: one line of JSON each way, over a Unix socket."""

import json
import os
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

from autoimprove.agent.tools import Toolbox, ToolReply
from autoimprove.system.private_folder import private_folder

# The variable that names the socket.
VARIABLE = "AUTOIMPROVE_TOOLS"
MCP_SERVER = (sys.executable, "-P", "-m", "autoimprove", "mcp")
_LONGEST_REQUEST = 2**20


@contextmanager
def serving(toolbox: Toolbox) -> Iterator[str]:
    """Yields the socket's path."""
    # Not under TMPDIR, which may be too long: a socket's path has 103 bytes at most.
    short = private_folder("/tmp")
    with (
        tempfile.TemporaryDirectory(prefix="tools-", dir=short) as folder,
        socket.socket(socket.AF_UNIX) as listener,
    ):
        listener.bind(path := str(Path(folder, "s")))
        listener.listen()
        over = threading.Event()

        def accept() -> None:
            with suppress(OSError):
                while (connection := listener.accept()[0]) and not over.is_set():
                    threading.Thread(target=_answer, args=(connection, toolbox), daemon=True).start()
                connection.close()

        threading.Thread(target=accept, daemon=True).start()
        try:
            yield path
        finally:
            over.set()
            with socket.socket(socket.AF_UNIX) as waking, suppress(OSError):
                waking.connect(path)


def _answer(connection: socket.socket, toolbox: Toolbox) -> None:
    with suppress(OSError, ValueError, TypeError), connection, connection.makefile("rwb") as stream:
        name, argument = map(str, json.loads(stream.readline(_LONGEST_REQUEST)))
        reply = toolbox.call(name, argument) if name else ToolReply(True, " ".join(toolbox.names))
        stream.write(json.dumps(asdict(reply)).encode() + b"\n")


class RemoteToolbox:
    def __init__(self) -> None:
        self._path = os.environ[VARIABLE]

    @property
    def names(self) -> tuple[str, ...]:
        listed = self.call("", "")
        return tuple(listed.text.split()) if listed.ok else ()

    def call(self, name: str, argument: str) -> ToolReply:
        request = json.dumps([name, argument]).encode() + b"\n"
        if len(request) > _LONGEST_REQUEST:
            return ToolReply(False, "The argument is too long. It may hold 1 MiB at most.")
        try:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.connect(self._path)
                connection.sendall(request)
                with connection.makefile("rb") as stream:
                    return ToolReply(**json.loads(stream.readline()))
        except PermissionError as error:
            return ToolReply(False, f"The tools cannot be reached from here: {error.strerror}.")
        except (OSError, ValueError):
            return ToolReply(False, "The proposal has ended, and its tools with it.")
