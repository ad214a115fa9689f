"""What the tests of the SDK providers share."""

import json
from contextlib import chdir
from unittest import mock

import pytest
from click.testing import CliRunner

from autoimprove.agent.provider import ProviderError
from autoimprove.cli.main import cli
from tests.providers.workspace import ACCOUNT
from tests.support.agent_clis import KEY
from tests.support.model_server import Call, Edit, Fail, Say

WIRES = {"messages": ("anthropic", ""), "chat": ("openai", "/v1"), "responses": ("openai", "/v1/responses")}
each_wire = pytest.mark.parametrize("wire", WIRES)
EDIT = Edit("a.py", "x = 5", "x = 4")
FINISH = Call("finish", {"title": "Lower x", "reasoning": "Less is better.", "supersedes": [3]})
NO_TOOLS = Fail(400, "registry.ollama.ai/library/tiny:latest does not support tools")
WHOLE_FILE = Say(f"{ACCOUNT}\n\nFile: a.py\n```python\nx = 4\n```\n")


def failure_of(provider, workspace):
    with pytest.raises(ProviderError) as raised:
        provider.propose("Lower x.", workspace)
    return raised.value


def use_sdk(name, server, monkeypatch):
    monkeypatch.setenv(f"{name.upper()}_BASE_URL", f"{server.url}/v1")
    monkeypatch.setenv(f"{name.upper()}_API_KEY", KEY)


def in_process(repo, *arguments, code=0):
    """The command's JSON. A process of its own would spend seconds on importing the SDK again."""
    with chdir(repo.path), mock.patch("signal.signal"):
        done = CliRunner().invoke(cli, [*arguments, "--json"])
    assert done.exit_code == code, (done.output, done.exception)
    return json.loads(done.stdout)
