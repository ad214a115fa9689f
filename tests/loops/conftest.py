import pytest

from tests.support.forked import ForkedRepo


@pytest.fixture
def repo(repo):
    return ForkedRepo(repo.path)
