"""Record a release, once: `pytest tests/released/record.py` in a checkout of it.

It writes tests/data/release-VERSION/, which every later release is tested against. Nothing is ever recorded again.
"""

from pathlib import Path

import pytest

import autoimprove
from tests.released import stored_runs

RELEASE = Path(__file__).parents[1] / f"data/release-{autoimprove.__version__}"


@pytest.mark.parametrize("name", stored_runs.MAKERS)
def test_record_run(repo, name):
    assert not (RELEASE / "runs" / name).exists()
    stored_runs.MAKERS[name](repo)
    stored_runs.save(repo, RELEASE / "runs" / name)
