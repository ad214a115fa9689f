"""A few of the random histories that `python -m benchmarks.histories` plays by the thousand."""

from tests.support.histories import Histories


def test_whatever_the_user_does_beside_a_run_they_lose_nothing(repo):
    histories = Histories(repo)
    for seed in (0, 1, 2, 83):
        histories.check(seed)
    assert histories.counts["SIGKILL"] and histories.counts["user"] and histories.counts["lines looked for"]
