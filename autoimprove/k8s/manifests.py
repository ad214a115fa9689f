"""Reading manifests, and the CPU that their workloads request. No cluster is needed for that."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from autoimprove.errors import UsageError

Manifest = dict[str, Any]


class Requests(NamedTuple):
    millicores: float
    # Containers that request nothing. Deleting a request is no saving.
    without_request: int


def read_manifests(files: Sequence[Path]) -> list[Manifest]:
    found: list[Manifest] = []
    for file in files:
        try:
            documents = [each for each in yaml.safe_load_all(file.read_bytes()) if each]
            found += [dict(item) for each in documents for item in each.get("items", [each]) or ()]
        except (yaml.YAMLError, AttributeError, TypeError, ValueError) as error:
            raise UsageError(f"{file} is not a Kubernetes manifest: {error}", "Correct it.") from None
    return found


def cpu_requests(manifests: Sequence[Manifest]) -> Requests:
    try:
        containers = list(_containers(manifests))
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise UsageError(
            f"A workload's containers cannot be read: {error!r}.", "Correct the manifest."
        ) from None
    return Requests(
        sum(replicas * cpu for replicas, cpu in containers), sum(not cpu for _, cpu in containers)
    )


def _containers(manifests: Sequence[Manifest]) -> Iterator[tuple[int, float]]:
    """Each container's replicas, and its request in millicores."""
    for spec in (each["spec"] for each in manifests if "template" in (each.get("spec") or {})):
        pod = spec["template"]["spec"]
        # An init container that always restarts is a sidecar, and holds its CPU for as long as the pod runs.
        sidecars = [each for each in pod.get("initContainers") or () if each.get("restartPolicy") == "Always"]
        for container in (*pod["containers"], *sidecars):
            resources = container.get("resources") or {}
            # Kubernetes gives a container with no request its limit.
            cpu = str({**(resources.get("limits") or {}), **(resources.get("requests") or {})}.get("cpu", 0))
            yield int(spec.get("replicas", 1)), float(cpu[:-1]) if cpu.endswith("m") else 1000 * float(cpu)
