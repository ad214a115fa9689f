"""Step mode's files, as the first release left them."""

import json

from tests.clients.step.stepping import attempt, opened, project
from tests.support.scripted import lib


def rewrite(file, change):
    stored = json.loads(file.read_text())
    change(stored)
    file.write_text(json.dumps(stored))


def test_the_users_edits_that_were_kept_in_git_come_back(repo):
    mine = lib(100, extra="# Mine.\n")
    project(repo).write({"lib.py": mine}).cli("start", "--yes", "--allow-dirty")
    entry = {"mode": "100644", "oid": repo.git("hash-object", "-w", "lib.py")}

    def as_released(stored):
        del stored["shared"], stored["copies"]
        stored["edited"] = {"lib.py": entry}

    rewrite(repo.path / ".git/autoimprove/step.json", as_released)
    assert attempt(repo, 90, extra="# Mine.\n")["status"] == "kept"
    repo.cli("stop")
    assert repo.read("lib.py") == mine and "Mine" not in repo.git("show", "autoimprove/tiny:lib.py")


def test_edits_that_a_killed_try_had_taken_out_of_the_checkout_come_back(repo):
    opened(repo, check="workspace: in-place")
    repo.write({"lib.py": lib(90)}).git("add", "lib.py")
    taken = repo.git("write-tree")
    repo.git("reset", "-q", "--hard")
    run_id = json.loads(repo.read(".git/autoimprove/step.json"))["run_id"]
    job = {"run_id": run_id, "experiment": 1, "known": repo.git("rev-parse", "HEAD"), "taken": taken}
    repo.write({".autoimprove/try.json": json.dumps(job | {"settled": False})}).cli("next")
    assert repo.read("lib.py") == lib(90)
