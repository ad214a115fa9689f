import shutil
import subprocess

import pytest

from autoimprove.ui.view import View
from autoimprove.ui.whole_change import read_change
from tests.ui.runs import Journal

MODULE = "".join(f"line {each}\n" for each in range(40))


@pytest.fixture
def run(repo):
    """Two kept changes on the run's branch, with the user back on main."""
    repo.commit({"old name.py": MODULE, "gone.py": "gone\n", "link": "file\n"})
    journal = Journal(repo)
    repo.git("switch", "-qc", journal.state.branch)
    repo.git("mv", "old name.py", 'new "é".py')
    journal.add("Rename", "kept", 85.0, files={'new "é".py': MODULE.replace("line 2\n", "two\n")})
    repo.git("rm", "-q", "gone.py", "link")
    (repo.path / "link").symlink_to("code.py")
    journal.add("Tabulate", "kept", 80.0, files={"table.bin": "\0\1", "table.py": "a\nb\n"})
    repo.git("switch", "-q", "main")
    return journal.finish()


def test_show_lists_the_files_the_shares_and_a_diff_that_applies(run, repo):
    shown = repo.json("show")
    assert [tuple(value for key, value in each.items() if key != "untested") for each in shown["files"]] == [
        ("gone.py", "gone.py", "deleted", 0, 1),
        ("link", "link", "modified", 1, 1),
        ('new "é".py', "old name.py", "renamed", 1, 1),
        ("table.bin", "table.bin", "added", None, None),
        ("table.py", "table.py", "added", 2, 0),
    ]
    figures = [(each["share_pct"], each["added"], each["removed"]) for each in shown["changes"]]
    assert figures == [(75, 1, 1), (25, 3, 2)]
    argv = ["git", "apply", "--check", "--exclude=table.bin"]
    subprocess.run(argv, cwd=repo.path, input=shown["diff"], text=True, check=True)
    text = repo.cli("show").stdout
    for part in (
        "5 files, +4 −3",
        'old name.py → new "é".py',
        "75%  +1 −1  Rename",
        "autoimprove apply",
        "+two",
    ):
        assert part in text


def test_one_giant_file_is_cut_and_the_code_is_not(journal, repo):
    journal.add("Generate", "kept", 90.0, files={"a.txt": "x\n" * 50_000, "z.py": MODULE})
    giant, code = read_change(repo.path, journal.state, diff_bytes=2000).files
    assert giant.diff.truncated and giant.size.added == 50_000 and len(giant.diff.text) < 2000
    assert not code.diff.truncated and code.diff.text.endswith("+line 39\n")


def test_shares_come_from_paired_gains_so_drift_does_not_move_them(journal, repo):
    journal.add("Busy minute", "kept", 180.0, baseline_score=200.0)
    journal.add("Quiet minute", "kept", 60.0, baseline_score=90.0)
    shares = [each.share for each in read_change(repo.path, journal.state).parts]
    assert shares == pytest.approx([0.25, 0.75])


def test_without_the_repository(run, repo):
    shutil.rmtree(repo.path / ".git")
    assert "no longer holds the commits" in repo.cli("show").stdout
    assert "no longer holds the commits" in repo.cli("report", "-o", "-").stdout


def test_once_applied_no_view_advises_it(run, repo):
    assert "not applied yet" in repo.cli("report", "-o", "-").stdout
    repo.cli("apply", "--through", "1")
    text = repo.cli("status").stdout
    assert "main has 1 of the 2 kept changes" in text and "autoimprove apply" in text
    repo.cli("apply")
    for view in ("status", "show", "report -o -"):
        text = repo.cli(*view.split()).stdout
        assert "main has every kept change" in text and "autoimprove apply" not in text
    repo.git("reset", "-q", "--hard", run.state.base_commit)
    assert "autoimprove apply" in repo.cli("status").stdout


def test_a_squash_merge_counts_even_after_more_work(run, repo):
    repo.commit({"old name.py": MODULE + "mine\n"})
    assert not View.of(run.state, repo.path).arrival.present
    repo.git("merge", "--squash", run.state.branch)
    repo.commit({'new "é".py': repo.read('new "é".py') + "more\n"})
    objects = repo.git("count-objects")
    assert View.of(run.state, repo.path).arrival.present == {1, 2}
    assert repo.git("count-objects") == objects


def test_other_edits_to_the_same_lines_do_not_count_and_apply_is_not_advised(journal, repo):
    journal.add("Cache", "kept", 90.0, files={"code.py": "cache = {}\n"})
    repo.git("reset", "-q", "--hard", journal.state.base_commit)
    repo.commit({"code.py": "mine = 1\n"})
    journal.finish()
    text = repo.cli("status").stdout
    assert "the kept changes conflict with main in code.py" in text and "autoimprove apply" not in text


def test_on_the_runs_own_branch_the_command_leaves_it_first(run, repo):
    repo.git("switch", "-q", run.state.branch)
    command = repo.json("show")["apply_command"]
    assert command == "git switch main && autoimprove apply"
    subprocess.run(command, shell=True, cwd=repo.path, check=True, capture_output=True)
    assert repo.json("show")["apply_command"] is None
