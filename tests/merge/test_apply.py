import subprocess

import pytest

from tests.merge.runs import finished
from tests.support.forked import ForkedRepo
from tests.support.parts import BENCH, FILES, GAP, adds, rewrite_journal, sets

pytestmark = pytest.mark.slow
BRANCH = "autoimprove/tiny"


def refused(repo, *args, code=3):
    before = repo.fingerprint()
    said = repo.cli("apply", *args, code=code).stderr
    assert repo.fingerprint() == before
    return said


def is_best(repo):
    return repo.git("rev-parse", "HEAD^{tree}") == repo.git("rev-parse", f"{BRANCH}^{{tree}}")


def test_it_fast_forwards_from_a_subfolder_keeps_local_work_and_is_harmless_twice(ran):
    ran.write({"notes.txt": "staged\n", "scratch.txt": "mine\n"}).git("add", "notes.txt")
    ran.write({"notes.txt": "edited\n"})
    status = ran.git("status", "--porcelain")
    applied = ForkedRepo(ran.path / "parts").json("apply")
    assert (applied["applied"], applied["method"], applied["branch"]) == ([1, 3, 4], "fast-forward", "main")
    assert ran.git("rev-parse", "main") == ran.git("rev-parse", BRANCH) == applied["commit"]
    assert ran.git("status", "--porcelain") == status
    assert (ran.read("notes.txt"), ran.git("show", ":notes.txt")) == ("edited\n", "staged")
    assert "already has" in ran.cli("apply").stdout
    assert ran.git("rev-parse", "main") == applied["commit"]


def test_a_moved_branch_is_merged_through_a_rename_under_the_users_name_and_key(ran, tmp_path):
    key = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    (tmp_path / "signers").write_text(f"other@example.invalid {key.with_suffix('.pub').read_text()}")
    ran.git("mv", "parts/a.py", "parts/renamed.py")
    mine = ran.commit({"parts/renamed.py": f"cost_a = 100{GAP}cost_aa = 101\n"})
    settings = {"user.email": "other@example.invalid", "commit.gpgsign": "true", "gpg.format": "ssh"}
    settings |= {"user.signingkey": key, "gpg.ssh.allowedSignersFile": tmp_path / "signers"}
    for name, value in settings.items():
        ran.git("config", name, value)
    assert ran.json("apply", "--yes")["method"] == "merge"
    assert ran.read("parts/renamed.py") == f"cost_a = 90{GAP}cost_aa = 101\n"
    made = ran.git("log", "--format=%G? %ae %ce", f"{mine}..").splitlines()
    assert made == ["G other@example.invalid other@example.invalid"] * 4
    assert ran.git("rev-parse", "HEAD^1") == mine and not ran.git("status", "--porcelain")
    assert ran.json("apply")["applied"] == []


@pytest.mark.parametrize("flags", [[], ["--squash"]])
def test_a_later_apply_brings_only_what_is_new(ran, flags):
    ran.git("config", "user.name", "Other")
    assert ran.json("apply", "--through", "3", *flags)["applied"] == [1, 3]
    assert ran.git("rev-list", "--count", "HEAD") == ("2" if flags else "3")
    ran.commit({"parts/b.py": "cost_b = 1\n"})
    assert ran.json("apply", "--force", *flags)["applied"] == [4]
    assert (ran.read("parts/b.py"), ran.read("parts/new.py")) == ("cost_b = 1\n", "cost_new = -5\n")


def test_a_moved_branch_gets_its_own_tests_run_on_the_merged_result(ran):
    ran.commit({"check.py": "import parts.b\nassert parts.b.cost_b == 100\n"})
    assert "--yes" in refused(ran)
    assert "fail together with your newer commits" in refused(ran, "--yes", code=4)
    assert ran.json("apply", "--through", "1")["applied"] == [1]
    ran.commit({"check.py": "assert False\n"})
    assert "also fails without the changes" in refused(ran, code=4)
    assert "run your tests" in ran.json("apply", "--force")["warnings"][-1]
    assert ran.json("status")["holds"]


def test_the_merged_result_is_held_to_heads_own_build_and_same(ran):
    spec = ran.read("improve.md")
    ran.commit({"improve.md": spec.replace("check.py", "check.py && test ! -e parts/new.py")})
    assert "newer commits" in refused(ran, "--yes", code=4)
    ran.commit({"improve.md": spec.replace("goal:", "same: cat notes.txt\ngoal:"), "notes.txt": "new\n"})
    assert ran.json("apply", "--through", "1", "--yes")["applied"] == [1]
    for check in ("same: cat parts/b.py", "build: test ! -e parts/new.py"):
        ran.commit({"improve.md": spec.replace("goal:", f"{check}\ngoal:")})
        assert "newer commits" in refused(ran, "--yes", code=4)
    ran.git("rm", "-q", "improve.md")
    assert "--force" in refused(ran, "--yes")


def test_a_reverted_change_stays_out_and_is_named(ran):
    ran.cli("apply")
    ran.git("revert", "--no-edit", "HEAD")
    again = ran.json("apply")
    assert again["applied"] == [] and "autoimprove apply 4" in again["warnings"][0]
    assert "main has 2 of the 3 kept changes; #4 was reverted on main" in ran.cli("status").stdout


def test_no_file_name_drives_the_terminal_or_reaches_a_message(ran):
    def hostile(record):
        if record["type"] == "experiment":
            record["experiment"].update(flags=["a\x1b]0;x\x07.py"], all_untested={"a\x1b]0;x\x07.py": [1]})

    rewrite_journal(ran, hostile)
    said = ran.cli("finalize", "--yes").output + ran.cli("apply", "--squash").output
    assert "a.py" in said and "\x1b" not in said + ran.git("log", "--all", "--format=%B")


def test_it_follows_a_run_that_went_on(repo):
    finished(
        repo, [sets("a", "cost_a", 90), sets("a", "cost_a", 80)], stop="rounds: 1", test="", check="runs: 1"
    )
    repo.git("config", "user.name", "Other")
    assert repo.json("apply")["applied"] == [1]
    repo.cli("run", "--yes", "--rounds", "2")
    again = repo.json("apply")
    assert (again["applied"], again["method"]) == ([2], "fast-forward") and is_best(repo)


def test_changes_that_were_squashed_in_by_hand_are_not_brought_again(ran):
    ran.git("merge", "--squash", f"{BRANCH}^")
    ran.git("commit", "-m", "By hand")
    assert ran.json("apply")["applied"] == [4] and is_best(ran)


def test_a_conflict_that_was_resolved_as_advised_is_over(ran):
    ran.commit({"parts/b.py": "cost_b = 1\n"})
    advice = refused(ran).rpartition("run: ")[2].split()
    assert subprocess.run(advice, cwd=ran.path, capture_output=True).returncode == 1
    ran.write({"parts/b.py": "cost_b = 2\n"}).git("add", "parts/b.py")
    ran.git("-c", "core.editor=true", "cherry-pick", "--continue")
    assert ran.json("apply")["applied"] == [] and ran.read("parts/new.py") == "cost_new = -5\n"


def test_a_closed_loop_that_passed_is_applied(repo):
    steps = [sets("a", "cost_a", 1), sets("b", "cost_b", 1)]
    finished(repo, steps, goal="pass", run="", test="python3 -S bench.py | grep 202")
    assert "nothing to split" in repo.cli("finalize", code=2).stderr
    assert repo.json("apply")["applied"] and is_best(repo)
    assert repo.read("parts/b.py") == "cost_b = 1\n"


def test_one_kept_change_and_then_the_rest(ran):
    assert "--through 3" in ran.cli("apply", "3").stdout
    assert ran.git("diff", "--name-only", "HEAD^") == "parts/b.py"
    assert ran.json("apply")["applied"] == [1, 4] and is_best(ran)


def test_a_discarded_change_comes_back_with_its_verdict_even_after_a_revert(ran):
    assert "verdict was `discarded`: Worse by" in ran.cli("apply", "2").stdout
    assert ran.git("diff", "--name-only", "HEAD^") == "parts/c.py"
    assert "verdict was `discarded`" in ran.git("log", "-1", "--format=%B")
    assert ran.json("apply", "2")["applied"] == []
    ran.git("revert", "--no-edit", "HEAD")
    assert ran.json("apply", "2")["applied"] == [2]


def test_a_rejected_change_needs_force_and_bad_ids_are_explained(ran):
    assert "--force" in refused(ran, "5")
    assert "no change to apply" in refused(ran, "6", code=2)
    assert "no experiment 9" in refused(ran, "9", code=2)
    assert "was not kept" in refused(ran, "--through", "2", code=2)
    assert "`rejected`" in ran.json("apply", "5", "--force")["warnings"][0]


def test_a_detached_head_on_rewritten_history_gets_the_changes_alone(ran):
    ran.git("switch", "-q", "--detach")
    ran.git("commit", "-q", "--amend", "-m", "Reworded")
    main = ran.git("rev-parse", "main")
    applied = ran.json("apply")
    assert (applied["method"], applied["branch"]) == ("cherry-pick", None) and is_best(ran)
    assert ran.git("rev-list", "--count", "HEAD") == "4" and ran.git("rev-parse", "main") == main


def _hidden_edit(repo):
    repo.git("update-index", "--assume-unchanged", "parts/b.py")
    repo.write({"parts/b.py": "mine\n"})


def _merging(repo):
    repo.git("merge", "--no-ff", "--no-commit", f"{BRANCH}~2")


def _rebasing(repo):
    repo.git("-c", "sequence.editor=echo break >", "rebase", "-i", "HEAD")


def _broken_signer(repo):
    repo.git("config", "commit.gpgsign", "true")
    repo.git("config", "gpg.program", "false")


def _nobody(repo):
    repo.git("config", "--remove-section", "user")
    repo.git("config", "user.useConfigOnly", "true")


def _failing_filter(repo):
    repo.write({".git/info/attributes": "parts/new.py filter=broken\n"})
    repo.git("config", "filter.broken.smudge", "false")
    repo.git("config", "filter.broken.required", "true")


@pytest.mark.parametrize(
    ("obstacle", "why"),
    [
        (lambda repo: repo.commit({"parts/b.py": "cost_b = 1\n"}), "conflict with your branch in parts/b.py"),
        (lambda repo: repo.write({"parts/b.py": "mine\n"}), "edits to parts/b.py"),
        (lambda repo: repo.write({"parts/new.py": "mine\n"}), "Untracked files are in the way"),
        (lambda repo: repo.write({"parts/new.py/a.local": "ignored\n"}), "parts/new.py/a.local"),
        (lambda repo: repo.write({".git/index.lock": ""}), "index.lock"),
        (lambda repo: repo.write({".git/refs/heads/main.lock": ""}), "main.lock"),
        (lambda repo: repo.git("switch", "-q", BRANCH), "git switch main"),
        (_hidden_edit, "parts/b.py"),
        (_merging, "merge is in progress"),
        (_rebasing, "rebase is in progress"),
        (_broken_signer, "could not sign"),
        (_nobody, "user.email"),
        (_failing_filter, "filter"),
    ],
)
def test_an_obstacle_changes_nothing_even_with_force(ran, obstacle, why):
    obstacle(ran)
    assert why in refused(ran, "--force")


def test_a_failed_holdout_needs_force_but_the_part_that_holds_does_not(repo):
    holdout = BENCH.replace('print("SCORE:", ', 'print("SCORE:", 3 * (100 - names["cost_b"]) + ')
    bench = BENCH + 'print("METRIC size=%d" % names.get("size", 10))\n'
    steps = [sets("a", "cost_a", 90), sets("c", "cost_c", 90), sets("b", "cost_b", 50)]
    steps.append(adds("small", "cost_small = 5\nsize = 1\n"))
    files, also = {"holdout.py": holdout, "bench.py": bench}, "also: METRIC size lower"
    summary = finished(repo, steps, files=files, test="", holdout="python3 -S holdout.py", check=also, code=4)
    assert "holdout" in refused(repo, "--through", "4", code=4)
    assert "holdout" in repo.cli("finalize", code=4).stderr
    assert "holdout" in repo.cli("pr", "--yes", code=4).stderr
    assert summary["last_holding"] == 2
    assert "apply --through 2" in refused(repo, code=4)
    assert "holdout" in refused(repo, "3", code=4)
    assert repo.json("apply", "--through", "2")["applied"] == [1, 2]
    assert repo.read("parts/b.py") == FILES["parts/b.py"]
    assert repo.json("apply", "--force")["warnings"][0] == "The result failed its holdout." and is_best(repo)


@pytest.mark.parametrize(
    ("goal", "reason", "code"), [("lower", "rounds", 0), ("pass", "target", 0), ("pass", "rounds", 4)]
)
def test_runs_without_scores(ran, goal, reason, code):
    def unscored(record):
        if record["type"] == "run_started":
            record.update(goal=goal, judged=goal != "pass")
        elif record["type"] == "calibrated":
            record["baseline"].update(score=None, noise=None)
        elif record["type"] == "experiment":
            record["experiment"].update(score=None, baseline_score=None)
        elif record["type"] == "run_finished":
            record.update(reason=reason, verified=None)

    rewrite_journal(ran, unscored)
    said = ran.cli("apply", "--squash", code=code).output
    assert is_best(ran) == (code == 0)
    assert ("model-judged" in said) == (goal != "pass") and "%" not in ran.git("log", "-1", "--format=%B")
