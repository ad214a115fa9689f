"""The parts of improve.md that a journal's contents depend on, so that a resumed run can tell what has changed."""

import hashlib
import json
from dataclasses import asdict

from autoimprove.journal.schema import Json
from autoimprove.spec.keys import KEYS
from autoimprove.spec.model import Spec
from autoimprove.system.secrets import redact_within

# The keys under Check on which a Setup does not depend. Any other counts, and so does one that is added later.
_NOT_SETTINGS = {
    *("keep_if_equal", "timeout", "runs", "min-gain", "max-loss", "cpus", "gpus", "artifacts", "coverage"),
    *("profile", "allow"),
}
# The rest are stored only when set, so that a run from before a key existed does not look changed.
_ALWAYS_STORED = {
    *("test", "test-files", "run", "score", "goal", "guard", "setup", "link", "holdout", "holdout-files"),
    *("sandbox", "workspace"),
}


def rules_of(spec: Spec) -> str:
    """A digest of all that a verdict depends on. A tree that was refused under other rules is judged anew."""
    rules = (spec.change, spec.check, spec.stop.target == 0, spec.binding_instructions)
    return hashlib.sha256(repr(rules).encode(errors="replace")).hexdigest()[:16]


def settings_of(spec: Spec) -> Json:
    """The keys that a Setup depends on, as the journal would hold them."""
    settings = {**asdict(spec.change), "one_shot": spec.check.runs == 1}
    for key in KEYS:
        if (
            key.section == "Check"
            and key.name not in _NOT_SETTINGS
            and (key.name in _ALWAYS_STORED or key.is_set(spec))
        ):
            value = key.value(spec)
            settings[key.attribute] = (
                [getattr(each, "text", each) for each in value] if key.repeatable else value
            )
    stored: Json = json.loads(json.dumps(redact_within(settings)))
    return stored
