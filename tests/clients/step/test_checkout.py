"""What step mode does to the user's checkout: nothing hides from it, and nothing is lost."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from autoimprove.system.project import home
from tests.clients.step.stepping import BRANCH, Gate, attempt, branch, opened, project, recover
from tests.support import scripted
from tests.support.forked import ForkedRepo
from tests.support.scripted import lib


def saved_versions(repo, path):
    return [
        Path(each["folder"], path).read_text()
        for each in repo.json("recover")["saved"]
        if path in each["files"]
    ]


def test_the_agents_git_commands_hide_nothing_and_lose_nothing(repo):
    opened(repo)
    own_commit = repo.commit({"lib.py": lib(90)})
    kept = attempt(repo)
    assert (kept["status"], repo.git("rev-parse", "HEAD")) == ("kept", kept["commit"])
    assert repo.git("for-each-ref", "--contains", own_commit, "refs/autoimprove")

    repo.write({"check.py": ""}).git("update-index", "--assume-unchanged", "check.py")
    assert attempt(repo, 10, body="x")["status"] == "rejected"
    assert repo.read("check.py") == scripted.CHECK

    repo.write({"lib.py": lib(55)}).git("add", "lib.py")
    assert attempt(repo, 95)["score"] == 95
    assert lib(55) in saved_versions(repo, "lib.py")

    repo.git("checkout", "-qb", "side")
    side = repo.commit({"lib.py": lib(80)})
    assert f"git switch {BRANCH}" in attempt(repo, code=3)["remedy"]
    assert (branch(repo), repo.git("rev-parse", "HEAD"), len(repo.json("log"))) == ("side", side, 3)


def test_files_that_were_there_before_are_never_judged_or_deleted(repo):
    project(repo, stop="rounds: 9", scope="*.py")
    repo.write({"draft.py": "mine", "keys.local": "private"}).git("checkout", "-q", "--detach")
    assert "draft.py" in repo.cli("start", "--yes").stdout
    repo.write({"draft.py": "still mine", ".claude/settings.local.json": "{}", "__pycache__/x.pyc": ""})
    assert attempt(repo, 90)["files_changed"] == ["lib.py"]
    repo.write({".gitignore": ""})
    assert attempt(repo)["files_changed"] == [".gitignore"]
    repo.cli("stop")
    assert [repo.read(name) for name in ("draft.py", "keys.local", ".claude/settings.local.json")] == [
        *("still mine", "private", "{}")
    ]
    assert (branch(repo), repo.git("rev-parse", "HEAD")) == ("", repo.git("rev-parse", "main"))


def test_allow_dirty_keeps_the_users_edits_out_of_the_run_and_hands_them_back(repo):
    project(repo, stop="rounds: 3", files={"README": "one\n"})
    repo.write({"README": "staged\n"}).git("add", "README")
    repo.write({"README": "unstaged\n", "lib.py": lib(100, extra="# mine\n")})
    before = repo.fingerprint()
    repo.cli("start", "--yes", code=3)
    repo.cli("start", "--yes", "--allow-dirty")
    assert attempt(repo, 90, extra="# mine\n")["status"] == "kept"
    assert repo.git("show", "HEAD:lib.py") == lib(90).strip()
    assert "overlaps" in attempt(repo, 80, extra="# theirs\n")["reason"]
    assert repo.read("lib.py") == lib(90, extra="# mine\n")
    assert attempt(repo)["status"] == "no_change"
    assert repo.fingerprint() == before


def test_an_edited_improve_md_loosens_nothing_until_a_person_agrees(repo):
    opened(
        repo,
        run="sed 's/^COST =/SCORE:/; s/^MEMORY = /METRIC memory=/' lib.py",
        check="guard: METRIC memory < 20",
    )
    loose = repo.read("improve.md").replace("< 20", "< 999")
    repo.write({"improve.md": loose})
    assert attempt(repo, 50, memory=99)["status"] == "rejected"

    repo.write({"improve.md": loose})
    question = repo.json("start", "--yes", code=3)["question"]
    assert question["id"] == "changed" and "< 999" in question["context"]
    repo.cli("start", "--answer", "changed=yes")
    assert attempt(repo, 51, memory=99)["status"] == "kept"

    # Now it is the user's uncommitted file: it is left alone, and still obeyed only as confirmed.
    repo.write({"improve.md": loose.replace("< 999", "< 9999")})
    answer = attempt(repo, 40, memory=5000)
    assert answer["status"] == "guard_failed" and "confirmed text" in answer["notes"][0]
    repo.cli("stop")
    assert "< 9999" in repo.read("improve.md")


def test_a_key_never_enters_git_but_its_file_can_be_recovered(repo):
    key = "sk-dummy-0123456789abcdef"
    answer = attempt(opened(repo), 90, extra=f"KEY = '{key}'\n", env={"SOME_API_KEY": key})
    assert (answer["status"], answer["commit"], repo.read("lib.py")) == ("rejected", None, lib(100))
    folder = re.search(r"copy is in (.+)\. To", answer["notes"][0])[1]
    assert key in Path(folder, "lib.py").read_text()
    objects = subprocess.check_output(["git", "cat-file", "--batch-all-objects", "--batch"], cwd=repo.path)
    assert key.encode() not in objects


def test_a_user_who_went_back_to_their_branch_is_not_disturbed(repo):
    attempt(opened(repo), 90)
    repo.git("checkout", "-q", "main")
    before = repo.write({"lib.py": lib(7), "idea.txt": "mine"}).fingerprint()
    assert "moved to main" in repo.cli("next", code=3).stderr
    assert "moved to main" in attempt(repo, code=3)["error"]
    assert "uncommitted work" in repo.cli("start", code=3).stderr
    assert repo.json("stop", "--yes")["best_score"] == 90
    assert repo.fingerprint() == before


def test_start_takes_the_checkout_again_from_wherever_the_user_went(repo):
    attempt(opened(repo), 90)
    repo.git("checkout", "-qb", "feature", "main")
    repo.commit({"feature.txt": "newer work"})
    before = repo.write({"idea.txt": "mine"}).fingerprint()
    repo.cli("start")
    assert (branch(repo), repo.read("lib.py")) == (BRANCH, lib(90))
    assert attempt(repo, 80)["files_changed"] == ["lib.py"]
    repo.cli("stop")
    assert repo.fingerprint() == before


def test_a_switch_of_branch_during_a_try_leaves_the_checkout_to_the_user(repo):
    gate = Gate(repo)
    opened(repo, test=gate.command)
    gate.hold(90)
    repo.git("checkout", "-qf", "main")
    before = repo.write({"lib.py": lib(7), "idea.txt": "mine"}).fingerprint()
    gate.open()
    verdict = repo.json("try")
    assert (verdict["status"], repo.git("rev-parse", BRANCH)) == ("kept", verdict["commit"])
    assert "left as they are" in verdict["notes"][0]
    assert repo.fingerprint() == before


def test_a_killed_try_in_place_writes_nothing_on_the_users_branch(repo):
    gate = Gate(repo)
    opened(repo, test=gate.command, check="workspace: in-place")
    gate.hold(90)
    os.kill(gate.holder(), signal.SIGKILL)
    gate.wait()
    repo.git("checkout", "-qf", "main")
    before = repo.fingerprint()
    assert "To recover it" in repo.cli("stop").stdout
    assert repo.fingerprint() == before and lib(90) in saved_versions(repo, "lib.py")


def test_a_branch_that_another_worktree_has_is_not_checked_out_twice(repo, tmp_path):
    opened(repo).git("worktree", "add", "-q", str(tmp_path / "mine"), "main")
    newer = ForkedRepo(tmp_path / "mine").commit({"later.txt": "newer work"})
    assert "another worktree" in repo.cli("stop").stdout
    assert (branch(repo), repo.git("rev-parse", "HEAD"), repo.git("status", "--porcelain")) == ("", newer, "")


@pytest.mark.parametrize("path", ["lib.py", "README"])
def test_uncommitted_edits_never_undo_newer_commits_on_the_users_branch(repo, tmp_path, path):
    project(repo, stop="rounds: 3", files={"README": lib(100)})
    repo.write({path: lib(100, extra="# mine\n")}).cli("start", "--yes", "--allow-dirty")
    repo.git("worktree", "add", "-q", str(tmp_path / "mine"), "main")
    ForkedRepo(tmp_path / "mine").commit({path: lib(77)})
    repo.git("worktree", "remove", str(tmp_path / "mine"))
    remedy = re.search("To merge the two: (.+)", repo.cli("stop").stdout)[1]
    assert (branch(repo), repo.read(path)) == ("", lib(100, extra="# mine\n"))
    subprocess.run(remedy, shell=True, cwd=repo.path, check=True, capture_output=True)
    assert (branch(repo), repo.read(path)) == ("main", lib(77, extra="# mine\n"))


def test_a_named_loop_leaves_an_open_run_its_checkout(repo):
    attempt(opened(repo, test="grep -q 'return 2' lib.py"), 90)
    assert repo.json("loop", "tests-green", "--yes")["passed"]
    assert (branch(repo), attempt(repo, 80)["status"]) == (BRANCH, "kept")


def test_new_files_in_a_folder_that_was_untracked_count_only_in_scope(repo):
    project(repo, stop="rounds: 9", scope="lib.py, extra/", files={"extra/a.py": ""})
    repo.write({"logs/1.txt": "", "extra/more/draft.py": ""}).cli("start", "--yes")
    repo.write({"logs/2.txt": "still running", "extra/more/new.py": ""})
    assert attempt(repo, 90)["files_changed"] == ["extra/more/new.py", "lib.py"]
    repo.cli("stop")
    assert repo.read("logs/2.txt") == "still running"


def test_the_checkout_comes_back_even_if_the_journal_was_deleted(repo):
    attempt(opened(repo), 90)
    repo.git("clean", "-fdxq")
    repo.write({"lib.py": lib(70)})
    output = repo.cli("stop", code=3).stdout
    assert (branch(repo), repo.read("lib.py")) == ("main", lib(100))
    repo.git("switch", "-q", "autoimprove/tiny")  # The edit was made on top of the kept change.
    recover(repo, output.splitlines(), "never judged")
    assert repo.read("lib.py") == lib(70)


def test_a_project_in_a_subfolder_is_driven_from_the_root(repo):
    files = {"lib.py": lib(100), "bench.py": scripted.BENCH, "check.py": scripted.CHECK}
    files["improve.md"] = scripted.improve_md(
        "true", stop="rounds: 1", test="", check="runs: 1\ncoverage: off\nprofile: off"
    ).removeprefix("# autoimprove: tiny")
    repo.commit({f"sub/{name}": text for name, text in files.items()})
    assert repo.json("start", "sub/improve.md", "--yes")["folder"] == str(repo.path / "sub")
    again = repo.cli("start").stdout
    assert f"cd {repo.path / 'sub'}" in again and "not sandboxed" in again
    (repo.path / ".autoimprove").mkdir()  # As a start that stopped at its first question leaves it.
    assert repo.json("next")["brief"].startswith("# autoimprove: sub")
    repo.write({"sub/lib.py": lib(90)})
    answer = attempt(repo)
    assert (answer["status"], answer["files_changed"], branch(repo)) == ("kept", ["lib.py"], "main")


def test_an_improve_md_that_was_committed_after_the_run_began_stays_in_place(repo):
    project(repo, stop="rounds: 9")
    repo.git("rm", "-q", "--cached", "improve.md")
    repo.git("commit", "-qm", "Untrack")
    repo.cli("start", "--yes")
    repo.cli("stop")
    repo.commit({"later.txt": "newer work"})
    before = repo.fingerprint()
    repo.cli("start", "--answer", "rebase=no")
    assert (repo.path / "improve.md").exists() and not (repo.path / "later.txt").exists()
    repo.cli("stop")
    assert repo.fingerprint() == before


def test_odd_edits_in_a_linked_worktree_are_put_back_and_fresh_starts_from_the_users_branch(repo, tmp_path):
    files = {"x/a b é": "1", "x/folder/f": "2", "x/file": "3"}
    project(repo, stop="rounds: 9", scope="lib.py, x/", files=files)
    repo.git("worktree", "add", "-q", "-b", "work", str(tmp_path / "work"))
    work = ForkedRepo(tmp_path / "work")
    before = work.fingerprint()
    work.cli("start", "--yes")
    swaps = "rm -r folder file; echo 1 > folder; mkdir file; touch file/new file/ignored.local; chmod +x a*"
    subprocess.run(swaps, shell=True, cwd=work.path / "x", check=True)
    assert attempt(work, 120)["status"] == "discarded"
    assert list(home().glob("saved/*/*/x/file/ignored.local"))
    assert attempt(work, 90)["status"] == "kept"
    assert work.json("start", "--fresh")["best_score"] == 100
    assert work.fingerprint()[0] == before[0]


def test_uncommitted_work_stays_out_of_git_and_outlives_the_agents_git_commands(repo):
    project(repo, stop="rounds: 9", files={"README": "one\n"})
    repo.write({"README": "staged\n"}).git("add", "README")
    repo.write({"README": "unstaged\n", "lib.py": lib(100, extra="# private\n")})
    (repo.path / "lib.py").chmod(0o600)
    before = repo.fingerprint()
    repo.cli("start", "--yes", "--allow-dirty")
    assert attempt(repo, 90, extra="# private\n")["status"] == "kept"
    objects = subprocess.check_output(["git", "cat-file", "--batch-all-objects", "--batch"], cwd=repo.path)
    assert b"# private" not in objects
    repo.git("reset", "-q", "--hard")
    repo.git("gc", "-q", "--prune=now")
    recover(repo, repo.cli("stop").stdout.splitlines(), "Not as you had them")
    assert (repo.fingerprint(), (repo.path / "lib.py").stat().st_mode & 0o777) == (before, 0o600)


def test_what_a_filter_hides_from_git_survives_a_drop_and_a_keep(repo):
    repo.git("config", "filter.strip.clean", "grep -v '^# OUT'")
    outputs = "# OUT: six hours of results\n"
    opened(repo, files={"lib.py": lib(100, extra=outputs), ".gitattributes": "lib.py filter=strip\n"})
    attempt(repo, 110)
    assert repo.read("lib.py") == lib(100, extra=outputs)
    assert (attempt(repo, 90, extra=outputs)["notes"], repo.read("lib.py")) == ([], lib(90, extra=outputs))
    repo.cli("stop")
    assert repo.read("lib.py") == lib(100, extra=outputs)


def test_recovering_an_edit_undoes_no_later_keep(repo):
    dropped = attempt(opened(repo), 100, extra="# an idea\n")
    attempt(repo, 90)
    recover(repo, dropped["notes"], "put back")
    assert repo.read("lib.py") == lib(90, extra="# an idea\n")
    assert "lists them" in repo.cli("recover", "../elsewhere", code=2).stderr


def test_a_repository_made_by_the_agent_is_moved_out_whole(repo):
    opened(repo, scope="lib.py, vendor/", files={"vendor/a.py": ""})
    ForkedRepo.create(repo.path / "vendor/clone").commit({"work": "theirs"})
    answer = attempt(repo, 90)
    assert (answer["status"], repo.git("status", "--porcelain")) == ("rejected", "")
    folder = re.search(r"saved in (.+)", answer["notes"][0])[1]
    assert Path(folder, "vendor/clone/work").read_text() == "theirs"
