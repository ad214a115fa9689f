"""The draft for Kubernetes manifests: the CPU that they request, and whether they roll out."""

import posixpath
import shlex

from autoimprove.wizard.init.draft import Draft
from autoimprove.wizard.init.kinds import WORKLOAD
from autoimprove.wizard.init.layout import own_files
from autoimprove.wizard.init.stack import Stack
from autoimprove.wizard.init.survey import Survey

_KUBECTL = 'kubectl --context "${TEST_CONTEXT:?name a cluster that may be changed}"'
_WORKLOADS = ".items // [.] | map(.spec | select(.template) | .template.spec as $pod | "
# An init container that always restarts is a sidecar, and holds its CPU for as long as the pod runs.
_CONTAINERS = '$pod.containers + ($pod.initContainers // [] | map(select(.restartPolicy == "Always")))'
# Kubernetes gives a container with no request its limit.
_CPU = ".resources | .requests.cpu // .limits.cpu"
_MILLICORES = (
    f'{_WORKLOADS}(.replicas // 1) * ({_CONTAINERS} | map({_CPU} // "0"'
    ' | if endswith("m") then .[:-1] | tonumber else tonumber * 1000 end) | add)) | add'
)
_WITHOUT_REQUEST = f'{_WORKLOADS}{_CONTAINERS} | .[] | select(({_CPU} // "0") == "0")) | length'


def k8s_draft(draft: Draft, survey: Survey, stack: Stack) -> Draft:
    plain = [path for path in own_files(survey, r"\.ya?ml$") if "{{" not in survey.text(path)]
    workloads = list(survey.mentioning(WORKLOAD, plain)) or ["k8s/deployment.yaml"]
    # Overlays and other environments repeat the same objects, so take one folder only.
    files = [path for path in workloads if posixpath.dirname(path) == posixpath.dirname(workloads[0])]
    options = " ".join(f"-f {shlex.quote(path)}" for path in files)
    return Draft(
        scope=tuple(files),
        run=f"{_KUBECTL} apply {options} -o json",
        score=_MILLICORES,
        goal="lower",
        # Otherwise deleting a request would count as a saving.
        guards=(f"{_WITHOUT_REQUEST} <= baseline",),
        test=_rollout(options),
        caution="This applies every experiment to a real cluster, one at a time: the kubectl context named in "
        "$TEST_CONTEXT. Never name production. Add a load test to `test`: otherwise the smallest request wins.",
    )


def _rollout(options: str) -> str:
    """Old pods keep a Deployment available while its new ones fail, so only the rollout's status tells.

    `rollout status -f` fails on any other object in the file, such as a Service.
    """
    return (
        "set -o pipefail\n"
        f"{_KUBECTL} apply {options} &&\n"
        f"{_KUBECTL} get {options} --no-headers -o custom-columns=:kind,:metadata.name,:metadata.namespace |\n"
        "while read -r kind name namespace; do\n"
        "  case $kind in Deployment|StatefulSet|DaemonSet)\n"
        f'    {_KUBECTL} rollout status -n "$namespace" "$kind/$name" --timeout=3m || exit\n'
        "  esac\n"
        "done"
    )
