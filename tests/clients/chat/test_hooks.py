"""The hooks hold the chat that drives a run, and no other, and never for ever."""

import json
import os
import subprocess
import sys
import time

import pytest

from autoimprove.cli.hook_entry import EVENTS, possible_homes
from autoimprove.clients.chat.hooks import reply_to
from autoimprove.clients.step import marker
from autoimprove.system.project import home
from tests.clients.step.stepping import attempt, opened, project
from tests.support.repo import Repo


def hook(repo, event, chat="driver", **payload):
    """The reply while a run is open."""
    given = {"session_id": chat, "cwd": str(repo.path), **payload}
    return reply_to(event, given, *marker.find(str(repo.path))) or ""


def printed(repo, event, env=None, **payload):
    """The same from the command, as an agent calls it."""
    given = json.dumps({"session_id": "driver", "cwd": str(repo.path), **payload})
    return repo.cli("hook", event, stdin=given, env=env).stdout


def holds(repo, **options):
    return "decision" in hook(repo, "stop", **options)


def test_stop_holds_the_driver_until_it_idles_or_a_rule_fires(repo, tmp_path):
    opened(repo, stop="rounds: 2\nbudget: 10m")
    (tmp_path / "other.jsonl").write_text("a chat about something else")
    assert not holds(repo, chat="other", transcript_path=str(tmp_path / "other.jsonl"))
    assert printed(repo, "stop", env={"AUTOIMPROVE_PROCESS": "1"}) == ""
    assert json.loads(printed(repo, "stop"))["decision"] == "block"
    assert [holds(repo) for _ in range(3)] == [True, True, False]
    attempt(repo, 90)
    assert not holds(repo, chat="other")
    assert "autoimprove next" in hook(repo, "stop")["reason"]

    journal = repo.path / ".autoimprove/journal.jsonl"
    os.utime(journal, (time.time() - 700,) * 2)
    assert list(hook(repo, "stop")) == ["systemMessage"]
    journal.touch()
    attempt(repo, 80)
    assert printed(repo, "stop") == ""


def test_the_hooks_are_silent_while_the_checkout_is_on_another_branch(repo):
    opened(repo).git("checkout", "-q", "main")
    assert [hook(repo, event) for event in ("stop", "sessionstart", "precompact")] == ["", "", ""]


def test_the_driver_is_reminded_and_kept_from_the_holdout_and_others_are_warned(repo):
    check = "holdout: head -1 lib.py | cut -c 8-\nholdout-files: data/cases.txt"
    project(repo, check=check, files={"data/cases.txt": "x"})
    repo.cli("start", "--yes", env={"CLAUDE_CODE_SESSION_ID": "driver"})

    restored = json.loads(printed(repo, "sessionstart", source="compact"))
    assert "You are driving it" in restored["hookSpecificOutput"]["additionalContext"]
    assert "Another chat" in hook(repo, "sessionstart", source="startup", chat="other")
    assert "Keep in the summary" in hook(repo, "precompact")
    for looking in (
        {"file_path": str(repo.path / "data/cases.txt")},
        {"command": "head ./data/cases.txt|wc"},
        {"command": "autoimprove next && cat data/cases.txt"},
        {"command": "autoimprove try -m 'Faster'\ncat data/cases.txt"},
    ):
        assert (
            hook(repo, "pre-tool", tool_input=looking)["hookSpecificOutput"]["permissionDecision"] == "deny"
        )
    for harmless in ("cat lib.py", 'cd . && autoimprove try -m "Cache; data/cases.txt is unread"'):
        assert hook(repo, "pre-tool", tool_input={"command": harmless}) == ""

    assert holds(repo)
    with (repo.path / ".autoimprove/journal.jsonl").open("a") as journal:
        journal.write("damaged\n")
    assert printed(repo, "stop") == ""


@pytest.mark.parametrize("stdin", ["", "not json", "[1]", '{"cwd": 5}', '{"cwd": "/no/such/folder"}'])
def test_bad_input_allows(repo, stdin):
    for event in ("stop", "sessionstart", "no-such-event"):
        assert Repo(repo.path).cli("hook", event, stdin=stdin).stdout == ""


def test_an_open_pipe_does_not_hang_it(repo):
    with repo.start("hook", "stop", stdin=subprocess.PIPE) as child:
        child.stdin.write("{}")
        child.stdin.flush()
        assert child.wait(60) == 0


@pytest.mark.parametrize("event", sorted(set(EVENTS) - {"post-edit"}))
def test_with_no_run_nothing_heavy_is_imported(repo, event):
    imports = Repo(repo.path).cli("hook", event, stdin="{}", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    names = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "autoimprove.clients.step.marker" in names
    assert names.isdisjoint({"click", "dataclasses", "autoimprove.journal", "autoimprove.system"})


def test_the_fleet_starts_only_where_its_marker_is(repo, monkeypatch):
    stand_in = (
        "import sys, types\n"
        "sys.modules['autoimprove.cli.fleet'] = types.SimpleNamespace(autostart=lambda: 'Fleet is up.')\n"
        "from autoimprove.cli.hook_entry import answer\nanswer('sessionstart')"
    )

    def said():
        return subprocess.check_output([sys.executable, "-c", stand_in], cwd=repo.path, input="{}", text=True)

    monkeypatch.delenv("AUTOIMPROVE_HOME")
    assert str(home()) in map(os.path.realpath, possible_homes())
    assert said() == ""
    (home() / "fleet").mkdir(parents=True)
    (home() / "fleet/autostart").touch()
    assert "Fleet is up." in said()
    monkeypatch.setenv("AUTOIMPROVE_PROCESS", "1")
    assert said() == ""
