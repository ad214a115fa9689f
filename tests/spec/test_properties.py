"""Round trips, and fuzzing: whatever goes in, only a value or a clean error comes out."""

import json
import math
import os
import re
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from autoimprove.errors import SpecError
from autoimprove.spec.extract import ScoreError, check_extractor, extract, metrics
from autoimprove.spec.keys import KEYS
from autoimprove.spec.model import Change, Check, Spec
from autoimprove.spec.parser import parse_spec, spec_to_json
from autoimprove.spec.scope import Scope
from autoimprove.spec.writer import format_field, with_field

pytestmark = pytest.mark.slow
quick = settings(
    max_examples=int(os.environ.get("HYPOTHESIS_EXAMPLES", "200")),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
BASE = "## Change\nscope: a\n## Check\nrun: x\ngoal: lower\n## Stop\nrounds: 3\n"
MARKUP = [
    *"`*_#<>\\|'\"[]{}(),.-:$!/ \t",
    "```",
    "~~~",
    "  # ",
    "<!--",
    "-->",
    "<a>",
    "---",
    "&&",
    "a",
    "1",
    "\x0c",
]
OUTPUT = [
    "SCORE: ",
    "METRIC a=",
    "t: ",
    "\n",
    "\r",
    "\x1b[",
    '{"t": ',
    "nan",
    "e",
    "٣",
    "−",
    "0x",
    *"0129,._-+[]} ",
]


def soup(pieces, most=12):
    character = st.characters(exclude_characters="\0\r\n", exclude_categories=["Cs"])
    return st.lists(st.sampled_from(pieces) | st.sampled_from(pieces[::-1]) | character, max_size=most).map(
        "".join
    )


one_line = soup(MARKUP).filter(str.strip)


@quick
@given(one_line)
def test_any_command_survives(command):
    spec = parse_spec(with_field(BASE, "run", command))
    assert (spec.check.run, spec.check.goal, spec.stop.rounds) == (command, "lower", 3)


@quick
@given(one_line, one_line)
def test_any_regex_survives(before, after):
    pattern = rf"x{re.escape(before)}(?P<n>[\d.]+){re.escape(after)}"
    assert parse_spec(f"{BASE}## Check\n{format_field('score', pattern)}").check.score == pattern


@quick
@given(st.lists(one_line.filter(lambda path: not path.startswith("~/")), min_size=1, max_size=3))
def test_any_paths_survive(paths):
    assert parse_spec(with_field(BASE, "scope", paths)).change.scope == tuple(paths)


fields = st.builds(
    "{}{}: {}".format,
    st.sampled_from(["", "- ", "  "]),
    st.sampled_from([key.name for key in KEYS]),
    soup(MARKUP + OUTPUT, 5),
)
lines = (
    fields | soup(MARKUP, 4) | st.sampled_from(["## Change", "## Check", "## Stop", "## Agent", "- a", "```"])
)


@quick
@given(st.lists(lines, max_size=6), st.sampled_from(KEYS), soup(MARKUP + OUTPUT, 5))
def test_the_parser_raises_only_spec_errors(noise, key, value):
    for text in ("\n".join(noise), BASE + "\n".join([f"## {key.section}", f"{key.name}: {value}", *noise])):
        try:
            json.dumps(spec_to_json(parse_spec(text)), allow_nan=False)
        except SpecError as error:
            assert re.match(r"improve\.md:[1-9]\d*: ", error.message)
            assert error.remedy


@quick
@given(soup(OUTPUT), soup(OUTPUT), soup(MARKUP, 4))
def test_extractors_raise_only_score_errors(stdout, stderr, odd):
    assert all(map(math.isfinite, metrics(stdout, stderr).values()))
    with suppress(ValueError):
        check_extractor(odd)
    for extractor in (
        None,
        "METRIC a",
        "t: {value}",
        r"([\d.]+)",
        r"(\d),",
        r"(.+)",
        r"(\d*)",
        ".t",
        f"t?{odd}(.)",
    ):
        with suppress(ScoreError):
            reading = extract(extractor, stdout, stderr)
            assert math.isfinite(reading.value)
            assert reading.matches > 0


@quick
@given(
    st.floats(-1e300, 1e300),
    st.sampled_from(["{!r}", "{:.3e}", "{:g}", "{:+.4E}"]),
    st.integers(-(10**15), 10**15),
)
def test_any_printed_number_is_read_whole(value, form, whole):
    for printed, expected in ((form.format(value), float(form.format(value))), (f"{whole:,}", whole)):
        for extractor in (None, r"([\d.]+)", r"SCORE: (\d+)", r"([\d.]+) ms", "{value} ms"):
            reading = extract(extractor, f"SCORE: {printed} ms\n")
            assert (reading.value, reading.matches) == (expected, 1)


@quick
@given(
    soup([*MARKUP, "..", "**", "src"], 6), soup([*MARKUP, "python ", "-m ", "cd ", "make ", "env ", "sh -c "])
)
def test_no_scope_opens_a_protected_file(entry, command):
    spec = Spec("x", change=Change((entry, ".")), check=Check(run=command, test_files=("t",)))
    rules = Scope(spec, files=["a", "improve.md", "src/a.py", "t/a.py"])
    assert all(isinstance(warning, str) for warning in rules.warnings)
    assert set(rules.files) <= {"a", "src/a.py"}
