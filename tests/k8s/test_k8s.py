"""`autoimprove k8s`, with a stand-in for kubectl that records what it is sent."""

import json
import os

import pytest

MANIFESTS = """\
    kind: Deployment
    metadata: {name: web, namespace: shop}
    spec:
      replicas: 2
      template:
        spec:
          containers:
            - resources: {requests: {cpu: 250m}, limits: {cpu: 2}}
            - resources: {limits: {cpu: 1}}
            - resources: {requests: {memory: 500m}}
          initContainers:
            - resources: {requests: {cpu: 4}}
            - {restartPolicy: Always, resources: {requests: {cpu: "0.05"}}}
    ---
    kind: List
    items:
      - {kind: Service, metadata: {name: web}, spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}}
      - {kind: Ingress, metadata: {name: web, namespace: shop}}
      - {kind: Namespace, metadata: {name: shop}}
    ---
    """
KUBECTL = """#!/bin/bash
echo "$*" >> "$0.calls"
case $3 in apply) cat >> "$0.sent"; echo >> "$0.sent";; rollout) exit $STUCK;; esac
"""


def test_requests_count_replicas_limits_and_sidecars(repo):
    printed = repo.write({"web.yaml": MANIFESTS}).cli("k8s", "requests", "web.yaml").stdout
    assert printed == f"METRIC millicores={2 * (250 + 1000 + 0 + 50)}\nMETRIC without_request=1\n"


@pytest.mark.parametrize(("text", "code"), [("items:", 0), ("items: 3", 2), ("items: [web]", 2), ("- a", 2)])
def test_a_list_may_be_empty_but_holds_only_manifests(repo, text, code):
    done = repo.write({"web.yaml": text}).cli("k8s", "requests", "web.yaml", code=code)
    assert ("not a Kubernetes manifest" if code else "millicores=0") in done.output


@pytest.mark.parametrize(("stuck", "load_test", "code"), [(0, "true", 0), (1, "true", 1), (0, "exit 7", 7)])
def test_a_rollout_stays_in_its_own_namespace_which_always_goes(repo, tmp_path, stuck, load_test, code):
    kubectl = tmp_path / "kubectl"
    kubectl.write_text(KUBECTL)
    kubectl.chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "STUCK": str(stuck), "TEST_CONTEXT": "trial"}
    repo.write({"web.yaml": MANIFESTS}).cli(
        "k8s", "rollout", "web.yaml", "--then", load_test, env=env, code=code
    )

    calls = (tmp_path / "kubectl.calls").read_text().splitlines()
    own, theirs = (json.loads(line)["items"] for line in (tmp_path / "kubectl.sent").read_text().splitlines())
    namespace, owner = own[0]["metadata"]["name"], own[0]["metadata"]["labels"]["autoimprove/owner"]
    assert (
        calls[0] == calls[-1] and f"--context trial delete namespace -l autoimprove/owner={owner}" in calls[0]
    )
    assert f"--as=system:serviceaccount:{namespace}:" in calls[2]
    placed = [(each["kind"], each["metadata"]["namespace"]) for each in theirs]
    assert placed == [("Deployment", namespace), ("Service", namespace)]
    assert theirs[1]["spec"] == {"selector": None, "ports": [{"port": 80}]}


def test_the_current_context_is_never_used(repo):
    assert (
        "TEST_CONTEXT" in repo.write({"web.yaml": MANIFESTS}).cli("k8s", "rollout", "web.yaml", code=3).stderr
    )
