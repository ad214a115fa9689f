import pytest

from autoimprove.journal.experiment import Experiment
from autoimprove.merge.changes import Step
from autoimprove.merge.presence import conflicts, presence
from autoimprove.system.git import Repository


def module(first=100, middle=0, last=100):
    gap = "".join(f"# line {each}\n" for each in range(8))
    return f"first = {first}\n{gap}middle = {middle}\n{gap}last = {last}\n"


class Run:
    """Three kept changes on the branch `run`. The second edits the first's line, and the third stands alone."""

    def __init__(self, repo, versions=({"first": 90}, {"first": 80}, {"first": 80, "last": 70})):
        self.repo, self.gateway = repo, Repository.containing(repo.path)
        self.base = old = repo.commit({"a.py": module()})
        repo.git("switch", "-qc", "run")
        self.steps = [
            Step(Experiment(id, "", "kept"), old, old := repo.commit({"a.py": module(**values)}))
            for id, values in enumerate(versions, 1)
        ]
        repo.git("switch", "-q", "main")

    def found(self):
        objects = self.repo.git("count-objects")
        found = presence(self.gateway, self.base, self.steps, self.gateway.head())
        assert self.repo.git("count-objects") == objects
        return " ".join(found.values())


@pytest.fixture
def run(repo):
    made = Run(repo)
    repo.commit({"a.py": module(middle=1)})
    return made


def squash(repo, ref="run"):
    repo.git("merge", "--squash", ref)
    repo.commit(message="Faster")


@pytest.mark.parametrize("take", [lambda repo: repo.git("merge", "--no-edit", "run"), squash])
def test_a_merge_is_followed_through_a_revert_and_through_later_edits(run, repo, take):
    assert run.found() == "absent absent absent"
    take(repo)
    assert run.found() == "present present present"
    repo.git("revert", "--no-edit", run.steps[1].new)
    assert run.found() == "present reverted present"
    repo.git("revert", "--no-edit", run.steps[0].new)
    assert run.found() == "reverted reverted present"
    repo.commit({"a.py": module(first=1, middle=1, last=2)})
    assert run.found() == "reverted reverted present"


def test_a_part_that_was_picked_or_squashed_is_followed_through_a_rename(run, repo):
    repo.git("cherry-pick", "run")
    assert run.found() == "absent absent present"
    squash(repo, "run~2")
    repo.git("mv", "a.py", "b.py")
    repo.commit()
    assert run.found() == "present absent present"
    assert conflicts(run.gateway, run.steps[1:2], "main") == []


def test_other_edits_to_the_same_lines_are_a_conflict_and_no_arrival(run, repo):
    repo.commit({"a.py": module(first=5)})
    assert run.found() == "absent absent absent"
    assert conflicts(run.gateway, run.steps, "main") == ["a.py"]
    assert conflicts(run.gateway, run.steps[2:], "main") == []


def test_a_copy_that_was_edited_as_it_was_merged_is_known_by_its_message(run, repo):
    message = f"Faster (#7)\n\n* Cache\n\nAutoimprove-Commit: {run.steps[0].new}\n\n* Review"
    repo.commit({"a.py": module(first=91, middle=1)}, message)
    assert run.found() == "present absent absent"


def test_changes_that_cancel_out_are_not_seen_everywhere(repo):
    run = Run(repo, [{"first": 90}, {}])
    repo.commit({"a.py": module(middle=1)})
    assert run.found() == "absent absent"
    repo.git("merge", "--no-edit", "run")
    assert run.found() == "present present"
