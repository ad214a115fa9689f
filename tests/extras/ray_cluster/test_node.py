"""What a node does with a job, in the real process that a task starts. No Ray is needed for that."""

import os
import pickle
import socket
import subprocess
import sys
from dataclasses import replace
from functools import cache

import psutil
import pytest

from autoimprove.errors import NotReady, UsageError
from autoimprove.execute import executors
from autoimprove.extras.ray_cluster import task
from autoimprove.extras.ray_cluster.commit_transfer import CommitTransfer, own_code
from autoimprove.extras.ray_cluster.connection import connected
from autoimprove.extras.ray_cluster.messages import Done, Unfit
from autoimprove.journal.file import load_state
from autoimprove.objectives.false_gains.scrutiny import Scrutiny
from autoimprove.objectives.noise import criteria_for
from autoimprove.objectives.score_job import Compare
from autoimprove.objectives.verification import MeasureGain
from autoimprove.spec.model import Check
from autoimprove.spec.parser import load_spec
from autoimprove.system.project import Project
from tests.support import scripted
from tests.support.repo import Repo
from tests.support.scripted import lib

BENCH = "import os, lib\nprint('SCORE:', lib.COST * float(os.environ.get('SLOWNESS', 1)))\n"
code = cache(own_code)
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    return tmp_path_factory.mktemp("code")


@pytest.fixture(autouse=True)
def compiled_once(isolated, unpacked):
    """A node keeps the code that it was sent, and Python compiles it on first use. These tests share that."""
    (isolated / "autoimprove").mkdir()
    (isolated / "autoimprove/code").symlink_to(unpacked)


class Node:
    """A machine of its own, as far as folders and the environment go, for a run whose baseline is 100."""

    def __init__(self, repo, folder, **env):
        self.repo, self.folder, self.fetches = repo, folder, 0
        self.env = {**os.environ, "AUTOIMPROVE_HOME": str(folder / "node"), **env}
        project = Project(repo.path)
        self.state, self.spec = load_state(project.store), load_spec(repo.path / "improve.md")
        self.setup = self.state.setup_for(self.spec)
        self.criteria = criteria_for(self.spec.check, self.state)
        self.transfer = CommitTransfer(project, self.setup)

    def judge(self, source, **criteria):
        candidate = self.repo.commit({"lib.py": source})
        job = Compare(
            check=self.spec.check,
            setup=self.setup,
            reference=self.state.base_commit,
            candidate=candidate,
            criteria=replace(self.criteria, **criteria),
        )
        return self.ask(self.transfer.request(job))

    def ask(self, request):
        reply = pickle.loads(task.serve(pickle.dumps(request), code(), self._base, self.env, self.folder))
        return reply.result if isinstance(reply, Done) else reply

    def _base(self):
        self.fetches += 1
        return self.transfer.base_bundle()


def calibrated(repo, files=None, test=None, **settings):
    files = {"bench.py": BENCH, **(files or {})}
    scripted.project(repo, ["true"], files=files, test=test, coverage="off", **settings)
    repo.cli("run", "--yes")
    return repo


def test_a_candidate_meets_the_nodes_own_measure_of_the_best_and_not_its_keys(repo, tmp_path, isolated):
    node = Node(
        calibrated(repo, setup=f"echo $SLOWNESS >> {tmp_path}/setups"),
        tmp_path,
        SLOWNESS="0.5",
        NODE_SECRET="short",
    )
    worse, better = node.judge(lib(120)), node.judge(lib(90))
    assert (worse.status, worse.baseline_score, worse.score) == ("discarded", 50, 60)
    assert (better.status, better.baseline_score, better.score) == ("kept", 50, 45)
    assert node.fetches == 1 and (tmp_path / "setups").read_text().split() == ["0.5"] * 2
    assert not repo.git("for-each-ref", "refs/autoimprove/cluster")

    slow = replace(node.criteria.noise, exact=False, scale=0.01, spread=0.01, run_s=60.0)
    paired = node.judge(lib(130), noise=slow, best_runs=(100.0,) * 8, spread_degrees=20)
    assert paired.status == "discarded" and {pair.best for pair in paired.samples} == {50}

    harm = "import os\nos.system('touch ~/harmed; echo key=$NODE_SECRET.')\nraise SystemExit(1)\n"
    assert "key=." in node.judge(lib(90, extra=harm)).output and not (isolated / "harmed").exists()


def test_a_node_that_fails_the_best_gives_no_verdict_and_names_a_missing_link(repo, tmp_path):
    repo.write({"data.local": "linked\n"})
    node = Node(
        calibrated(repo, test="cat data.local && python3 check.py", check="link: data.local"), tmp_path
    )
    (repo.path / "data.local").unlink()
    reply = node.judge(lib(90))
    assert isinstance(reply, Unfit) and f"lacks the linked {repo.path}/data.local" in reply.reason
    repo.write({"data.local": "linked\n"})
    assert node.judge(lib(80)).status == "kept"


@pytest.mark.skipif(not executors.available(), reason="needs a sandbox")
def test_the_holdout_reaches_only_the_job_that_runs_it_even_on_a_shared_disk(repo, tmp_path):
    repo.write({"data.local/open": "open data\n", "data.local/held": "ignored answers\n"})
    check = "link: data.local\nholdout-files: held.txt, data.local/held"
    node = Node(
        calibrated(
            repo,
            {"held.txt": "tracked answers\n"},
            test="python3 check.py",
            holdout="grep -q answers held.txt && python3 bench.py",
            setup="true",
            check=check,
        ),
        tmp_path,
    )
    looks = (
        f"cat held.txt data.local/* {repo.path}/held.txt {repo.path}/data.local/*; git -C {repo.path} show"
    )
    reply = node.judge(lib(90, extra=f"import os\nos.system({looks!r})\nraise SystemExit(1)\n"))
    assert reply.status == "test_failed" and "open data" in reply.output and "answers" not in reply.output
    depot = Repo(next(tmp_path.glob("node/cluster/*/project")))
    objects = depot.git("cat-file", "--batch-all-objects", "--batch-check")
    assert repo.git("rev-parse", "HEAD:lib.py") in objects
    assert repo.git("rev-parse", "HEAD:held.txt") not in objects

    node.transfer = CommitTransfer(Project(repo.path), node.setup, holdout=True)
    job = MeasureGain(
        check=node.spec.check,
        setup=node.setup,
        reference=node.state.base_commit,
        candidate=repo.commit({"lib.py": lib(80)}),
        holdout=True,
        noise=node.state.noise,
        allow_equal=False,
        zero_is_suspect=False,
        scrutiny=Scrutiny(),
    )
    gain = node.ask(node.transfer.request(job)).gain
    assert (gain.note, gain.gain_pct) == ("", 20) and not list((tmp_path / "node").rglob("held.txt"))


def test_an_inspection_names_what_a_node_lacks(tmp_path):
    (tmp_path / "regex.py").write_text("raise ImportError('no regex')\n")
    request, env = (
        pickle.dumps(Check(score=r"took (\d+)")),
        {**os.environ, "PYTHONPATH": str(tmp_path)},
    )
    assert "pip install regex" in pickle.loads(task.serve(request, code(), bytes, env, tmp_path)).reason
    assert pickle.loads(task.serve(request, code(), bytes, os.environ, tmp_path)) is None


def test_a_node_needs_no_library_but_those_that_ray_brings(tmp_path):
    (tmp_path / "psutil").symlink_to(psutil.__path__[0])
    (tmp_path / "request").write_bytes(pickle.dumps(Check()))
    argv = [sys.executable, "-I", "-S", "-c", task._START, task._unpacked(code()), tmp_path, tmp_path]
    subprocess.run(argv, check=True)
    assert pickle.loads((tmp_path / "reply").read_bytes()) is None


def test_a_score_sees_the_users_thread_counts_and_nothing_of_rays():
    worker = {"PATH": "/bin", "CUDA_VISIBLE_DEVICES": "1", "OMP_NUM_THREADS": "1", "RAY_AUTH_TOKEN": "dummy"}
    expected = {"PATH": "/bin", "CUDA_VISIBLE_DEVICES": "1", "MKL_NUM_THREADS": "4"}
    assert task.environment(worker, {"MKL_NUM_THREADS": "4"}) == expected


@pytest.mark.parametrize("address", ["local", "", "head", "http://head:8265", "head:99999"])
def test_what_is_no_address_is_refused(address):
    with pytest.raises(UsageError, match="HOST:PORT"), connected(address):
        pass


def test_a_missing_extra_names_its_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(NotReady, match=r"pip install .ray\[default\]"), connected("auto"):
        pass


def test_ray_is_imported_with_its_upload_under_uv_switched_off(tmp_path, monkeypatch):
    (tmp_path / "ray.py").write_text(
        "import os\nraise SystemExit(os.environ['RAY_ENABLE_UV_RUN_RUNTIME_ENV'])\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "ray", raising=False)
    monkeypatch.setenv("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "1")
    with (
        socket.create_server(("127.0.0.1", 0)) as head,
        pytest.raises(SystemExit, match=r"^0$"),
        connected(f"ray://127.0.0.1:{head.getsockname()[1]}"),
    ):
        pass


def test_an_unreachable_address_stops_the_run_before_any_command(repo, tmp_path):
    scripted.project(repo, ["true"], test=f"touch {tmp_path}/ran")
    (tmp_path / "ray.py").write_text("raise AssertionError('Ray was imported')\n")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        flags = ("--yes", "--cluster", f"127.0.0.1:{deaf.getsockname()[1]}")
        assert "Nothing answers" in repo.cli("run", *flags, env={"PYTHONPATH": str(tmp_path)}, code=3).stderr
    assert not (tmp_path / "ran").exists()
