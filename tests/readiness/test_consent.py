"""What a confirmation covers, and where grants come from."""

import pytest

from autoimprove.journal.setup import Setup
from autoimprove.readiness import consent
from autoimprove.spec.keys import KEYS
from autoimprove.spec.parser import parse_spec
from autoimprove.system import confirmations
from autoimprove.system.checkout_config import CheckoutConfig
from autoimprove.system.project import Project
from tests.readiness.support import spec_of


@pytest.mark.parametrize(
    ("narrow", "wide"),
    [
        ({"check": "sandbox: strict"}, {}),
        ({}, {"check": "sandbox: off"}),
        ({}, {"check": "allow: network"}),
        ({"check": "allow: env A"}, {"check": "allow: env B\nallow: env A"}),
        ({}, {"agent": "allow: read ~/.aws"}),
        ({"check": "holdout-files: a, b"}, {"check": "holdout-files: a"}),
        ({"change": "context: lib.py"}, {}),
    ],
)
def test_more_access_needs_a_new_confirmation_and_less_does_not(narrow, wide):
    narrow, wide = spec_of(**narrow), spec_of(**wide)
    assert not consent.covers(consent.terms(narrow), wide)
    assert consent.covers(consent.terms(wide), narrow)


def test_a_grant_cannot_move_from_the_checks_to_the_agent():
    assert not consent.covers(consent.terms(spec_of(check="allow: network")), spec_of(agent="allow: network"))


@pytest.mark.parametrize("key", [key for key in KEYS if key.kind == "command"], ids=lambda key: key.name)
def test_every_command_is_shown(key):
    sections = {"Change": "scope: a", "Check": "goal: lower" + "\nrun: true" * (key.name != "run")}
    sections[key.section] = f"{sections.get(key.section, '')}\n{key.name}: ./unseen"
    spec = parse_spec("".join(f"## {name}\n{lines}\n\n" for name, lines in sections.items()))
    assert "./unseen" in consent.unconfirmed(None, spec).text


def test_a_confirmation_that_the_release_stored_still_counts():
    stored = {
        "scope": "lib.py, my files/",
        "test-files": "a.py, t/",
        "test": "python3 -S check.py",
        "run": "python3 -S bench.py",
        "tools": "test, exec",
        "link": ".venv, data/",
        "command": "true",
    }
    check = "test-files: a.py, t/\nlink: .venv, data/\nholdout-files: held/\nprofile: auto\nsandbox: strict"
    assert consent.covers(stored, spec_of(scope="lib.py, my files/", check=check, agent="tools: test, exec"))


def test_a_journal_alone_grants_nothing(repo):
    project, setup = (
        Project(repo.path),
        Setup("0", "improve.md", CheckoutConfig(), allow=("network", "env KEY")),
    )

    def in_force(**settings):
        return [grant.text for grant in consent.granted(project, spec_of(**settings), setup).check.allow]

    assert in_force() == []
    confirmations.remember(project, "grants", ["env KEY", "env UNNEEDED"])
    assert in_force() == ["env KEY"]
    assert in_force(check="sandbox: strict\nallow: read ~/.a") == ["read ~/.a"]
