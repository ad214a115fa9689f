import pytest

from tests.execute.machine import EXECUTORS, Machine


@pytest.fixture
def machine(repo, isolated):
    """A project under the best sandbox that works here."""
    return Machine(repo, isolated)


@pytest.fixture(params=EXECUTORS)
def executor(request, monkeypatch):
    """Each way of confining a command in turn."""
    if not (found := EXECUTORS[request.param]()):
        pytest.skip(f"needs {request.param}")
    monkeypatch.setattr("autoimprove.execute.executors._best", lambda path: found)
    return found
