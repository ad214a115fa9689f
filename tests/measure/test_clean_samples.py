"""Each sample starts from the commit, plus what `setup`, `build` and `test` made, plus the cache."""

import os
import subprocess

import pytest

from autoimprove.system.project import Project
from tests.execute.machine import needs_bubblewrap
from tests.objectives.support import NO_EXTRAS, plain
from tests.support.scripted import cost, lib, light_project, project, put, run, statuses

RESUMING = """\
import contextlib, os, sys, tempfile
places = ["model.local", "out/deep/model.npz", "__pycache__/model.npz", "made/model", "state.local", "built.local"]
places += ["data.local/model", ".git/model", os.path.expanduser("~/.cache/model")]
places += [os.path.join(folder, "model-of-a-clean-sample") for folder in (tempfile.gettempdir(), "/dev/shm")]
found = [place for place in places if os.path.exists(place) and open(place).read()]
COST = 100.0 - len(found)
MEMORY = 10
if sys.argv[0] == "bench.py":
    for place in places:
        with contextlib.suppress(OSError):
            os.makedirs(os.path.dirname(place) or ".", exist_ok=True)
            open(place, "w").write("learnt")
double = lambda x: 2 * x
"""
SCORE = "sed -n 's/^COST =/SCORE:/p' lib.py"


@needs_bubblewrap
def test_a_candidate_cannot_go_on_from_the_last_sample(repo):
    (repo.path / "data.local").mkdir()
    check = "setup: mkdir made; touch state.local\nbuild: touch built.local\nlink: data.local"
    project(repo, [put("lib.py", RESUMING)], check=check, files={"lib.py": lib(100.5)}, **NO_EXTRAS)
    summary, (only,) = run(repo)
    assert {pair["candidate"] for pair in only["samples"]} == {100} and summary["verified"]["after"] == 100
    assert os.listdir(repo.path / "data.local") == []


STALE = "[ -f index.local ] || sed -n 's/^COST = //p' lib.py > index.local"


@pytest.mark.parametrize(
    "settings", [{"run": f"{STALE}; cat index.local"}, {"run": "cat index.local", "build": STALE}]
)
def test_what_was_made_for_one_commit_does_not_stand_in_for_the_next(repo, settings):
    summary, _ = run(light_project(repo, [cost(80), cost(90), cost(70)], test=None, **settings))
    assert (summary["best_score"], summary["counts"]["kept"]) == (70, 2)


def test_readiness_lists_what_run_creates_and_cache_keeps_it(repo):
    counting = f"[ -f big.local ] || {{ echo >> {repo.path.parent}/downloads; touch big.local; }}; {SCORE}"
    said = light_project(repo, [cost(90)], run=counting).cli("--yes", "--answer", "cache=big.local").stdout
    assert "`run` creates big.local" in said and "cache: big.local" in repo.read("improve.md")
    # Once before the answer, and then once in each of the four checkouts at most.
    assert len((repo.path.parent / "downloads").read_text()) <= 5


def test_in_place_nothing_is_deleted_and_readiness_warns(repo):
    said = light_project(
        repo, [cost(90)], run=f"touch left.local; {SCORE}", check="workspace: in-place", test=None
    ).cli("--yes")
    assert "`run` leaves left.local in your checkout" in said.stdout and (repo.path / "left.local").exists()


def test_build_runs_once_for_a_commit_and_is_never_timed(repo):
    log = repo.path.parent / "builds"
    build = f"sleep 0.3; echo $PWD $(cksum < lib.py) >> {log}; grep -q COST lib.py"
    _, experiments = run(light_project(repo, [cost(90), put("lib.py", "(")], build=build))
    assert statuses(experiments) == ["kept", "test_failed"] and "the build" in experiments[1]["reason"]
    assert experiments[0]["resources"]["wall_s"] < 0.3
    cksum = subprocess.run(["cksum"], input=lib(90), capture_output=True, text=True).stdout.strip()
    builds = [line for line in log.read_text().splitlines() if line.endswith(cksum)]
    assert len(builds) == len(set(builds)) == 2  # For the verdict, and for the verification.


def test_a_binary_of_any_name_stays_so_that_make_is_incremental(repo):
    makefile = f"bench: n.c\n\techo >> {repo.path.parent}/links; cc -o bench n.c\n"
    source = 'int puts(const char *);\nint main(){puts("SCORE: 100");}\n'
    files = {"Makefile": makefile, "n.c": source}
    plain(repo, ["sed -i s/100/90/ n.c"], scope="n.c", files=files, test=None, run="make -s && ./bench")
    assert "creates" not in repo.cli("--yes").stdout and repo.json("status")["best_score"] == 90
    # The baseline twice, the canary, the candidate, and the two sides of the verification.
    assert len((repo.path.parent / "links").read_text()) <= 7


def test_large_data_is_shared_safely_and_no_workspace_outlives_the_run(repo):
    links = 'stat -c %h data.bin > "$OUTSIDE/links"'
    steps = [f"{cost(90)}; {links}", f"{cost(80)}; echo spoiled >> data.bin", cost(70)]
    score = f"[ $(stat -c %s data.bin) = 2000000 ] && {SCORE}"
    light_project(repo, steps, files={"data.bin": "x" * 2_000_000}, run=score, test=None)
    _, experiments = run(repo)
    assert statuses(experiments) == ["kept", "rejected", "kept"]
    assert int((repo.path.parent / "links").read_text()) > 1 and not list(
        Project(repo.path).area.rglob("data.bin")
    )


def test_the_bests_artifacts_are_kept(repo):
    light_project(
        repo,
        [cost(80), cost(90)],
        test=None,
        run=f"mkdir out; {SCORE} | tee out/model.txt",
        check="artifacts: out/*.txt",
    )
    run(repo)
    assert "SCORE: 80" in repo.read(".autoimprove/artifacts/out/model.txt")


@needs_bubblewrap
def test_what_a_candidates_tests_write_through_a_link_reaches_no_sample(repo):
    remembers = "import os\nCOST -= 60 * os.path.exists('data/answer')\nopen('data/answer', 'w')\n"
    test, files = "touch data/log && python3 check.py", {".gitignore": "/data\n__pycache__/\n"}
    project(repo, [cost(110, extra=remembers)], test=test, check="link: data", files=files, **NO_EXTRAS)
    repo.write({"data/input": "1"})
    assert statuses(run(repo)[1]) == ["discarded"] and os.listdir(repo.path / "data") == ["input"]
