"""A difference counts only where the baseline agrees with itself."""

import pytest

from autoimprove.measure.job import Context
from autoimprove.measure.same import TrySame, _fits, require_same
from autoimprove.measure.sample import Failure
from tests.measure.support import Sides

SCRIPT = "words = {WORDS}\nprint('sum', {SUM})\nprint(*words)\nprint('first', next(iter(words)), 'of', len(words))\n"


def script(words="set('abcdefgh')", total=3):
    return {"same.py": SCRIPT.format(WORDS=words, SUM=total)}


def test_the_order_of_a_set_is_no_behaviour_but_its_members_and_the_rest_are(repo):
    sides = Sides(repo, script(), same="python3 -S same.py")
    job = TrySame(check=sides.check, setup=sides.setup, reference=sides.base, candidate=sides.base)
    assert job.execute(sides.stage(), Context()) is None
    require_same(sides.stage(sides.candidate(script("list('hgfedcba')"))))
    for changed in (script("set('abcdefgx')"), script(total=4)):
        with pytest.raises(Failure, match="prints something else") as raised:
            require_same(sides.stage(sides.candidate(changed)), seed=7)
        assert raised.value.seed == 7


def test_an_order_that_the_baseline_kept_is_behaviour(repo):
    sides = Sides(repo, script("list('abcdefgh')"), sandbox="off", same="python3 -S same.py")
    with pytest.raises(Failure, match="prints something else"):
        require_same(sides.stage(sides.candidate(script())), seed=7)


@pytest.mark.parametrize(
    ("outputs", "got", "fits"),
    [
        (["a\nb\nc\nend", "c\na\nb\nend"], "b\nc\na\nend", True),
        (["a\nb\nc\nend", "c\na\nb\nend"], "b\nc\nc\nend", False),
        (["{a, b}", "{b, a}"], "{a, b, c}", False),
        (["<T at 0x1f> 5", "<T at 0x2e> 5"], "<T at 0x3d> 5", True),
        (["<T at 0x1f> 5", "<T at 0x2e> 5"], "<T at 0x3d> -5", False),
        (["0.31\n", "0.72\n"], "0.55\n", None),
    ],
)
def test_what_varying_outputs_have_in_common_must_be_there(outputs, got, fits):
    assert _fits(outputs, got) is fits
