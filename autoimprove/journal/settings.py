"""The parts of improve.md that a journal's contents depend on, so that a resumed run can tell what has changed."""

import hashlib
import json
from dataclasses import asdict

from autoimprove.journal.schema import Json
from autoimprove.spec.model import Check, Spec
from autoimprove.system.secrets import redact_within

_SETTINGS = (
    *("test", "test_files", "run", "score", "goal", "setup", "link"),
    *("holdout", "holdout_files", "sandbox", "workspace"),
)
# Stored only when set, so that a run from before these keys does not look changed.
_OPTIONAL_SETTINGS = ("build", "cache", "pairing", "same")


def rules_of(spec: Spec) -> str:
    """A digest of all that a verdict depends on. A tree that was refused under other rules is judged anew."""
    rules = (spec.change, spec.check, spec.stop.target == 0, spec.instructions * spec.check.judged)
    return hashlib.sha256(repr(rules).encode(errors="replace")).hexdigest()[:16]


def settings_of(spec: Spec) -> Json:
    """The keys that a Setup depends on, as the journal would hold them."""
    check = {name: getattr(spec.check, name) for name in _SETTINGS}
    guards = [guard.text for guard in spec.check.guards]
    settings = {**asdict(spec.change), **check, "guards": guards, "one_shot": spec.check.runs == 1}
    settings |= {
        name: value
        for name in _OPTIONAL_SETTINGS
        if (value := getattr(spec.check, name)) != getattr(Check, name)
    }
    settings |= {"also": [each.text for each in spec.check.also]} if spec.check.also else {}
    stored: Json = json.loads(json.dumps(redact_within(settings)))
    return stored
