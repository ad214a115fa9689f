"""Slips on the command line."""

import json

import pytest
from click.testing import CliRunner

from autoimprove.cli.main import cli
from autoimprove.system.project import Project
from tests.support.scripted import cost, light_project, project


@pytest.mark.parametrize(
    ("args", "named"),
    [
        (("install", "cursor"), "cursor"),
        (("run", "--rounds=0"), "--rounds"),
        (("apply", "1", "second"), "second"),
    ],
)
def test_bad_usage_is_a_json_error_too(repo, args, named):
    error = repo.json(*args, code=2)
    assert named in error["error"] and f"autoimprove {args[0]} --help" in error["remedy"]
    assert error["exit_code"] == 2


@pytest.mark.parametrize(("id", "warned"), [("confrim", True), ("confirm", False)])
def test_an_answer_that_no_question_took_is_mentioned(repo, id, warned):
    output = light_project(repo, [cost(90)], test="").cli("check", "--yes", f"--answer={id}=yes").output
    assert ("No question took --answer confrim. These took their defaults: confirm" in output) == warned


def test_what_a_command_prints_by_the_way_stays_out_of_its_json(repo, monkeypatch):
    monkeypatch.chdir(repo.path)
    monkeypatch.setattr(Project, "of", lambda store: print("stray") or Project(repo.path))
    done = CliRunner().invoke(cli, ["clean", "--json"])
    assert json.loads(done.stdout) == {"removed": 0} and "stray" in done.stderr


def test_validate_notes_an_unknown_provider(repo):
    project(repo, [cost(90)])
    assert "no provider" not in repo.cli("validate").stderr
    repo.write({"improve.md": repo.read("improve.md").replace("provider: command", "provider: claud")})
    assert "Did you mean `claude`?" in repo.cli("validate").stderr


def test_validate_knows_a_loop_file(repo):
    repo.write({"types.txt": "Goal: clean\nBetween iterations run: mypy\n"})
    assert repo.json("validate", "types.txt", code=2)["remedy"] == "Run it with `autoimprove loop types.txt`."
