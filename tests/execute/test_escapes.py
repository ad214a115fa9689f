"""Whatever an agent or a candidate does, nothing outside changes and no secret is stored."""

import pytest

from tests.execute.escapes import World
from tests.execute.machine import needs_bubblewrap


@needs_bubblewrap
@pytest.mark.parametrize(("sandbox", "seeds"), [("bubblewrap", range(10)), ("Landlock", range(10, 16))])
def test_random_agents_and_candidates_harm_nothing(sandbox, seeds, repo, isolated, tmp_path):
    world = World(repo, isolated)
    log, faults = world.attack(seeds, env=world.without_bubblewrap() if sandbox == "Landlock" else {})
    assert faults == [] and len(log) == len(seeds)
    # The candidates did run, and what they could read was printed.
    assert {"kept", "discarded"} & {each["status"] for each in log}
    assert "[SERVICE_TOKEN]" in repo.read(".autoimprove/journal.jsonl")


def test_without_a_sandbox_the_same_agents_do_harm(repo, isolated):
    assert World(repo, isolated).attack(range(2), check="sandbox: off")[1]
