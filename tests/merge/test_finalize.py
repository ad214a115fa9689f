import random
import re

import pytest

from autoimprove.journal.experiment import Experiment
from autoimprove.merge.changes import Step
from autoimprove.merge.grouping import Grouping
from autoimprove.system.git import Repository
from tests.merge.runs import finished
from tests.support.parts import FILES, GAP, adds, rewrite_journal, sets
from tests.support.scripted import project

pytestmark = pytest.mark.slow


def branches(repo):
    return repo.git("for-each-ref", "--format=%(refname:short) %(objectname)", "refs/heads/autoimprove-split")


def test_it_splits_measures_and_adds_up(repo):
    steps = [
        sets("a", "cost_aa", 60) + "; echo '../../main @{-1} --force'",
        adds("base", "saving = 4\n"),
        adds("idle", "unused = 1\n"),
        sets("c", "cost_c", "100 - saving"),
    ]
    summary = finished(repo, steps, test="", check="keep_if_equal: true")
    before = repo.fingerprint()
    found = repo.json("finalize")["improvements"]
    assert [(each["experiments"], each["gain"]["gain_pct"], each["droppable"]) for each in found] == [
        ([1], 10, False),
        ([2, 4], 1, False),
        ([3], 0, True),
    ]
    assert repo.fingerprint() == before
    assert found[0]["branch"] == f"autoimprove-split/tiny-{summary['best_commit'][:7]}/001"
    assert "Alone: 10.0% better (exact; 400 → 360)" in repo.git(
        "log", "-1", "--format=%B", found[0]["branch"]
    )

    made = branches(repo)
    repo.git("branch", "-D", found[0]["branch"])
    again = repo.cli("finalize")
    assert branches(repo) == made and "Measuring" not in again.output and "Droppable" in again.stdout

    for each in reversed(found):
        assert repo.git("rev-parse", f"{each['branch']}^") == summary["base_commit"]
        repo.git("merge", "-q", "--no-edit", each["branch"])
    assert not repo.git("diff", "HEAD", summary["branch"])
    assert repo.json("apply")["applied"] == []


def test_a_failure_of_the_best_binds_every_way_of_merging_until_it_is_verified_again(repo, tmp_path):
    unlucky = tmp_path / "unlucky"
    test, same = (
        f"python3 -S check.py && test ! -e {unlucky}",
        f"python3 -S bench.py | cut -c 1-5; test ! -e {unlucky} || cat parts/a.py",
    )
    project(
        repo,
        [sets("a", "cost_a", 90)],
        files=FILES,
        scope="parts/",
        run="python3 -S bench.py",
        test=test,
        same=same,
        check="sandbox: off\ncoverage: off",
    )
    # Under a grant to write, the tests might build something, and would run in every checkout.
    repo.commit({"improve.md": re.sub(r"allow: write .*", "", repo.read("improve.md"))})
    repo.cli("run", "--yes")
    unlucky.touch()
    said = repo.cli("finalize", code=4).stderr
    assert "fails in a clean checkout" in said and "same" in said  # That tree's tests are not run again.
    unlucky.unlink()
    for way in ("apply", "apply 1", "finalize", "pr --yes"):
        assert "no longer holds" in repo.cli(*way.split(), code=4).stderr
    assert not branches(repo) and "Verified gain" not in repo.cli("status").stdout
    assert "| Benchmark | 400 | 390 | 2.5% better | exact |" in repo.cli("verify", "--format", "md").stdout
    assert repo.json("apply")["applied"] == [1]


def test_branches_are_made_all_at_once_or_not_at_all(ran):
    best = ran.git("rev-parse", "autoimprove/tiny")
    lock = f".git/refs/heads/autoimprove-split/tiny-{best[:7]}/003.lock"
    ran.write({lock: ""})
    assert "No branch was made" in ran.cli("finalize", "--yes", code=1).stderr
    assert not branches(ran)
    (ran.path / lock).unlink()
    ran.cli("finalize")
    assert len(branches(ran).splitlines()) == 3


def test_a_judged_run_is_split_by_its_tests_and_claims_no_gain(ran):
    def judged(record):
        record["judged"] = True
        record.get("baseline", {}).update(noise=None)

    rewrite_journal(ran, judged)
    found = ran.json("finalize", "--yes")["improvements"]
    assert [(each["gain"], each["droppable"]) for each in found] == [(None, False)] * 3
    assert "model-judged" in ran.git("log", "-1", "--format=%B", found[0]["branch"])


def test_edits_to_one_file_are_grouped_by_the_lines_they_share(repo):
    rng, values = random.Random(1), [0] * 6

    def commit():
        return repo.commit({"file": GAP.join(f"v{place} = {value}" for place, value in enumerate(values))})

    old, steps, expected = commit(), [], {}
    # The last line is changed and changed back.
    for place, (line, value) in enumerate([(5, 1), *((rng.randrange(5), n) for n in range(1, 12)), (5, 0)]):
        values[line] = value
        steps.append(Step(Experiment(place + 1, "", "kept"), old, old := commit()))
        expected.setdefault(line, []).append(place)
    grouping = Grouping(Repository.containing(repo.path), steps)
    groups = grouping.by_edits()
    assert [list(group.members) for group in groups] == sorted(expected.values())
    assert [grouping.is_empty(group) for group in groups] == [True] + [False] * (len(groups) - 1)
