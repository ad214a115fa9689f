"""A stand-in for `gh`, whose CI runs check.py on what a local bare remote holds.

Exit statuses follow `gh help exit-codes` and `gh pr checks --help`: 0 for success, 1 for any failure, 4 when not
logged in, and 8 while checks are pending. Like GitHub, it shows a push late, and its checks later still.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

STATE = Path(os.environ["FAKE_GH_STATE"])
URL = "https://github.invalid/team/project"


def git(state, *args):
    return subprocess.run(
        ["git", "--git-dir", state["remote"], *args], capture_output=True, check=True
    ).stdout


def ci(state):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["tar", "-x"], input=git(state, "archive", state["shown"]), cwd=folder, check=True)
        return subprocess.run([sys.executable, "check.py"], cwd=folder, capture_output=True, text=True)


def view(state, branch):
    if branch not in state["pulls"]:
        print(f'no pull requests found for branch "{branch}"', file=sys.stderr)
        return 1
    tip = git(state, "rev-parse", branch).decode().strip()
    if state.get("shown") != tip and (state.get("noticed") == tip or "shown" not in state):
        state.update(shown=tip, polls=0)
    state["noticed"] = tip
    fate = "MERGED" if state["mode"] == "merged" else "OPEN"
    print(json.dumps({"url": f"{URL}/pull/1", "state": fate, "headRefOid": state["shown"]}))
    return 0


def checks(state, branch):
    state["polls"] += 1
    if state["polls"] == 1 or state["mode"] == "no-ci":
        print(f"no checks reported on the '{branch}' branch", file=sys.stderr)
        return 1
    if state["polls"] == 2 or state["mode"] == f"stuck-after-{len(state['logs'])}":
        word, status = "pending", 8
    elif state["mode"] == "cancelled":
        word, status = "fail", 0
    else:
        word, status = ("fail", 1) if ci(state).returncode else ("pass", 0)
    print(f"unit\t{word}\t3s\t{URL}/actions/runs/77/job/5\t")
    return status


def answer(state, args):
    if state["mode"] == "logged-out":
        print("To get started with GitHub CLI, please run:  gh auth login", file=sys.stderr)
        return 4
    match args:
        case ["repo", "view", "--json", "name"]:
            print('{"name": "project"}')
        case ["pr", "view", branch, "--json", "url,state,headRefOid"]:
            return view(state, branch)
        case ["pr", "create", "--head", branch, "--title", title, "--body", _] if (
            branch not in state["pulls"]
        ):
            git(state, "rev-parse", "--verify", branch)
            state["pulls"][branch] = title
            print(f"{URL}/pull/1")
        case ["pr", "checks", branch] if branch in state["pulls"]:
            return checks(state, branch)
        case ["run", "view", "77", "--log-failed"]:
            state["logs"].append(state["shown"])
            print(f"unit\tRun check\t2026-01-02T03:04:05.678Z {ci(state).stdout}")
        case _:
            return 1
    return 0


if __name__ == "__main__":
    state = json.loads(STATE.read_text())
    status = answer(state, sys.argv[1:])
    STATE.write_text(json.dumps(state))
    sys.exit(status)
