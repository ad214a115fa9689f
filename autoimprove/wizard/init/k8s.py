"""The draft for Kubernetes manifests: the CPU that they request, and whether they roll out."""

import posixpath
import shlex

from autoimprove.wizard.init.draft import Draft
from autoimprove.wizard.init.kinds import WORKLOAD
from autoimprove.wizard.init.layout import own_files
from autoimprove.wizard.init.survey import Survey


def recipe(survey: Survey) -> Draft:
    plain = [path for path in own_files(survey, r"\.ya?ml$") if "{{" not in survey.text(path)]
    workloads = list(survey.mentioning(WORKLOAD, plain)) or ["k8s/deployment.yaml"]
    # Overlays and other environments repeat the same objects, so take one folder only.
    folder = posixpath.dirname(workloads[0])
    files = [path for path in workloads if posixpath.dirname(path) == folder]
    # The namespace starts empty, so the pods' settings and accounts have to come along.
    beside = survey.mentioning(r"^kind:", [path for path in plain if posixpath.dirname(path) == folder])
    return Draft(
        scope=tuple(files),
        run=f"autoimprove k8s requests {shlex.join(files)}",
        score="METRIC millicores",
        goal="lower",
        guards=("METRIC without_request <= baseline",),
        test=f"autoimprove k8s rollout {shlex.join(dict.fromkeys([*files, *beside]))}",
        coverage="off",
        caution="Each experiment is rolled out in a throwaway namespace of a real cluster: the kubectl context named "
        "in $TEST_CONTEXT. Give `test` a load test with its option `then`: otherwise the smallest request wins.",
    )
