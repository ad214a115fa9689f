import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.forked import ForkedRepo

AGENT_CLIS = {"claude", "codex", "gemini", "opencode", "gh"}
NOT_QUICK = {"slow", "agents", "browser", "cluster", "local_model"}
KEPT_VARIABLES = ("AUTOIMPROVE_TEST_", "PYTEST_", "HYPOTHESIS_", "LD_LIBRARY_PATH", "TMPDIR")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """What needs a repository runs git and the command, so it is not quick."""
    for item in items:
        marks = {mark.name for mark in item.iter_markers()}
        if not {"repo", "yard"} & set(item.fixturenames) and not marks & NOT_QUICK:
            item.add_marker("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _without_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _without_skip((yield))


def _without_skip(report):
    """CI installs every tool, so a test that is skipped there is one that never runs."""
    if (
        report.skipped
        and not hasattr(report, "wasxfail")
        and os.environ.get("AUTOIMPROVE_TEST_STRICT") == "1"
    ):
        report.outcome = "failed"
        report.longrepr = f"{report.longrepr[2]}. With AUTOIMPROVE_TEST_STRICT=1, no test may be skipped."
    return report


@pytest.fixture(scope="session")
def agentless_path(tmp_path_factory):
    """A PATH with this machine's programs, less its coding agents, so `provider: any` finds none."""
    own_bin = str(Path(sys.executable).parent)
    shadow = tmp_path_factory.mktemp("bin")
    for folder in os.get_exec_path():
        if folder == own_bin or not os.path.isdir(folder):
            continue
        for entry in os.scandir(folder):
            if entry.name not in AGENT_CLIS and not os.path.lexists(shadow / entry.name):
                (shadow / entry.name).symlink_to(entry.path)
    path = os.pathsep.join([own_bin, str(shadow)])
    assert not any(shutil.which(name, path=path) for name in AGENT_CLIS), "run the tests in a virtualenv"
    return path


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path_factory, agentless_path):
    """Every test gets an emptied environment, a scratch HOME and no git configuration."""
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if not name.startswith(KEPT_VARIABLES):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", agentless_path)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("AUTOIMPROVE_HOME", str(home / "autoimprove"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("LANG", "C.UTF-8")
    # Or setuptools, where a virtualenv has it, adds a quarter to the start of each of the many Python processes.
    monkeypatch.setenv("SETUPTOOLS_USE_DISTUTILS", "stdlib")
    return home


@pytest.fixture
def repo(tmp_path):
    """An empty git repository on the branch `main`."""
    return ForkedRepo.create(tmp_path / "project")
