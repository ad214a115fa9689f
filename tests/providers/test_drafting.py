"""`autoimprove init WISH`, with each real SDK and agent CLI as the drafter."""

import pytest

from autoimprove.spec.parser import load_spec
from tests.providers.sdks import NO_TOOLS, in_process, use_sdk
from tests.providers.workspace import ACCOUNT
from tests.support import agent_clis
from tests.support.model_server import Create, Edit, Say, Use
from tests.support.netns import in_netns

WISH = "make the table smaller"
PROJECT = {
    "README.md": "A table of rows.\n",
    "table.sh": "size() { echo 123; }\n",
    "unrelated.txt": "Not worth paying for.\n",
}
DRAFT = {
    "improve.md": "## Change\nscope: table.sh\n## Check\nrun: bash -e perf/size/run.sh\ngoal: lower\n",
    "perf/size/run.sh": '. ./table.sh\necho "SCORE: $(size)"\n',
}
# The project's code is edited first, so a try that saw the edit would print 1.
SCRIPT = (
    Edit("table.sh", "size() { echo 123; }", "size() { echo 1; }"),
    *(Create(path, text) for path, text in DRAFT.items()),
    Use("exec", {"command": 'bash perf/size/run.sh; echo "keys: $(env | grep -c dummy-key)"; touch litter'}),
    Say(ACCOUNT),
)


def init(name, model):
    return "init", WISH, "--provider", name, "--model", model, "--answer", "confirm=yes"


def assert_committed(repo, name):
    assert repo.git("show", "--name-only", "--format=").split() == list(DRAFT)
    assert repo.git("status", "--porcelain") == "" and repo.read("table.sh") == PROJECT["table.sh"]
    assert load_spec(repo.path / "improve.md").agent.provider == name


def assert_tried(server):
    opening, tried = server.requests[0].text, server.requests[len(SCRIPT) - 1].text
    assert WISH in opening and "Not worth paying for" not in opening
    assert "SCORE: 123" in tried and "keys: 0" in tried


@pytest.mark.parametrize("name", ["anthropic", "openai"])
def test_an_sdk_drafts_a_set_up_and_tries_it(name, server, repo, monkeypatch):
    repo.commit(PROJECT)
    use_sdk(name, server.play(*SCRIPT), monkeypatch)
    in_process(repo, *init(name, "scripted"))
    assert_committed(repo, name)
    assert_tried(server)
    assert "A draft may not write table.sh" in server.requests[1].text and len(server.requests) == len(SCRIPT)


def test_a_try_has_the_drafts_setup_and_build_and_no_access_that_it_grants_itself(server, repo, monkeypatch):
    repo.commit(PROJECT)
    spec = DRAFT["improve.md"]
    look = Use("exec", {"command": "echo Found: $(cat built; ls litter); touch litter"})
    script = [
        Create("improve.md", f"{spec}setup: echo a library > fetched\nbuild: cp fetched built\n"),
        look,
        look,
    ]
    script += [
        Create("improve.md", f"{spec}allow: network\n"),
        look,
        Create("improve.md", f"{spec}build: false\n"),
        look,
    ]
    use_sdk("openai", server.play(*script, *SCRIPT[1:]), monkeypatch)
    in_process(repo, *init("openai", "scripted"))
    results = [each["content"] for each in server.requests[-1].body["messages"] if each["role"] == "tool"]
    assert results[1].startswith("Found: a library\n") and results[2] == results[1]
    assert "cannot widen its own access" in results[4] and results[6].startswith("`build` failed")


def test_a_model_without_tools_drafts_in_whole_files(server, repo, monkeypatch):
    repo.commit(PROJECT)
    reply = "".join(f"File: {path}\n```\n{text}```\n" for path, text in DRAFT.items())
    use_sdk("openai", server.play(NO_TOOLS, Say(reply)), monkeypatch)
    in_process(repo, *init("openai", "scripted"))
    assert_committed(repo, "openai")
    assert PROJECT["table.sh"] in server.requests[1].text


@pytest.mark.agents
@pytest.mark.parametrize("name", agent_clis.NAMES)
@in_netns
def test_a_cli_drafts_a_set_up_and_tries_it(name, server, repo, monkeypatch):
    repo.commit(PROJECT)
    agent_clis.use(name, server.play(*SCRIPT).url, monkeypatch)
    repo.cli(*init(name, agent_clis.MODELS[name]))
    assert_committed(repo, name)
    assert_tried(server)
    # A CLI can write anywhere in its workspace, so the edit is undone, and the next turn is told.
    (second_turn,) = server.requests[len(SCRIPT) :]
    assert "table.sh (it belongs to the project)" in second_turn.text
    assert ("named .gemini, .env, Dockerfile" in second_turn.text) == (name == "gemini")
