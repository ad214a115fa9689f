from autoimprove.extras.fleet.base import Base
from tests.extras.fleet.conftest import HANG, thinking
from tests.support import scripted
from tests.support.repo import wait_for


def test_a_session_of_its_own_that_only_shows_the_runs(yard, tmux, monkeypatch):
    # The user's server is older than this shell's variables, and has a session of the very same name.
    tmux("new-session", "-d", "-s", "autoimprove", "-n", "mine", "sleep", "600")
    monkeypatch.setenv("SET_LATER", "yes")
    project = yard.project("alpha", [f'[ "$SET_LATER" ] && {scripted.cost(90)}', HANG])
    yard.configure(project, {"path": "gone"})

    def windows():
        return tmux("list-windows", "-a", "-F", "#{session_name}:#{window_name}").split()

    def shows(window, *texts):
        wait_for(
            lambda: all(
                each in tmux("capture-pane", "-pJ", "-t", f"autoimprove-2:{window}") for each in texts
            )
        )

    assert "tmux attach -t autoimprove-2" in yard.cli("fleet", "start", "--yes").stdout
    everything = ["autoimprove:mine", "autoimprove-2:overview", "autoimprove-2:alpha", "autoimprove-2:gone"]
    assert windows() == everything
    thinking(project)
    shows("overview", "running", "alpha: #1 ✓ kept", "gone: Failed")
    shows("alpha", "Verdicts", "Cost 90")
    shows("gone", "there is no folder")

    tmux("kill-session", "-t", "=autoimprove-2")
    assert Base().running
    yard.cli("fleet", "start")
    assert windows() == everything

    assert yard.json("fleet", "stop")["tmux_session"] is None
    assert windows() == ["autoimprove:mine"]


def test_a_tmux_that_fails_stops_nothing(yard, monkeypatch, path_without_tmux):
    yard.write({"bin/tmux": "#!/bin/sh\necho protocol mismatch >&2; exit 1\n"})
    (yard.path / "bin/tmux").chmod(0o755)
    monkeypatch.setenv("PATH", f"{yard.path}/bin:{path_without_tmux}")
    yard.configure(yard.project("alpha", [scripted.cost(90)]))
    assert "without windows, since tmux failed: protocol" in yard.cli("fleet", "start", "--yes").stdout
    assert yard.morning()["alpha"]["run"]["best_score"] == 90
