"""Commands that `init` once wrote, and that let a dropped candidate change a service for good."""

import re

from autoimprove.spec.model import Check

REASONS = {
    "sql": "`run` sends each candidate's SQL to your own database, where a COMMIT ends the read-only transaction.",
    "k8s": "`run` applies each candidate to your cluster, and nothing takes a dropped one back.",
}
_SIGNS = {
    "sql": r"(?s)\bpsql\b.*SET TRANSACTION READ ONLY",
    "k8s": r'kubectl --context "\$\{TEST_CONTEXT:\?name a cluster that may be changed\}" apply',
}


def retired_recipe(check: Check) -> str | None:
    """The type of project whose recipe it is."""
    return next((kind for kind, sign in _SIGNS.items() if re.search(sign, check.run or "")), None)
