"""Which changes stand alone. Here the score is worked out in this process, since a split takes many trials."""

from dataclasses import dataclass
from types import SimpleNamespace

from autoimprove.journal.experiment import Experiment
from autoimprove.merge.changes import Step
from autoimprove.merge.grouping import Grouping
from autoimprove.merge.splitting import Splitter
from autoimprove.objectives.verification import Measured
from autoimprove.stats.evidence import Gain
from autoimprove.system.project import Project
from tests.support.parts import GAP

BASE = {"a.py": f"cost_a = 100{GAP}cost_aa = 100\n", "c.py": "cost_c = 200\n"}


@dataclass
class Summing:
    """A Verifier whose score is the sum of the variables named `cost_*`."""

    project: Project
    setup: SimpleNamespace
    noise: object = "exact"

    def measure(self, start, result, *, allow_equal=False):
        try:
            before, after = self._score(start), self._score(result)
        except NameError as error:
            return Measured(Gain(None, None, None, holds=False, note=str(error)))
        gain = 100 * (before - after) / before
        return Measured(Gain(gain, gain, gain, gain > 0 or (allow_equal and gain == 0), before, after))

    def _score(self, commit):
        repo, names = self.project.repo, {}
        for source in repo.read_blobs([entry.oid for _, entry in sorted(repo.entries(commit).items())]):
            exec(source, names)
        return sum(value for name, value in names.items() if name.startswith("cost_"))


def split(repo, *changes):
    """For each part: its changes, counted from 1, its gain, and whether it is droppable."""
    base = old = repo.commit(BASE)
    steps = [
        Step(Experiment(id, "", "kept"), old, old := repo.commit(files))
        for id, files in enumerate(changes, 1)
    ]
    verifier = Summing(Project(repo.path), SimpleNamespace(base_commit=base))
    parts = Splitter(verifier, Grouping(verifier.project.repo, steps), lambda verb, group: None).split()
    return [([each + 1 for each in part.group.members], part.gain.gain_pct, part.droppable) for part in parts]


def test_changes_that_share_lines_need_each_other_or_only_gain_together_are_joined(repo):
    found = split(
        repo,
        {"a.py": f"cost_a = 90{GAP}cost_aa = 100\n"},
        {"a.py": f"cost_a = 90{GAP}cost_aa = 60\n"},
        {"a.py": f"cost_a = 80{GAP}cost_aa = 60\n"},
        {"base.py": "saving = 4\n"},
        {"idle.py": "unused = 1\n"},
        {"c.py": "cost_c = 200 - saving\n"},
        {"x.py": "fast = True\n"},
        {"y.py": "cost_y = -8 if globals().get('fast') else 0\n"},
    )
    assert found == [
        ([1, 3], 5, False),
        ([2], 10, False),
        ([4, 6], 1, False),
        ([5], 0, True),
        ([7, 8], 2, False),
    ]


def test_of_two_changes_that_stand_in_for_each_other_only_one_is_droppable(repo):
    uses = "cost_z = -8 if globals().get('one') or globals().get('two') else 0\n"
    found = split(repo, {"p.py": "one = 1\n"}, {"q.py": "two = 1\n"}, {"z.py": uses})
    assert found == [([1], 0, True), ([2, 3], 2, False)]
