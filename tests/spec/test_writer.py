import pytest

from autoimprove.spec.parser import parse_spec
from autoimprove.spec.writer import format_field, with_field

TEXT = "## Change\nscope:\n- a\n- b\n\n## Check\nWhy.\nrun: x  # old\ngoal: lower\n\n## Instructions\nrun: prose\n"


@pytest.mark.parametrize(
    ("key", "value", "written"),
    [
        ("run", "python bench.py", "run: python bench.py"),
        ("run", "a  # b", "run: `a  # b`"),
        ("run", "`a`", "run: `` `a` ``"),
        ("run", "a\nb", "run:\n```\na\nb\n```"),
        ("scope", "a, b/", "scope: a, b/"),
        ("scope", ["a,b", "c"], "scope: `a,b`, `c`"),
        ("scope", "*.py", "scope: *.py"),
        ("exclude", "**/*.spec.*, a/", "exclude: `**/*.spec.*`, `a/`"),
        ("run", "cat a* b*", "run: `cat a* b*`"),
        ("guard", [".a < 1", ".b < 2"], "guard: .a < 1\nguard: .b < 2"),
        ("keep_if_equal", True, "keep_if_equal: true"),
        ("rounds", 5, "rounds: 5"),
    ],
)
def test_the_plainest_spelling_is_chosen(key, value, written):
    assert format_field(key, value) == written


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("key", "value", "old", "new"),
    [
        ("run", "y", "run: x  # old", "run: y"),
        ("scope", ["c"], "scope:\n- a\n- b", "scope: c"),
        ("test", "t", "lower\n", "lower\ntest: t\n"),
        ("rounds", "3", "## Instructions", "## Stop\n\nrounds: 3\n\n## Instructions"),
        ("agent.timeout", "3m", "## Instructions", "## Agent\n\ntimeout: 3m\n\n## Instructions"),
    ],
)
def test_only_that_field_changes(key, value, old, new, newline):
    changed = with_field(TEXT.replace("\n", newline), key, value)
    assert changed == TEXT.replace(old, new).replace("\n", newline)


@pytest.mark.parametrize("empty", ["## Stop\n", "## Stop\n\n", "## Stop\n\n\n"])
def test_a_sections_first_key_has_a_blank_line_on_each_side(empty):
    assert with_field(f"{empty}## Agent\n", "rounds", 3) == "## Stop\n\nrounds: 3\n\n## Agent\n"


def test_a_file_can_be_built_from_nothing():
    text = "# autoimprove: x"
    for key, value in {"goal": "max", "rounds": 2, "scope": "a", "run": "b"}.items():
        text = with_field(text, key, value)
    spec = parse_spec(text)
    assert (spec.change.scope, spec.check.run, spec.check.goal, spec.stop.rounds) == (
        ("a",),
        "b",
        "higher",
        2,
    )
