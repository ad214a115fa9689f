"""The cluster's nodes: which can take this project's jobs, and what a job reserves on them."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from autoimprove.errors import AutoimproveError, NotReady, UsageError
from autoimprove.spec.model import Check
from autoimprove.text import number, one_line


@dataclass(frozen=True)
class Node:
    id: str
    name: str
    cpus: float
    gpus: float


@dataclass(frozen=True)
class Booking:
    cpus: float
    gpus: float
    # Ray chooses among these.
    node_ids: frozenset[str]


def living() -> list[Node]:
    import ray

    try:
        listed = ray.nodes()
    except Exception as error:  # Ray and Ray Client share no error class.
        raise AutoimproveError(
            f"The cluster no longer answers: {one_line(str(error), 300)}",
            "Once it is back, run the same command to go on.",
        ) from None
    return [
        Node(
            each["NodeID"],
            f"{each['NodeManagerHostname']} ({each['NodeID'][:6]})",
            each["Resources"].get("CPU", 0.0),
            each["Resources"].get("GPU", 0.0),
        )
        for each in listed
        if each["Alive"]
    ]


class Nodes:
    def __init__(self, check: Check) -> None:
        # A job that reserved no CPU could run beside one that must be alone.
        self._cpus, self._gpus = max(0.01, 1.0 if check.cpus is None else check.cpus), check.gpus or 0.0
        if self._gpus > 1 and not self._gpus.is_integer():
            raise UsageError(
                f"Ray cannot reserve `gpus: {number(self._gpus)}`.", "Above 1, use a whole number."
            )
        self.unfit: dict[str, str] = {}
        self._alone: Counter[float] = Counter()
        self._lock = threading.Lock()

    def usable(self) -> list[Node]:
        return [node for node in self._large_enough() if node.id not in self.unfit]

    def why_none(self) -> NotReady:
        if faults := [f"\n  {node.name}: {self.unfit.get(node.id)}" for node in self._large_enough()]:
            return NotReady(
                f"No node can run this project's checks.{''.join(faults[:5])}",
                "Install what they lack, or have `setup:` do it. Then run the same command again.",
            )
        sizes = Counter(f"{number(node.cpus)} CPUs and {number(node.gpus)} GPUs" for node in living())
        offered = "; ".join(f"{amount} with {size}" for size, amount in sizes.most_common(5))
        return NotReady(
            f"No node has {number(self._cpus)} CPUs and {number(self._gpus)} GPUs. The nodes: {offered}.",
            "Lower `cpus` or `gpus` under Check, or add such a node.",
        )

    @contextmanager
    def booked(self, usable: list[Node], *, alone: bool) -> Iterator[Booking]:
        """To be alone, a job reserves every CPU of a node of the size that has the shortest queue."""
        if not alone:
            yield Booking(self._cpus, self._gpus, frozenset(node.id for node in usable))
            return
        sizes = Counter(node.cpus for node in usable)
        with self._lock:
            size = min(sizes, key=lambda each: (self._alone[each] // sizes[each], -each))
            self._alone[size] += 1
        try:
            yield Booking(size, self._gpus, frozenset(node.id for node in usable if node.cpus == size))
        finally:
            with self._lock:
                self._alone[size] -= 1

    def _large_enough(self) -> list[Node]:
        return [node for node in living() if node.cpus >= self._cpus and node.gpus >= self._gpus]
