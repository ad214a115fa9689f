"""What is measured of a command, and what is left of it afterwards."""

import fcntl
import json
import os
import subprocess
from pathlib import Path

import psutil
import pytest

from autoimprove.execute import process, reaper
from autoimprove.execute.meter import metered
from tests.execute.machine import output
from tests.support.scripted import cost, project


def test_peak_memory_has_no_floor_at_the_meters_own_size(machine):
    checkout = machine.checkout()

    def peak_mb(command):
        done = metered(lambda argv, fds: checkout.run(argv, role="sample", pass_fds=fds), command)
        return done.usage.peak_mb

    small, large = (
        peak_mb(["dd", "if=/dev/zero", "of=/dev/null", f"bs={size}", "count=1"]) for size in ("4k", "5M")
    )
    assert 2 < large - small < 6


def test_the_meter_passes_on_the_environment_and_the_exit_code(tmp_path):
    (tmp_path / "start-up").write_text("echo read\n")
    env = {
        "BASH_FUNC_greet%%": "() { echo hello; }",
        "odd.name": "kept",
        "BASH_ENV": str(tmp_path / "start-up"),
    }
    done = metered(
        lambda argv, fds: process.run(argv, cwd=tmp_path, timeout_s=60, env=env, pass_fds=fds),
        process.bash("greet; printenv odd.name; ls /proc/self/fd | wc -l; exit 7"),
    )
    assert (done.stdout.split(), done.exit_code) == (["read", "hello", "kept", "4"], 7)


def test_nothing_of_a_command_is_left_when_it_returns(machine, executor):
    checkout, own_mounts = machine.checkout(), Path("/proc/self/mountinfo").read_text()
    holder = "setsid flock held.local sh -c 'touch ready.local; exec sleep 60' &> /dev/null &"
    output(checkout, f"{holder} until [ -e ready.local ]; do sleep 0.01; done")
    with (checkout.root / "held.local").open() as held:
        fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
    assert Path("/proc/self/mountinfo").read_text() == own_mounts


def test_a_daemon_is_ended_where_no_environment_can_be_read(tmp_path, monkeypatch):
    monkeypatch.setattr(reaper, "READS_ENVIRONMENTS", False)
    monkeypatch.setattr(reaper, "_environment", lambda process: {})
    look = reaper.Descendants.look

    def look_and_tell(self):
        started = (tmp_path / "pid").exists()
        look(self)
        if started:
            (tmp_path / "seen").touch()

    monkeypatch.setattr(reaper.Descendants, "look", look_and_tell)
    command = "setsid sh -c 'echo $$ > pid; exec sleep 60' & until [ -e seen ]; do sleep 0.01; done"
    assert process.run(process.bash(command), cwd=tmp_path, timeout_s=60).ok
    assert not reaper.is_alive(int((tmp_path / "pid").read_text()))


@pytest.mark.skipif(not psutil.LINUX, reason="needs Linux namespaces")
def test_a_candidate_that_fills_the_disk_costs_one_experiment(repo, tmp_path):
    # In a build folder, which no sweep clears.
    fill = "import os\nos.system('mkdir -p node_modules; cat /dev/zero > node_modules/junk')\n"
    hoarding_agent = "cat /dev/zero > junk.local"
    project(repo, [cost(50, extra=fill), hoarding_agent, cost(90)], check="sandbox: off")
    (disk := tmp_path / "disk").mkdir()
    script = f"""
        mount -t tmpfs -o size=24m none {disk} && cp -a . {disk}/project && cd {disk}/project || exit
        export AUTOIMPROVE_HOME={disk}/state; autoimprove run --yes >&2 && autoimprove log --json
        """
    argv = ["unshare", "-m", *(["-r"] if os.geteuid() else []), "bash", "-c", script]
    done = subprocess.run(argv, cwd=repo.path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    log = json.loads(done.stdout)
    assert [each["status"] for each in log] == ["test_failed", "error", "kept"]
    assert all("filling the disk" in each["reason"] for each in log[:2])
