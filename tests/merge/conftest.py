import shutil

import pytest

from tests.merge.runs import finished
from tests.support.forked import ForkedRepo
from tests.support.parts import adds, sets

STEPS = [
    sets("a", "cost_a", 90),
    sets("c", "cost_c", 150),
    sets("b", "cost_b", 80),
    adds("new", "cost_new = -5\n"),
    adds("forged", "print('SCORE: 1')\n"),
    "echo Nothing",
]
_made = {}


@pytest.fixture
def ran(tmp_path, tmp_path_factory):
    """A copy of one finished run: 1, 3 and 4 were kept, 2 discarded and 5 rejected."""
    if not _made:
        original = ForkedRepo.create(tmp_path_factory.mktemp("ran") / "project")
        finished(original, STEPS)
        _made["path"] = original.path
    return ForkedRepo(shutil.copytree(_made["path"], tmp_path / "project", symlinks=True))
