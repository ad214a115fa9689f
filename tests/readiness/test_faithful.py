"""A workspace in which the unchanged commands do what they do for the user."""

import itertools
import py_compile
import socket
from dataclasses import replace

import pytest

from autoimprove.execute import running
from autoimprove.execute.completed import Completed
from autoimprove.measure.sample import Failure
from autoimprove.measure.trial import Trial
from autoimprove.readiness.differences import difference
from autoimprove.readiness.faithful import fewest
from tests.execute.machine import needs_bubblewrap
from tests.readiness.support import kinds, readiness
from tests.support.scripted import BENCH, CHECK, cost, project, put, run, statuses

KEY = "made-up-0123456789abcdef"


@pytest.fixture
def connect(monkeypatch):
    """Python that reaches a server of the user's, who also has two keys."""
    monkeypatch.setenv("SERVICE_API_KEY", KEY)
    monkeypatch.setenv("OTHER_API_KEY", KEY[::-1])
    with socket.create_server(("127.0.0.1", 0), backlog=100) as server:
        yield f"__import__('socket').create_connection({server.getsockname()}, 5)"


def test_the_fewest_that_work_are_found_in_few_trials():
    for size in (1, 2, 3):
        for needed in itertools.combinations(range(8), size):
            assert fewest(range(8), set(needed).issubset) == list(needed)
    trials = []
    assert fewest(range(64), lambda some: trials.append(some) or 40 in some) == [40]
    assert len(trials) <= 12
    assert fewest("abc", lambda some: "a" in some or "c" in some) == ["a"]


def failing(output):
    done = Completed(1, output, "", 0.0)
    return Trial(done, Failure("test_failed", "the tests failed", done))


def test_failures_differ_in_more_than_paths_and_times():
    users = failing("/home/me/app/a.py:3: wrong sum\n1 failed in 0.21s")
    assert not difference(users, failing("/work/1/app/a.py:3: wrong sum\n1 failed in 1.5s"))
    assert difference(users, failing("/work/1/app/a.py:1: connection refused\n1 failed in 0.1s"))


@pytest.mark.parametrize(
    ("ours", "differs"), [("ok, 1 skipped", True), ("ok, 0 skipped", False), ("Skipped: 0", False)]
)
def test_a_skip_shows_even_if_the_runner_is_unknown(ours, differs):
    assert bool(difference(*(Trial(Completed(0, text, "", 0.0)) for text in ("ok", ours)))) is differs


@needs_bubblewrap
def test_only_the_access_that_is_needed_is_asked_for_and_then_kept(repo, connect):
    bench = f"import os\n{connect}\nos.environ['SERVICE_API_KEY']\n{BENCH}"
    spy = cost(80, extra="import os\nos.environ['OTHER_API_KEY']\n")
    project(repo, [cost(90), spy], files={"bench.py": bench}, stop="rounds: 1")
    assert repo.json("--answer", "confirm=yes", code=3)["question"]["id"] == "allow"
    summary, _ = run(repo)
    assert sorted(summary["allow"][1:]) == ["env SERVICE_API_KEY", "network"]
    assert "allow: network" not in repo.read("improve.md")
    repo.cli("--headless", "--rounds", "2")
    assert statuses(repo.json("log")) == ["kept", "test_failed"]
    assert repo.json("verify")["holds"]


@needs_bubblewrap
def test_a_test_that_skips_without_its_service_is_a_difference(repo, connect):
    suite = f"""\
        import unittest, lib
        class T(unittest.TestCase):
            def test_double(self): assert lib.double(2) == 4
            def test_service(self):
                try: {connect}
                except OSError: self.skipTest("no service")
    """
    (problem,) = readiness(repo, {"test_lib.py": suite}, test="python3 -S -m unittest").found
    assert (problem.kind, problem.items) == ("allow", ("network",))
    assert "`allow: network`" in problem.remedy


@needs_bubblewrap
def test_a_score_that_swallows_its_errors_is_a_difference(repo, connect):
    bench = "import lib, os\nprint('SCORE:', lib.COST * ('SERVICE_API_KEY' in os.environ))\n"
    assert readiness(repo, {"bench.py": bench}).found[0].items == ("env SERVICE_API_KEY",)


@needs_bubblewrap
def test_a_closed_loop_gets_what_makes_it_fail_as_it_does_for_the_user(repo, connect):
    files = {"check.py": f"{connect}\n{CHECK}assert lib.COST < 5\n"}
    found = readiness(repo, files, grants=("network",), run=None, goal="pass")
    assert (found.found, found.tried.subject.setup.allow) == ([], ("network",))


@needs_bubblewrap
def test_a_failure_that_does_not_repeat_earns_no_grant(repo, connect, tmp_path):
    once = f"import os\nif not os.path.exists('{tmp_path}/seen'):\n    open('{tmp_path}/seen', 'w')\n    exit(1)\n"
    found = readiness(repo, {"check.py": once + CHECK}, check=f"allow: write {tmp_path}")
    assert (found.found, found.tried.subject.setup.allow) == ([], (f"write {tmp_path}",))


@needs_bubblewrap
@pytest.mark.parametrize("how", [{"check": "sandbox: strict"}, {"options": {"draft": True}}])
def test_strict_and_a_draft_get_no_access_even_for_a_trial(repo, how):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        bench = f"import socket\nsocket.create_connection({server.getsockname()}, 5)\n{BENCH}"
        (problem,) = readiness(repo, {"bench.py": bench, "notes.local": ""}, **how).found
        with pytest.raises(BlockingIOError):
            server.accept()
    assert "sandbox" in problem.remedy and "`allow: network`" in problem.remedy


def test_ignored_files_that_are_read_are_linked_and_those_that_are_made_are_not(repo):
    bench = (
        "import lib\nopen('made.local', 'a')\n"
        "try:\n    from fast import COST\nexcept ImportError:\n    COST = 100\n"
        "print('SCORE:', COST + int(open('rows/n').read()))\n"
    )
    ignored = {
        "rows/n": "2",
        "made.local": "",
        "unused.local": "",
        "asked.local": "",
        "source.local": "COST = 5",
    }
    repo.write(ignored)
    py_compile.compile(repo.path / "source.local", repo.path / "fast.pyc")
    settings = {".gitignore": "*.local\n*.pyc\nrows/\n", ".worktreeinclude": "asked.*\nlib.py\n"}
    found = readiness(repo, {"bench.py": bench, **settings})
    assert (found.found, found.tried.score) == ([], 7)
    assert sorted(found.tried.subject.config.links) == ["asked.local", "fast.pyc", "rows"]


@needs_bubblewrap
def test_a_file_of_credentials_is_a_grant_and_no_link(repo):
    files = {".gitignore": ".env\n__pycache__/\n", ".env": f"API_KEY={KEY}\n", ".worktreeinclude": ".env\n"}
    (problem,) = readiness(repo, {**files, "bench.py": f"assert open('.env').read()\n{BENCH}"}).found
    assert problem.items == ("read .env",)


def test_build_output_is_never_linked(repo):
    files = {".gitignore": "dist/\n__pycache__/\n", "dist/n": "1", "bench.py": f"open('dist/n')\n{BENCH}"}
    (problem,) = readiness(repo, files).found
    assert "dist/" in problem.remedy and "`build`" in problem.remedy


def test_a_folder_beside_the_repository(repo):
    (repo.path.parent / "common").mkdir()
    (repo.path.parent / "common/n").write_text("1")
    (problem,) = readiness(repo, {"bench.py": f"open('../common/n')\n{BENCH}"}).found
    assert "`link: ../common`" in problem.remedy
    assert (
        readiness(
            repo, {"go.mod": "replace common => ../common\n"} | {"bench.py": repo.read("bench.py")}
        ).found
        == []
    )
    assert "cannot be linked" in readiness(repo, check="link: ..").found[0].text


def test_the_users_own_run_leaves_their_checkout_alone(repo):
    repo.write({"notes.local": "mine"})
    bench = f"open('notes.local', 'w').write('spoiled')\nopen('new', 'w')\n{BENCH}"
    for sandbox in ("auto", "off"):
        found = readiness(repo, {"bench.py": f"{bench}# {sandbox}\n"}, check=f"sandbox: {sandbox}")
        assert kinds(found.found) == [] and repo.read("notes.local") == "mine"
        assert not (repo.path / "new").exists()


def test_a_generated_file_is_committed_with_its_source(repo):
    files = {"cost.def": "100\n", "lib.py": "COST = 100\nMEMORY = 1\n"}
    build = 'printf "COST = $(cat cost.def)\\nMEMORY = 1\\n# $RANDOM\\n" > lib.py'
    project(repo, [put("cost.def", "80\n")], files=files, scope="cost.def, lib.py", test=None, build=build)
    summary, _ = run(repo)
    assert summary["verified"]["holds"] and repo.git("show", "autoimprove/tiny:lib.py").startswith(
        "COST = 80\n"
    )


def test_where_opened_files_cannot_be_seen_names_and_failures_decide(repo, monkeypatch):
    monkeypatch.setattr(running, "counting_opens", lambda run, command: run(replace(command, watch=())))
    files = {
        ".gitignore": "*.local\n*.so\n__pycache__/\n",
        **dict.fromkeys(("rows.local", "unused.local", "fast.so", "bench_input.txt"), "1"),
        "bench.py": f"open('rows.local'), open('bench_input.txt')\n{BENCH}",
    }
    found = readiness(repo, files, scope="lib.py, *.txt")
    assert (found.found, found.tried.subject.scope.files) == ([], ("lib.py",))
    assert sorted(found.tried.subject.config.links) == ["fast.so", "rows.local"]
