import pytest

from autoimprove.errors import NotReady
from autoimprove.spec.model import Agent, Spec
from autoimprove.wizard.guide import make_guide
from autoimprove.wizard.scope_phrase import resolve_phrases
from tests.wizard.init.support import Person, leave_at, terminal

FILES = {
    "shop/templates/parser.py": "class Parser: ...\ndef parse_template(): ...\n",
    "shop/templates/lexer.py": "class TemplateLexer: ...\ndef parse_tag(): ...\n",
    "shop/auth.py": "def log_in(): ...\n",
    "shop/views.py": "# Renders a template.\ndef home(): ...\n",
    "shop/util.js": "export const computeShippingCost = () => 1\n",
    "tests/test_template_parser.py": "def test_parse_template(): ...\n",
    "docs/template-parsing.md": "The template parsing engine.\n",
}
ENGINE = ["shop/templates/lexer.py", "shop/templates/parser.py"]
NO_MODEL = Agent(provider="tune")


def resolved(repo, phrase, person=None, agent=NO_MODEL):
    guide = make_guide(person or Person(), folder=repo.path)
    repo.commit(FILES)
    return resolve_phrases(guide, Spec("shop", agent=agent), [phrase], sorted(FILES))


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("the template parsing engine", ENGINE),
        ("everything to do with authentication", ["shop/auth.py"]),
        ("shipping costs", ["shop/util.js"]),
    ],
)
def test_with_no_model_paths_and_symbols_decide(repo, phrase, expected):
    assert resolved(repo, phrase) == expected


def test_a_model_decides_but_only_among_real_source_files(repo):
    reply = r"- `shop/views.py`\n/etc/passwd\nshop/invented.py\ntests/test_template_parser.py\n"
    agent = Agent("command", command=f"grep -q 'front page' && printf -- '{reply}'")
    assert resolved(repo, "the front page", agent=agent) == ["shop/views.py"]


def test_a_failing_model_gives_way_to_the_ranking(repo):
    assert resolved(repo, "the template parsing engine", agent=Agent("command", command="exit 1")) == ENGINE


def test_the_user_edits_the_list_until_it_is_right(repo):
    person = Person(True, scope_files=["-1 +shop/auth.py, +nowhere -9", "+shop/*.js", "yes"])
    chosen = resolved(repo, "the template parsing engine", person)
    assert chosen == ["shop/auth.py", "shop/templates/lexer.py", "shop/util.js"]
    assert "nowhere matches no file" in person.shown


def test_no_match_asks_again(repo):
    person = Person(True, scope_files=["yes", "zebras", "shop/templates/", "yes"])
    assert resolved(repo, "quantum chromodynamics", person) == ENGINE


def test_no_match_with_nobody_to_ask_is_not_ready(repo):
    with pytest.raises(NotReady):
        resolved(repo, "quantum chromodynamics")


@pytest.mark.parametrize(("key", "code"), [("c", 130), ("d", 3)])
def test_leaving_at_the_list_locks_nothing(repo, key, code):
    spec = "## Change\nscope: the template parsing engine\n## Check\nrun: echo 1\ngoal: lower\n"
    repo.commit({**FILES, "improve.md": spec})
    for _ in range(2):
        assert leave_at(terminal(repo), [("Let the agent change 2 files?", "")], 0, key)[0] == code
