import pytest


@pytest.fixture
def repo(repo, monkeypatch):
    # These projects run pytest, which would spend most of its time importing our plugins.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    return repo
