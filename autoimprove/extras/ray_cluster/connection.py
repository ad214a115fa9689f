"""Joining a cluster, and saying within seconds why that cannot be done."""

import importlib.util
import logging
import os
import re
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from autoimprove.errors import NotReady, UsageError
from autoimprove.text import one_line

_ADDRESS = re.compile(r"(?P<client>ray://)?(?P<host>[\w.-]+|\[[0-9a-fA-F:]+\]):(?P<port>[0-9]{1,5})")
_KNOCK_S = 4.0
_JOIN_S = 30.0
# For Ray Client, the head first starts a server of our own, and is slow to say that it could not.
_CLIENT_JOIN_S = 60.0
_TOKEN = "Set RAY_AUTH_MODE=token, and put the cluster's token in RAY_AUTH_TOKEN or ~/.ray/auth_token."


@contextmanager
def connected(address: str) -> Iterator[None]:
    found = _ADDRESS.fullmatch(address)
    # To Ray, `local` means starting a cluster of its own.
    if address != "auto" and not (found and 0 < int(found["port"]) < 2**16):
        raise UsageError(
            f"--cluster: `{one_line(address, 80)}` is not an address.",
            "Write HOST:PORT as for `ray start --address`, ray://HOST:PORT for Ray Client, or auto.",
        )
    if not importlib.util.find_spec("ray"):
        raise NotReady("--cluster needs Ray, which is not installed.", "Run: pip install 'ray[default]'")
    if found:
        _knock(address, found["host"].strip("[]"), int(found["port"]))
    if not (found and found["client"]):
        _require_local_node(address)
    # Under `uv run`, Ray would upload the working folder, holdout and all. It reads this when it is imported.
    os.environ["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] = "0"
    import ray

    _join(address)
    try:
        yield
    finally:
        ray.shutdown()


def _knock(address: str, host: str, port: int) -> None:
    """Ray itself would go on trying for minutes."""
    try:
        socket.create_connection((host, port), timeout=_KNOCK_S).close()
    except (OSError, UnicodeError) as error:
        raise NotReady(
            f"Nothing answers at {address} ({getattr(error, 'strerror', None) or error}).",
            "Check the address, and that `ray status` works from here.",
        ) from None


def _require_local_node(address: str) -> None:
    if not any(each.info["name"] == "raylet" for each in psutil.process_iter(["name"])):
        head = "HOST:PORT" if address == "auto" else address
        raise NotReady(
            "This machine is not a node of a Ray cluster.",
            f"Join it with `ray start --address={head} --num-cpus=0`, or use Ray Client: --cluster ray://HOST:10001",
        )


def _join(address: str) -> None:
    import ray

    errors: list[Exception] = []

    def join() -> None:
        try:
            ray.init(address, logging_level=logging.CRITICAL, log_to_driver=False)
        except Exception as error:
            errors.append(error)

    # On a thread, the wait has an end, and Ray leaves our signal handlers alone.
    thread = threading.Thread(target=join, daemon=True)
    before = dict(os.environ)
    patience_s = _CLIENT_JOIN_S if address.startswith("ray://") else _JOIN_S
    thread.start()
    thread.join(patience_s)
    if thread.is_alive():
        raise NotReady(
            f"{address} did not answer as a Ray cluster within {patience_s:.0f} seconds.",
            "Check the port: by default the head's is 6379, and Ray Client's (with ray://) is 10001.",
        )
    # Local commands must see the same environment with a cluster as without.
    for name in os.environ.keys() - before.keys():
        del os.environ[name]
    if errors:
        raise _explained(address, errors[0])


def _explained(address: str, error: Exception) -> NotReady:
    said = f"{type(error).__name__}: {error}"
    if re.search("authenticat|auth token", said, re.I):
        return NotReady(f"The cluster at {address} did not accept this machine's token, or got none.", _TOKEN)
    if "client server failed" in said:
        return NotReady(
            f"The head at {address} could not start a Ray Client server, which happens to Ray now and then.",
            "Run this again. If it recurs, start the head with GRPC_ENABLE_FORK_SUPPORT=0.",
        )
    return NotReady(
        f"Could not join the cluster at {address}: {one_line(str(error), 400)}",
        "Check that `ray status` works from here, with the same Ray and Python versions as on the cluster.",
    )
