"""Machines that differ from the usual one: an old git, a blocked sandbox, spaces in paths, no git-lfs, macOS."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from autoimprove.errors import NotReady
from autoimprove.execute import landlock, sandbox_advice, seatbelt
from autoimprove.execute.access import Access
from autoimprove.system import project
from tests.execute.machine import Machine, needs_bubblewrap, output, run
from tests.support import scripted
from tests.support.repo import wait_for

needs_lfs = pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
ONE_GAIN = [scripted.cost(90)]


@pytest.fixture
def programs(tmp_path):
    """Makes an environment whose PATH has these programs replaced by shell code, or removed for None."""

    def replace(scripts):
        folder = tmp_path / "bin"
        folder.mkdir()
        own, *others = os.get_exec_path()
        for program in (each for other in others for each in Path(other).iterdir()):
            if program.name not in scripts:
                (folder / program.name).symlink_to(program)
        for name, script in scripts.items():
            if script:
                (folder / name).write_text(f"#!/bin/sh\n{script}\n")
                (folder / name).chmod(0o755)
        return {"PATH": f"{own}{os.pathsep}{folder}"}

    return replace


def flat(text):
    return " ".join(text.split())


@pytest.mark.parametrize(
    ("git", "said"),
    [
        ("echo 'git version 2.24.3 (Apple Git-128)'", "git 2.24.3 is too old: autoimprove needs 2.25"),
        ("echo 'git version 2.9.5'", "git 2.9.5 is too old"),
        ("echo 'xcrun: error: invalid active developer path' >&2; exit 1", "git does not run: xcrun"),
        (None, "git is not installed"),
    ],
)
def test_a_git_that_will_not_do_is_named(git, said, repo, programs):
    scripted.project(repo, ONE_GAIN)
    assert said in flat(repo.cli("run", "--yes", env=programs({"git": git}), code=3).output)


def test_a_sandbox_that_apparmor_blocks_is_named_with_the_remedy(repo, programs):
    env = programs({"bwrap": "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1"})
    scripted.project(repo, ONE_GAIN, test=None, run=scripted.LIGHT_RUN)
    said = flat(repo.cli("run", "--yes", env=env).output)
    assert "AppArmor blocks bubblewrap (bwrap: setting up uid map" in said and "apparmor_parser -r" in said
    assert "Landlock" in said and repo.json("status")["best_score"] == 90


def test_with_no_sandbox_at_all_nothing_runs_unless_it_is_switched_off(repo, isolated, programs, monkeypatch):
    monkeypatch.setenv("PATH", programs({"bwrap": None})["PATH"])
    monkeypatch.setattr(landlock, "find", lambda instead_of: None)
    machine = Machine(repo, isolated)
    for mode in ("auto", "strict"):
        with pytest.raises(NotReady, match="bubblewrap is not installed") as refusal:
            run(machine.checkout(sandbox=mode), "touch ~/ran")
        assert "`sandbox: off`" in refusal.value.remedy and not (isolated / "ran").exists()
    assert run(machine.checkout(sandbox="off"), "touch ~/ran").ok and (isolated / "ran").exists()


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"kernel/apparmor_restrict_unprivileged_userns": "1"}, "AppArmor blocks"),
        ({"kernel/unprivileged_userns_clone": "0"}, "sysctl -w kernel.unprivileged_userns_clone=1"),
        ({"user/max_user_namespaces": "0"}, "sysctl -w user.max_user_namespaces="),
        ({"kernel/apparmor_restrict_unprivileged_userns": "0"}, "A container"),
    ],
)
def test_the_kernels_settings_tell_what_blocked_a_sandbox(settings, said, repo, monkeypatch):
    monkeypatch.setattr(sandbox_advice, "_SYSCTL", repo.write(settings).path)
    advice = " ".join(sandbox_advice.why_blocked("bwrap: No permissions to create new namespace"))
    assert said in advice and "No permissions" in advice


@needs_bubblewrap
def test_a_command_with_a_sandbox_of_its_own_gets_advice(repo):
    nested = "echo 'sandbox-exec: sandbox_apply: Operation not permitted' >&2; exit 1"
    scripted.project(repo, ONE_GAIN, run=nested)
    assert "--disable-sandbox" in repo.cli("run", "--yes", "--answer", "eval=quit", code=3).output


@needs_bubblewrap
def test_the_sandbox_leaves_sockets_shared_memory_and_devices_usable(repo, isolated):
    # The same devices as outside, and a GPU's among them if there is one.
    check = f"""\
        import multiprocessing, os
        from multiprocessing.shared_memory import SharedMemory
        if __name__ == "__main__":
            with multiprocessing.Manager() as manager:
                assert manager.dict(a=1)["a"] == 1
            SharedMemory(create=True, size=4096).unlink()
            assert sorted(os.listdir("/dev")) == {sorted(os.listdir("/dev"))}
            assert open("/dev/zero", "r+b", buffering=0).read(1) == b"\\0"
            assert os.listdir("/sys/devices") and os.path.isdir("/proc/driver")
        """
    repo.commit({"check.py": check})
    output(Machine(repo, isolated).checkout(), "python3 check.py")


def test_workspaces_avoid_a_space_and_confirmations_stay_where_they_were(repo, isolated):
    data = isolated / "Application Support"
    env = {"AUTOIMPROVE_HOME": "", "XDG_DATA_HOME": str(data)}
    scripted.light_project(repo, ONE_GAIN * 2, stop="rounds: 1", run=f"cd $PWD && {scripted.LIGHT_RUN}")
    assert repo.json("run", "--yes", env=env)["best_score"] == 90
    assert len(list(data.glob("autoimprove/confirmations/*.json"))) == 1
    assert sum(repo.json("run", "--rounds", "2", env=env)["counts"].values()) == 2


def test_a_home_folder_with_a_space_holds_no_workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "Ada Lovelace"))
    monkeypatch.delenv("AUTOIMPROVE_HOME")
    folder = project.work_home()
    assert " " not in str(folder) and folder.stat().st_mode & 0o777 == 0o700


@needs_lfs
def test_lfs_files_reach_the_workspace_and_a_missing_git_lfs_gets_a_remedy(repo, programs):
    repo.git("lfs", "install", "--local", "--skip-repo")
    files = {".gitattributes": "*.bin filter=lfs -text\n", "data.bin": "weights\n"}
    scripted.light_project(
        repo, ONE_GAIN, files=files, test=f"grep -qx weights data.bin && {scripted.LIGHT_TEST}"
    )
    said = flat(repo.cli("run", "--yes", env=programs({"git-lfs": None}), code=3).output)
    assert "uses Git LFS, but git-lfs is not on PATH" in said and "filter-process" not in said
    assert repo.json("run", "--yes")["best_score"] == 90


def test_lfs_pointers_that_git_knows_nothing_of_get_a_warning(repo, programs):
    scripted.light_project(
        repo, ONE_GAIN, files={".gitattributes": "*.bin filter=lfs\n", "data.bin": "version"}
    )
    said = flat(repo.cli("run", "--yes", env=programs({"git-lfs": None})).output)
    assert "workspaces lack the content of data.bin. Install git-lfs" in said


def test_the_macos_profile_has_the_same_policy():
    paths = {"/u/work": "write", "/u": "layer", "/u/.ssh": "hide", "/u/work/data": "read"}
    rules = seatbelt.profile(Access({Path(path): rule for path, rule in paths.items()}, False)).splitlines()
    # The last rule that matches wins.
    in_order = [
        "(deny file-write*)",
        "(deny network*)",
        '(allow network-outbound (remote ip "localhost:*"))',
        '(deny file-read-data file-write* (subpath "/u/.ssh"))',
        '(allow file-read* file-write* (subpath "/u/work"))',
        '(allow network* (local unix-socket (subpath "/u/work")))',
        '(deny file-write* (subpath "/u/work/data"))',
    ]
    assert [rule for rule in rules if rule in in_order] == in_order
    assert not any('"*:*"' in rule for rule in rules) and '"*:*"' in seatbelt.profile(Access({}, True))


@pytest.mark.slow
def test_under_sandbox_exec_a_command_dies_with_the_engine(tmp_path, programs):
    env = programs({"bwrap": None, "sandbox-exec": 'shift 2; exec "$@"'})
    engine = (
        "import pathlib; from autoimprove.execute import access, executor, executors, layers\n"
        "command = executor.Command(['sh', '-c', 'sleep 60 & echo $! > pid; wait'], pathlib.Path.cwd(), 60)\n"
        "executors.available().run(command, access.Access({}, False), layers.Stack())"
    )
    with subprocess.Popen([sys.executable, "-c", engine], cwd=tmp_path, env=os.environ | env) as parent:
        pid = tmp_path / "pid"
        sleeper = psutil.Process(int(wait_for(lambda: pid.exists() and pid.read_text())))
        parent.kill()

    def ended():
        try:
            return sleeper.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(ended, seconds=20)
