import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pexpect
import pytest
from rich.console import Console

from autoimprove.journal.experiment import Experiment
from autoimprove.journal.live import Activity, LiveStatus, publish
from autoimprove.journal.state import RunState
from autoimprove.objectives.choose import summary_of
from autoimprove.spec.goal import Stop
from autoimprove.text import strip_escapes
from autoimprove.ui.curve import Axis, axis_labels, curve
from autoimprove.ui.dashboard import dashboard
from autoimprove.ui.follow import Follower
from autoimprove.ui.progress import run_progress
from tests.ui.runs import Journal, in_terminal

LOOP = """
import sys, time
from pathlib import Path
from autoimprove.journal.live import Activity, LiveStatus
from autoimprove.journal.file import load_state
from autoimprove.system.store import Store
from autoimprove.ui.progress import run_progress

state = load_state(Store(Path.cwd()))
with run_progress(to_stderr=False) as progress:
    progress.decided(state, state.kept[0])
    progress.live_status(state, LiveStatus(90, (Activity(0, 5, "usage limit", title="[/]", until=time.time() + 600),)))
    with progress.paused():
        progress.notice("heard " + input("Hint? "))
print("rich loaded:", "rich" in sys.modules)
"""


def test_a_terminal_gets_a_footer_that_steps_aside_for_a_question(journal, repo):
    journal.typical()
    with in_terminal(repo, sys.executable, "-c", LOOP) as terminal:
        terminal.expect_exact("Hint? ")
        drawn = terminal.before
        terminal.sendline("cache")
        terminal.expect_exact("heard cache")
        terminal.expect_exact("rich loaded: True")
    for part in ("Cache the tokens", "usage limit, going on in 10m00s", "[/]", "4 of 10", "58m30s left"):
        assert part in strip_escapes(drawn)
    assert drawn.rindex("\x1b[?25h") > drawn.rindex("\x1b[?25l"), "the cursor is back for the question"


def test_a_pipe_gets_plain_lines_without_rich(journal, repo):
    journal.typical()
    done = subprocess.run([sys.executable, "-c", LOOP], cwd=repo.path, input=b"x\n", capture_output=True)
    text = done.stdout.decode()
    assert "Cache the tokens" in text and "going on in 10m00s" in text
    assert "\x1b" not in text and "rich loaded: False" in text


def test_lines_from_many_threads_wait_for_the_pause_and_arrive_whole(capsys):
    experiments = [Experiment(id, "Change", "error") for id in range(1, 201)]
    with run_progress(to_stderr=True) as progress, progress.paused(), ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda each: progress.decided(RunState(), each), experiments))
        assert capsys.readouterr() == ("", "")
    out, err = capsys.readouterr()
    assert not out
    assert sorted(int(line.split()[0][1:]) for line in err.splitlines()) == list(range(1, 201))


def test_a_wait_is_announced_once(capsys):
    with run_progress(to_stderr=False) as progress:
        for _ in range(3):
            progress.live_status(
                RunState(), LiveStatus(1, (Activity(0, 1, "usage limit", until=time.time() + 60),))
            )
    assert capsys.readouterr().out.count("usage limit") == 1


@pytest.mark.parametrize(("width", "height"), [(80, 24), (40, 18), (200, 60)])
def test_the_dashboard_fits_with_every_rule_and_many_workers(repo, width, height):
    journal = Journal(repo, stop=Stop(budget_s=400, rounds=80, stale=40, cost_usd=5, target=50)).typical()
    live_status = LiveStatus(
        100, tuple(Activity(n, n + 5, "proposing", title="漢字" * 60) for n in range(16))
    )
    console = Console(width=width, height=height, color_system=None)
    with console.capture() as screen:
        console.print(dashboard(journal.state, live_status, width, height))
    text = screen.get()
    assert len(text.splitlines()) <= height
    assert all(part in text for part in ("#4", "#5  proposing", "more workers", "budget", "target"))
    assert text.count("●") == (2 if height >= 24 else 0)


def test_watch_follows_a_run_to_its_end(journal, repo):
    with in_terminal(repo, "sh", "-c", "read go; autoimprove watch") as terminal:
        with journal.store.lock():
            publish(journal.store, LiveStatus(5, (Activity(0, 1, "measuring, run 3"),)))
            terminal.sendline()
            terminal.expect_exact("measuring, run 3")
            journal.typical()
            terminal.expect_exact("Skip long input")
            journal.finish()
        terminal.expect_exact("19.0% better")
        terminal.expect(pexpect.EOF)
    assert terminal.exitstatus == 0


def test_q_leaves_the_run_going(journal, repo):
    with journal.store.lock(), in_terminal(repo, "autoimprove", "watch") as terminal:
        terminal.expect_exact("q to leave")
        terminal.send("q")
        assert "autoimprove stop" in terminal.read()
    assert terminal.exitstatus == 0 and not journal.store.stop_request.exists()


def test_watch_json_waits_and_prints_one_summary(journal, repo):
    with journal.store.lock():
        journal.add("Early")
        child = repo.start("watch", "--json")
        assert "Early" in child.stderr.readline()
        journal.add("Late", "kept", 80.0)
        journal.finish()
    out, err = child.communicate(timeout=60)
    assert json.loads(out)["state"] == "finished"
    assert "Late" in err and "Early" not in err


def test_following_starts_again_after_fresh(finished, repo):
    follower = Follower(finished.store)
    assert len(follower.update().experiments) == 4
    finished.store.archive("first")
    Journal(repo, run_id="second").typical().typical()
    assert (follower.update().run_id, len(follower.state.experiments)) == ("second", 8)


def test_a_gain_measured_on_a_slowed_machine_is_still_drawn_and_told_as_a_gain(journal):
    journal.add("Faster", "kept", 135.0, baseline_score=150.0, commit="a")
    journal.add("Faster again", "kept", 40.0, baseline_score=50.0, parent="a", commit="b")
    journal.add(
        "Late, from the start", "discarded", 210.0, baseline_score=200.0, parent=journal.state.base_commit
    )
    assert [point.level for point in curve(journal.state).points] == pytest.approx([90, 72, 105])
    assert summary_of(journal.state).lead.figure == "28.0% better"


def test_one_disaster_does_not_flatten_the_curve(journal):
    journal.typical().add("Disaster", score=1e6)
    axis = curve(journal.state).axis
    assert axis.height(100) - axis.height(80) > 0.6
    assert axis.holds(93) and not axis.holds(1e6)


@pytest.mark.parametrize(
    "values", [[0], [5, 5], [-3, 2], [1e-9, 2e-9], [1, 5000], [1e9, 1e9 + 1], [1e-30, 1e30]]
)
def test_any_axis_has_a_few_distinct_labels(values):
    axis = Axis.around(values)
    labels = axis_labels(axis.ticks())
    assert 2 <= len(set(labels)) == len(labels) <= 12
    assert all(0 < axis.height(value) < 1 for value in values)
