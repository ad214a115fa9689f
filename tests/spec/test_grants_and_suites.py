"""`allow`, `max-loss`, `score: benchmarks`, `notify` and a price for cached tokens."""

import pytest

from autoimprove.errors import SpecError
from autoimprove.spec.keys import KEYS
from autoimprove.spec.parser import parse_spec
from autoimprove.spec.writer import texts_of, with_field

BASE = "## Change\nscope: src/\n\n## Check\nrun: make bench\ngoal: lower\n"


def check(lines):
    return parse_spec(f"{BASE}{lines}\n").check


@pytest.mark.parametrize(
    "lines",
    [
        "allow: network\nallow: env DB_PASS\nallow: read ~/.aws\nallow: write ../my data",
        "allow: network, env DB_PASS, read ~/.aws, write ../my data",
        'Allow:\n- Network\n- ENV $DB_PASS\n- read: ~/.aws\n- write "../my data"  # logs',
        "- **allow:** `network`\n- allow: env ${DB_PASS}\n- allow: read  `~/.aws`\n- allow: `write ../my data`",
    ],
)
def test_spellings_of_grants(lines):
    texts = [grant.text for grant in check(lines).allow]
    assert texts == ["network", "env DB_PASS", "read ~/.aws", "write ../my data"]


def test_the_agent_has_grants_of_its_own():
    spec = parse_spec(f"{BASE}allow: network\n\n## Agent\nallow: env GH_TOKEN\n")
    assert [[each.text for each in part.allow] for part in (spec.check, spec.agent)] == [
        ["network"],
        ["env GH_TOKEN"],
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("allow: everything", "not one of"),
        ("allow: network example.org", "one host"),
        ("allow: write", "needs a path"),
        ("allow: env DB_PASS=hunter2", "no value"),
        ("allow: env A B", "one variable"),
        ("allow: write data allow: network", "on one line"),
        ("max-loss: 0.05", "0.05% or 5%"),
        ("max-loss: -3%", "negative"),
        ("\n## Agent\nprice: 2,50, 10", "decimals with a point"),
    ],
)
def test_a_bad_value_names_its_cause(line, cause):
    with pytest.raises(SpecError, match=cause) as caught:
        check(line)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "percent"),
    [("", 10), ("5%", 5), ("0.5 %", 0.5), ("25", 25), ("0%", 0), ("OFF", None), ("none", None)],
)
def test_max_loss(text, percent):
    assert check(f"max-loss: {text}").max_loss == percent


@pytest.mark.parametrize(
    ("score", "glob"),
    [
        ("benchmarks", "*"),
        ('Benchmarks  "parse_*"', "parse_*"),
        ("benchmarks {value}", None),
        (r"benchmarks (\d+)", None),
        ("benchmarks took {value} ms", None),
    ],
)
def test_a_suite_is_told_from_a_pattern(score, glob):
    assert check(f"score: {score}").benchmarks == glob


@pytest.mark.parametrize("key", KEYS, ids=lambda key: f"{key.section}.{key.name}")
def test_each_key_reads_back_as_it_is_shown(key):
    name = f"{key.section}.{key.name}"
    spec = parse_spec(with_field(BASE, name, key.example))
    texts = texts_of(key, spec)
    assert parse_spec(with_field(BASE, name, texts if key.repeatable else texts[0])) == spec
