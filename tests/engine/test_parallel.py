import os
import shutil
from collections import Counter
from random import Random

import pytest

from autoimprove.journal.experiment import Experiment
from autoimprove.search.choose_provider import choose_provider
from tests.support.crashes import SUM
from tests.support.scripted import brief, light_project, project, run, statuses

PARTS = {f"parts/{name}": "100\n" for name in "abcd"}


def together(count):
    """Waits until so many agents have started, so that they all build on one parent."""
    return f"until [ $(ls $OUTSIDE/brief-* | wc -l) -ge {count} ]; do sleep 0.05; done"


def after(experiment, repo):
    return f"until ls {repo.path}/.autoimprove/experiments/{experiment:03}-* >/dev/null 2>&1; do sleep 0.05; done"


def parts(repo, steps, workers, make=light_project, **settings):
    settings = {"test": None, "run": SUM, **settings}
    return make(repo, steps, scope="parts/", files=PARTS, agent=f"parallel: {workers}", **settings)


def test_every_independent_gain_ends_in_one_tree(repo):
    summary, log = run(parts(repo, [f"{together(4)}; echo 50 > {path}" for path in PARTS], 4, make=project))
    assert (statuses(log), summary["best_score"]) == (["kept"] * 4, 200)
    assert sorted(each["score"] for each in log) == [200, 250, 300, 350]
    assert repo.git("rev-list", "--count", "main..autoimprove/tiny") == "4"
    assert any("other agents" in brief(repo, number) for number in range(1, 5))


@pytest.mark.parametrize("by_cases", [False, True])
def test_a_keep_during_a_replay_loses_no_gain(repo, by_cases, tmp_path, monkeypatch):
    cases = 'for each in parts/*; do read value < $each; printf "CASE $each/%s=$value\\n" {1..12}; done; '
    proposed, replaying = tmp_path / "proposed", tmp_path / "replaying"
    steps = [
        f"{together(3)}; echo 50 > parts/a",
        f"until [ -e {replaying} ]; do sleep 0.05; done; echo 50 > parts/b",
        f"{after(1, repo)}; echo 90 > parts/c; touch {proposed}",
    ]
    parts(repo, steps, 3, run=cases * by_cases + SUM)
    # Git is slow to put the third change on the first, until the second has been kept.
    (git := tmp_path / "slow/git").parent.mkdir()
    git.write_text(
        f'#!/bin/sh\ncase "$*" in *{repo.git("rev-parse", "HEAD")}*) ;; *commit-tree*)\n'
        f"  [ -e {proposed} ] && mkdir {replaying} 2>/dev/null && {after(2, repo)};;\nesac\n"
        f'exec {shutil.which("git")} "$@"\n'
    )
    git.chmod(0o755)
    monkeypatch.setenv("PATH", str(git.parent), prepend=os.pathsep)
    summary, log = run(repo)
    assert (statuses(log), summary["best_score"]) == (["kept"] * 3, 290)
    assert bool(log[2]["cases"]) == by_cases


def test_measure_allows_for_what_was_kept_meanwhile(repo):
    steps = [
        f"{together(2)}; echo 50 > parts/a",
        f"{after(1, repo)}; echo 90 > parts/b; autoimprove tool measure > $OUTSIDE/said",
    ]
    run(parts(repo, steps, 2, make=project))
    assert "It scores 340 against the best's 350" in (repo.path.parent / "said").read_text()


def test_a_replayed_winner_is_tested_again(repo):
    steps = [f"{together(2)}; echo 50 > parts/a", f"{after(1, repo)}; echo 50 > parts/b"]
    _, log = run(parts(repo, steps, 2, test="! { grep -qx 50 parts/a && grep -qx 50 parts/b; }"))
    assert statuses(log) == ["kept", "test_failed"]


def test_a_conflict_goes_back_as_a_lead(repo):
    steps = [
        f"{together(2)}; echo 50 > parts/a",
        f"{after(1, repo)}; echo 40 > parts/a; echo Forty",
        after(2, repo),
        "true",
    ]
    _, log = run(parts(repo, steps, 2))
    assert log[1]["conflicted"]
    assert "A lead" in brief(repo, 4) and "+40" in brief(repo, 4)


def test_a_hung_worker_blocks_nobody(repo):
    summary, log = run(
        parts(repo, ["sleep 600", "echo 50 > parts/a", "echo 50 > parts/b"], 2, stop="target: 300")
    )
    assert (summary["stop_reason"], [each["id"] for each in log]) == ("target", [2, 3])


def test_noisy_measurements_never_overlap(repo):
    busy = repo.path.parent / "busy"
    bench = (
        f"mkdir {busy} || exit 9; sleep 0.02; rmdir {busy}; "
        "echo SCORE: $(( $(cat parts/* | tr '\\n' +) RANDOM % 9 ))"
    )
    steps = [
        f"{together(3)}; echo {value} > parts/{name}" for name, value in (("a", 10), ("b", 190), ("c", 10))
    ]
    summary, log = run(parts(repo, steps, 3, run=bench))
    assert statuses(log) == ["kept", "discarded", "kept"]
    assert (
        log[0]["confidence"] > 3 and len({pair["seed"] for pair in log[0]["samples"]}) == log[0]["runs"] > 2
    )
    verified = summary["verified"]
    assert (
        verified["low_pct"] <= verified["gain_pct"] <= verified["high_pct"] and 40 < verified["gain_pct"] < 50
    )


def test_more_turns_go_to_the_provider_that_gets_kept():
    history = [
        Experiment(n, "", "kept" if n % 4 == 0 else "discarded", provider="ab"[n % 2]) for n in range(20)
    ]
    rng = Random(0)
    turns = Counter(choose_provider(["a", "b"], history, rng) for _ in range(1000))
    assert turns[0] > 900 and turns[1] > 0


def test_several_models_share_the_turns(repo):
    light_project(repo, ["echo $AUTOIMPROVE_MODEL"] * 16, agent="model: small, large")
    assert {(each["provider"], each["title"]) for each in run(repo)[1]} == {
        ("command/small", "small"),
        ("command/large", "large"),
    }


def test_near_misses_are_bundled_and_judged_as_one(repo):
    parts(repo, ["echo 90 > parts/a", "echo 90 > parts/b", "true"], 1, check="min-gain: 15")
    run(repo, "--rounds", "2")
    # Noise would make which candidates miss a matter of luck, so two exact ones are marked as near misses.
    journal = repo.path / ".autoimprove/journal.jsonl"
    journal.write_text(journal.read_text().replace('"near_miss": false', '"near_miss": true'))
    summary, log = run(repo)
    assert [(each["status"], each["bundles"]) for each in log] == [
        ("discarded", []),
        ("discarded", []),
        ("kept", [1, 2]),
    ]
    assert (summary["best_score"], log[2]["files_changed"]) == (380, ["parts/a", "parts/b"])
