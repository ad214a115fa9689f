import pytest

from autoimprove.providers.registry import load_providers
from autoimprove.spec.model import Agent
from tests.providers.sdks import WIRES
from tests.providers.workspace import PlainWorkspace
from tests.support.model_server import ModelServer, Say


@pytest.fixture(autouse=True)
def no_certificates(monkeypatch, isolated):
    """The scripted server needs none, and loading the usual ones is most of what an SDK's client costs."""
    monkeypatch.setenv("SSL_CERT_DIR", str(isolated))


@pytest.fixture
def server():
    with ModelServer(Say("")) as server:
        yield server


@pytest.fixture
def workspace(repo):
    return PlainWorkspace(repo, commit=False)


@pytest.fixture
def agent(server):
    def make(wire, *script, **settings):
        name, path = WIRES[wire]
        # A priced model, at $0.003 a call.
        settings = {"model": "claude-sonnet-5-5" if name == "anthropic" else "gpt-6.2-sol", **settings}
        return load_providers(
            Agent(name, base_url=server.play(*script).url + path, **settings), cost_cap=False
        )[0]

    return make
