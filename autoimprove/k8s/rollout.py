"""Rolling manifests out in a namespace of their own, which is deleted afterwards."""

import hashlib
import json
import os
import secrets
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from autoimprove.errors import AutoimproveError, NotReady
from autoimprove.k8s.manifests import Manifest

_WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet")
# What pods need to start. Any other kind, such as an Ingress or a ClusterRole, acts beyond its namespace.
_APPLIED = (*_WORKLOADS, "ConfigMap", "Secret", "ServiceAccount", "Service", "PersistentVolumeClaim")
_ROLLOUT_S = 180
_OWNER = "autoimprove/owner"
_ACCOUNT = "autoimprove"
_RBAC = "rbac.authorization.k8s.io"


@contextmanager
def rolled_out(manifests: Sequence[Manifest], project: str) -> Iterator[str]:
    """Yields the namespace, once every workload is ready. `project` tells this one's leftovers from others'."""
    owner = hashlib.sha256(ascii((socket.gethostname(), os.getuid(), project)).encode()).hexdigest()[:16]
    name = f"autoimprove-{secrets.token_hex(4)}"
    delete = ["delete", "namespace", "-l", f"{_OWNER}={owner}", "--timeout=2m"]
    _kubectl(*delete)  # What a command that was killed left behind.
    try:
        _apply(_namespace(name, owner))
        objects = [_moved(each, name) for each in manifests if each.get("kind") in _APPLIED]
        # This account has rights in the new namespace alone, so the server refuses anything else.
        _apply(objects, f"--as=system:serviceaccount:{name}:{_ACCOUNT}")
        deadline = time.monotonic() + _ROLLOUT_S
        for each in (each for each in objects if each["kind"] in _WORKLOADS):
            seconds = max(1, round(deadline - time.monotonic()))
            _kubectl(
                "rollout",
                "status",
                "-n",
                name,
                f"{each['kind']}/{each['metadata']['name']}",
                f"--timeout={seconds}s",
            )
        yield name
    finally:
        _kubectl(*delete)


def _namespace(name: str, owner: str) -> list[Manifest]:
    # The baseline standard keeps pods from the node's files, ports and processes.
    labels = {_OWNER: owner, "pod-security.kubernetes.io/enforce": "baseline"}
    rbac, metadata = f"{_RBAC}/v1", {"name": _ACCOUNT, "namespace": name}
    rule = {"apiGroups": ["", "apps"], "resources": [f"{kind.lower()}s" for kind in _APPLIED], "verbs": ["*"]}
    return [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}},
        {"apiVersion": rbac, "kind": "Role", "metadata": metadata, "rules": [rule]},
        {
            "apiVersion": rbac,
            "kind": "RoleBinding",
            "metadata": metadata,
            "roleRef": {"apiGroup": _RBAC, "kind": "Role", "name": _ACCOUNT},
            "subjects": [{"kind": "ServiceAccount", **metadata}],
        },
    ]


def _moved(manifest: Manifest, namespace: str) -> Manifest:
    moved = {**manifest, "metadata": {**manifest.get("metadata", {}), "namespace": namespace}}
    spec = manifest.get("spec") or {}
    if manifest["kind"] == "Service" and spec.get("type") != "ExternalName":
        # A load balancer, a node's port and a fixed address belong to the whole cluster.
        ports = [{key: port[key] for key in port if key != "nodePort"} for port in spec.get("ports", ())]
        headless = {"clusterIP": "None"} if spec.get("clusterIP") == "None" else {}
        moved["spec"] = {"selector": spec.get("selector"), "ports": ports, **headless}
    if manifest["kind"] == "PersistentVolumeClaim":
        # It would bind the user's own volume.
        moved["spec"] = {key: spec[key] for key in spec if key not in ("volumeName", "selector")}
    return moved


def _apply(objects: Sequence[Manifest], *options: str) -> None:
    listed = {"apiVersion": "v1", "kind": "List", "items": objects}
    _kubectl("apply", *options, "-f", "-", stdin=json.dumps(listed, default=str))


def _kubectl(*arguments: str, stdin: str = "") -> None:
    """Never the current context, which may be production."""
    if not (context := os.environ.get("TEST_CONTEXT")):
        raise NotReady("TEST_CONTEXT is not set.", "Set it to the kubectl context of a cluster for tests.")
    if subprocess.run(["kubectl", "--context", context, *arguments], input=stdin, text=True).returncode:
        raise AutoimproveError(f"`kubectl {' '.join(arguments)}` failed.")
