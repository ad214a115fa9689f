"""Where the suite is slow, only what would be kept is tested."""

from types import SimpleNamespace

import pytest

from autoimprove.execute.completed import Completed
from autoimprove.journal.setup import Setup
from autoimprove.journal.verdict import Verdict
from autoimprove.measure.job import Context
from autoimprove.measure.sample import Failure
from autoimprove.objectives.sampling import Sampler
from autoimprove.spec.model import Check
from autoimprove.system.checkout_config import CheckoutConfig
from tests.objectives.support import sealed
from tests.support.scripted import BENCH, CHECK, cost, lib, run, statuses


def test_a_loser_skips_a_slow_suite_and_a_winner_does_not(repo):
    # Only the unchanged code's run is slow, since that is the one that is timed.
    slow = f"{CHECK}import time\ntime.sleep(2.1 * (lib.COST == 100))\n"
    steps = [cost(200, body="0"), cost(50, body="0"), cost("lib"), cost(90)]
    files = {"lib.py": lib(100), "bench.py": BENCH, "check.py": slow}
    log = run(
        sealed(repo, steps, files, sandbox="off", run="python3 -S bench.py", test="python3 -S check.py")
    )[1]
    assert statuses(log)[1:] == ["test_failed", "test_failed", "kept"] and log[1]["score"] is None
    # On a machine so busy that a run takes a fifth of the suite's time, the tests come first.
    assert (log[0]["status"], log[0]["seconds"]["test"] == 0) in [("discarded", True), ("test_failed", False)]


@pytest.mark.parametrize(
    ("allowed", "test_s", "outcome", "order"),
    [
        (True, 60, "discarded", ["build", "measure"]),
        (True, 60, "kept", ["build", "measure", "test"]),
        (True, 60, "kept_equal", ["build", "measure", "test"]),
        (True, 60, Failure("error", "it crashed"), ["build", "measure", "test"]),
        (True, 60, Failure("error", "", Completed(1, "", "", 9, "timeout")), ["build", "measure"]),
        (True, 3, "discarded", ["test", "measure"]),
        (False, 60, "discarded", ["test", "measure"]),
    ],
)
def test_the_order_of_the_checks(allowed, test_s, outcome, order):
    done = []

    def measure():
        done.append("measure")
        if isinstance(outcome, Failure):
            raise outcome
        return Verdict(outcome, "")

    checkouts = SimpleNamespace(
        setup=Setup("", "", CheckoutConfig()),
        check=Check(),
        holdout=False,
        shared=False,
        test_s=test_s,
        commit=str,
        require_size=lambda: None,
        build=lambda *_: done.append("build"),
        test=lambda *_, afresh: done.append("test"),
    )
    verdict = Sampler(checkouts, Context(), run_s=1.0).judge(measure, may_test_last=allowed)
    assert done == order and ("tests were not run" in verdict.reason) is (
        outcome == "discarded" and "test" not in done
    )
