"""The published contract, held against an SDK provider."""

from dataclasses import replace

import pytest

import autoimprove
from autoimprove.providers.anthropic_api import AnthropicProvider
from tests.providers.workspace import ACCOUNT
from tests.support import agent_clis
from tests.support.model_server import Edit, Fail, Hang, ModelServer, Say

pytestmark = pytest.mark.slow
SCRIPTS = {
    "edit": [Edit("a.py", "x = 5", "x = 4"), Say(ACCOUNT)],
    "nothing": [Say(ACCOUNT)],
    "hang": [Hang()],
    "refuse": [Fail(401, "Bad key")],
}


class TestAnthropic(autoimprove.ProviderContract):
    @pytest.fixture(autouse=True)
    def _server(self, monkeypatch):
        with ModelServer() as self.server:
            monkeypatch.setenv("ANTHROPIC_API_KEY", agent_clis.KEY)
            yield

    def provider(self, agent, behaviour):
        url = self.server.play(*SCRIPTS[behaviour]).url
        return AnthropicProvider(replace(agent, provider="anthropic", model="scripted", base_url=url))


def test_a_provider_that_breaks_the_contract_fails_it(tmp_path, monkeypatch):
    class Careless(autoimprove.Provider):
        def propose(self, brief, workspace):
            return autoimprove.Proposal(error="401")

    class Contract(autoimprove.ProviderContract):
        def provider(self, agent, behaviour):
            return Careless(agent)

    with pytest.raises(AssertionError, match="rounds"):
        Contract().test_a_refused_login_ends_the_run_and_is_no_experiment(tmp_path, monkeypatch)
