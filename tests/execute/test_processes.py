"""What is measured of a command, and what is left of it afterwards."""

import fcntl
from pathlib import Path

import pytest

from autoimprove.execute import process, reaper
from autoimprove.execute.meter import metered
from tests.execute.machine import output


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


@pytest.mark.slow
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
