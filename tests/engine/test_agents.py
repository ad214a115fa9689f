"""What the engine does about its agent: repairs, outages, money and being stuck."""

import subprocess
import sys
import time

import pexpect
import pytest

import autoimprove
from autoimprove import Agent, Proposal, Provider, ProviderError
from autoimprove.agent.provider import NoAnswer
from autoimprove.engine import retry
from autoimprove.providers.money import DEFAULT_CAP_USD
from autoimprove.system import confirmations
from autoimprove.system.project import Project
from tests.support.forked import Terminal
from tests.support.scripted import brief, cost, lib, light_project, run, statuses


class Scripted(Provider):
    """Each turn is an error to raise, or the text of lib.py."""

    uses_model = True

    def __init__(self, *turns):
        super().__init__(Agent(provider="scripted"))
        self.turns, self.calls = list(turns), []

    def propose(self, brief, workspace):
        self.calls.append((workspace.experiment, brief, (workspace.path / "lib.py").read_text(), time.time()))
        workspace.spend(1.0)
        turn = self.turns.pop(0)
        if isinstance(turn, Exception):
            (workspace.path / "lib.py").write_text("half an edit")
            raise turn
        (workspace.path / "lib.py").write_text(turn)
        return Proposal(title=f"Turn {len(self.calls)}", tokens_in=10)


@pytest.fixture
def drive(repo, monkeypatch):
    monkeypatch.setattr(retry, "FIRST_WAIT_S", 0.0001)

    def drive(provider, stop, **settings):
        light_project(repo, [], stop=stop, **settings)
        return autoimprove.run(repo.path / "improve.md", provider=provider, yes=True), repo.json("log")

    return drive


def test_one_repair_turn_within_the_same_experiment(drive):
    provider = Scripted(lib(90, body="0"), lib(90), lib(80, body="1"), lib(80, body="2"))
    _, log = drive(provider, "rounds: 2", test="python3 check.py")
    assert [(each["status"], each["title"], each["cost_usd"], each["tokens_in"]) for each in log] == [
        ("kept", "Turn 1", 2, 20),
        ("test_failed", "Turn 3", 2, 20),
    ]
    experiment, text, files, _ = provider.calls[1]
    assert (experiment, files) == (1, lib(90, body="0")) and "double is broken" in text


def test_outages_retry_the_same_experiment_and_count_for_nothing(drive):
    reset = time.time() + 4
    down, limited = (
        ProviderError("503", kind="transient"),
        ProviderError("limit", kind="limit", retry_at=reset),
    )
    provider = Scripted(down, limited, down, lib(90))
    summary, log = drive(provider, "rounds: 1\nstale: 1")
    assert (statuses(log), summary["cost_usd"]) == (["kept"], 4)
    assert {(call[0], call[2]) for call in provider.calls} == {(1, lib(100))}
    assert provider.calls[2][3] >= reset


@pytest.mark.parametrize(
    ("errors", "words"),
    [
        ([ProviderError("bad key")], "bad key"),
        ([ProviderError("503", kind="transient")] * 12, "after 12 tries"),
    ],
)
def test_a_provider_that_fails_for_good_ends_the_run_with_its_gain_verified(drive, errors, words):
    summary, log = drive(Scripted(lib(90), *errors), "rounds: 5")
    assert (summary["stop_reason"], len(log), summary["verified"]["holds"]) == ("provider_failed", 1, True)
    assert words in summary["stop_detail"]


def test_a_provider_that_raises_is_an_error_not_a_traceback(drive):
    _, log = drive(Scripted(KeyError("oops")), "rounds: 1")
    assert statuses(log) == ["error"] and "oops" in log[0]["reason"]


class Priced(Scripted):
    def knows_price(self):
        return True

    def propose(self, brief, workspace):
        workspace.spend(DEFAULT_CAP_USD / 2 - 1)
        return super().propose(brief, workspace)


def test_a_known_price_brings_a_default_cap_that_counts_drafting_too(repo, capfd):
    provider = Priced(*map(lib, (90, 80, 70, 60)))
    file = light_project(repo, [], stop="rounds: 9").path / "improve.md"
    confirmations.remember(Project(repo.path), "drafting-cost", DEFAULT_CAP_USD / 2)
    for again, calls in ((False, 1), (False, 1), (True, 3)):
        summary = autoimprove.run(file, provider=provider, yes=True, again=again)
        assert (summary["stop_reason"], len(provider.calls)) == ("cost", calls)
    assert len(summary["nights"]) == 2 and "capped at $25" in capfd.readouterr().err


def test_a_review_that_gets_no_answer_costs_one_experiment(drive):
    class Reviewing(Scripted):
        reviews_by_default = True

        def ask(self, prompt, workspace):
            if "COST = 90" in prompt:
                raise NoAnswer("The prompt was blocked.")
            return "VERDICT: PASS"

    _, log = drive(Reviewing(lib(90), lib(90, extra="# Again.\n"), lib(80)), "rounds: 2")
    assert [(each["status"], each["reviewed"]) for each in log] == [("error", False), ("kept", True)]


def test_five_identical_failures_end_the_run(repo):
    summary, log = run(light_project(repo, ["echo no such module; exit 1"] * 6), code=1)
    assert (summary["stop_reason"], statuses(log)) == ("provider_failed", ["error"] * 5)


def test_exit_75_is_tried_again_and_a_slow_proposal_is_cut_off(repo):
    steps = [f"test -e $OUTSIDE/tried || {{ touch $OUTSIDE/tried; exit 75; }}; {cost(90)}", "sleep 600"]
    _, log = run(light_project(repo, steps, agent="timeout: 2s"))
    assert statuses(log) == ["kept", "error"] and "timed out" in log[1]["reason"]


def test_the_cost_cap_holds_across_resumes(repo):
    paid = [
        f"{cost(value)}; echo '{{\"cost_usd\": 0.4}}' > $AUTOIMPROVE_RESULT" for value in range(99, 90, -1)
    ]
    light_project(repo, paid, stop="cost: $1")
    run(repo, "--rounds", "2")
    summary, log = run(repo)
    assert (summary["stop_reason"], summary["cost_usd"], len(log)) == ("cost", pytest.approx(1.2), 3)


def test_an_unknown_cost_is_never_taken_for_free(repo):
    summary, _ = run(light_project(repo, [cost(90)], stop="cost: 1"), code=1)
    assert summary["cost_usd"] is None and "cost_usd" in summary["stop_detail"]


def stuck_steps():
    return [cost(value, body="0") for value in (1, 2, 3)] + [cost(90)]


def test_stuck_can_stop_the_run_and_steers_the_next_brief(repo):
    summary, log = run(light_project(repo, stuck_steps(), stop="rounds: 4\nstuck: stop"))
    assert (summary["stop_reason"], len(log)) == ("stuck", 3)
    _, log = run(repo.write({"improve.md": repo.read("improve.md").replace("stuck: stop", "")}))
    assert [each["stuck"] for each in log] == [False, False, True, False]
    assert "different kind of idea" in brief(repo, 4) and "different kind" not in brief(repo, 3)


def test_stuck_in_a_terminal_asks_for_a_hint(repo):
    light_project(repo, stuck_steps())
    terminal = Terminal(repo)
    terminal.expect("Go ahead")
    terminal.sendline("")
    terminal.expect("Type a hint")
    terminal.sendline("Leave double alone")
    terminal.expect(pexpect.EOF)
    assert terminal.wait() == 0
    assert "Leave double alone" in brief(repo, 4)


def test_an_outside_provider_is_found_through_the_entry_point(repo, tmp_path):
    plugin = f"""
        import autoimprove

        class Mine(autoimprove.Provider):
            def propose(self, brief, workspace):
                (workspace.path / "lib.py").write_text({lib(42)!r})
                return autoimprove.Proposal(title="Mine")
    """
    site = type(repo)(tmp_path / "site")
    site.write({"mine.py": plugin, "mine-1.dist-info/METADATA": "Name: mine\nVersion: 1\n"})
    site.write({"mine-1.dist-info/entry_points.txt": "[autoimprove.providers]\nmine = mine:Mine\n"})
    summary = light_project(repo, ["true"]).json(
        "--yes", "--provider", "mine", env={"PYTHONPATH": str(site.path)}
    )
    assert summary["best_score"] == 42


def test_the_machine_is_kept_awake_during_a_run(repo, tmp_path, monkeypatch):
    tools = type(repo)(tmp_path / "tools")
    tools.write({"caffeinate": f'#!/bin/sh\necho $$ > {tmp_path}/awake\nshift\nexec "$@"\n'})
    (tools.path / "caffeinate").chmod(0o755)
    monkeypatch.setenv("PATH", str(tools.path), prepend=":")
    _, log = run(light_project(repo, [f"kill -0 $(cat $OUTSIDE/awake) && {{ {cost(90)}; }}"]))
    assert statuses(log) == ["kept"]
    assert subprocess.run(["bash", "-c", f"kill -0 {repo.read('../awake')}"], capture_output=True).returncode


def test_the_public_api_is_explicit_and_importing_it_does_no_work():
    assert all(getattr(autoimprove, name) for name in autoimprove.__all__)
    code = "import sys, autoimprove; print([name for name in sys.modules if name.startswith('autoimprove.')])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
