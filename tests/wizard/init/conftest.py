import pytest


@pytest.fixture
def repo(repo, monkeypatch):
    # These projects run pytest, which would spend most of its time importing our plugins.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    return repo


@pytest.fixture
def quick_calibration(monkeypatch):
    """A timing harness of the fewest calls, where it is written in this process."""
    monkeypatch.setattr("autoimprove.wizard.evals.timing.RUN_SECONDS", 0)


@pytest.fixture
def unproved(monkeypatch):
    """For tests of what `init` chooses. `check` has tests of its own, and takes most of the time."""
    monkeypatch.setattr("autoimprove.wizard.init.guided.proved", lambda guide, kind, draft: draft)
