"""Whole runs on a real Ray cluster. One test, since starting the cluster is most of its cost."""

import importlib.util
import json
import secrets
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from tests.extras.ray_cluster.ray_nodes import CLIENT_PORT
from tests.support import netns, scripted
from tests.support.forked import ForkedRepo
from tests.support.repo import Repo, wait_for
from tests.support.scripted import cost

pytestmark = pytest.mark.cluster

# Exact on every machine, but not the same on any two.
BENCH = """\
import json, os, lib
with open({log!r}, "a") as log:
    print(json.dumps(dict(os.environ)), file=log)
print("SCORE:", lib.COST + {{"one": 1000, "two": -50}}.get(os.environ.get("NODE"), 0))
"""
TIMED = """\
import os, random, time, lib
started = time.time()
time.sleep(0.05)
with open({log!r}, "a") as log:
    print(os.environ.get("NODE"), started, time.time(), file=log)
print("SCORE:", lib.COST * random.uniform(1, 1.02))
"""
HANGS_ONCE = """\
import os, subprocess
if "NODE" in os.environ and not os.path.exists({marker!r}):
    child = subprocess.Popen(["sleep", "600"], start_new_session=True, env={{"HUNG": {marker!r}}})
    open({marker!r}, "w").write(os.environ["NODE"])
    child.wait()
"""


class Nodes:
    def __init__(self, process, folder):
        self.process, self.folder = process, folder
        self.address = next(line for line in process.stdout if line.startswith("address")).split()[1]

    def kill(self, name):
        print(name, file=self.process.stdin, flush=True)


@contextmanager
def real_cluster(monkeypatch, tmp_path):
    assert netns.inside()
    # With these two, a head makes no query about the cloud that it might be in.
    (Path.home() / "ray_bootstrap_config.yaml").write_text("provider:\n  type: local\n")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    # Otherwise the server that the head forks for a Ray Client often dies at once.
    monkeypatch.setenv("GRPC_ENABLE_FORK_SUPPORT", "0")
    # Each node would start a worker for each of its CPUs, at once and again for each new driver.
    monkeypatch.setenv("RAY_enable_worker_prestart", "0")
    monkeypatch.setenv("RAY_prestart_worker_first_driver", "0")
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
    # Socket paths have a length limit.
    with tempfile.TemporaryDirectory(prefix="ray", dir="/tmp", ignore_cleanup_errors=True) as short:
        monkeypatch.setenv("RAY_TMPDIR", short)
        argv = [python_without_autoimprove(tmp_path), Path(__file__).with_name("ray_nodes.py"), tmp_path]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(argv, cwd=tmp_path, text=True, **pipes) as process:
            yield Nodes(process, tmp_path)


def python_without_autoimprove(folder):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "bare"], check=True)
    packages = next(folder.glob("bare/lib/*/site-packages"))
    for each in Path(importlib.util.find_spec("ray").origin).parents[1].iterdir():
        if "autoimprove" not in each.name:
            (packages / each.name).symlink_to(each)
    return folder / "bare/bin/python"


def hung(marker):
    return [
        each
        for each in psutil.process_iter(["environ"])
        if (each.info["environ"] or {}).get("HUNG") == str(marker)
    ]


def hanging(value, marker):
    return cost(value, extra=HANGS_ONCE.format(marker=str(marker)))


def faults_show_before_the_baseline(nodes, repo):
    scripted.project(repo, [cost(90)], check="gpus: 1")
    run = ("run", "--yes", "--cluster", nodes.address)
    assert "No node has 1 CPUs and 1 GPUs" in repo.cli(*run, code=3).stderr
    for env in ({"RAY_AUTH_TOKEN": "0" * 64}, {"RAY_AUTH_MODE": "disabled"}):
        assert "RAY_AUTH_TOKEN" in repo.json(*run, env=env, code=3)["remedy"]
    assert not (repo.path / ".autoimprove/journal.jsonl").exists()


def noisy_jobs_have_a_node_to_themselves(nodes, repo):
    log = repo.path.parent / "times"
    files = {"bench.py": TIMED.format(log=str(log))}
    scripted.light_project(
        repo, [cost(50), cost(150), cost(200)], files=files, test=None, run="python3 bench.py"
    )
    summary, experiments = scripted.run(repo, "--parallel", "3", "--cluster", nodes.address)
    assert [each["id"] for each in experiments if each["status"] == "kept"] == [1] and summary["verified"][
        "holds"
    ]
    runs = [line.split() for line in log.read_text().splitlines()]
    for node in ("one", "two"):
        times = [float(time) for run in runs if run[0] == node for time in run[1:]]
        assert times and times == sorted(times)


def stopping_ends_the_remote_processes(nodes, repo):
    marker = repo.path.parent / "marker"
    scripted.project(repo, [hanging(90, marker)], test=None, check="sandbox: off\ncoverage: off")
    with repo.start("run", "--yes", "--cluster", f"ray://127.0.0.1:{CLIENT_PORT}") as run:
        wait_for(lambda: marker.exists() or run.poll() is not None, 120)
        assert hung(marker), run.communicate()
        run.terminate()
        assert run.wait(60) == 130
    wait_for(lambda: not hung(marker), 10)
    assert repo.json("log") == []


def a_lost_node_means_a_retry(nodes, repo):
    outside = repo.path.parent
    marker, log = outside / "marker", outside / "environments"
    files = {"bench.py": BENCH.format(log=str(log)), "secret.txt": "the held-out answers\n"}
    scripted.project(
        repo,
        [hanging(80, marker), cost(85), cost(70, body="x")],
        files=files,
        holdout="cat secret.txt > /dev/null && python3 bench.py",
        setup=f"echo $NODE >> {outside}/setups",
        check="holdout-files: secret.txt\ncoverage: off",
    )
    with repo.start("run", "--yes", "--json", "--cluster", nodes.address, env={"MY_API_KEY": "dummy"}) as run:
        wait_for(lambda: (marker.exists() and marker.read_text()) or run.poll() is not None, 120)
        assert hung(marker), run.communicate()
        nodes.kill(marker.read_text())
        out, err = run.communicate(timeout=120)
    assert run.returncode == 0 and "worker was lost" in err, err
    assert scripted.statuses(repo.json("log")) == ["kept", "discarded", "test_failed"]
    summary, start = json.loads(out), {"one": 50, "two": 1100}[marker.read_text()]
    assert summary["base_commit"] == repo.git("rev-parse", "HEAD")
    for gain in (summary["verified"], summary["holdout"]):
        assert (gain["before"], gain["after"]) == (start, start - 20)
    assert not hung(marker)

    assert marker.read_text() in (outside / "setups").read_text().split()
    remote = [env for env in map(json.loads, log.read_text().splitlines()) if "NODE" in env]
    assert remote and not {"OMP_NUM_THREADS", "RAY_AUTH_TOKEN", "MY_API_KEY"} & set().union(*remote)
    secret = repo.git("rev-parse", "HEAD:secret.txt")
    for depot in nodes.folder.glob("*/cluster/*/project"):
        assert secret not in Repo(depot).git("cat-file", "--batch-all-objects", "--batch-check")


@netns.in_netns
def test_runs_on_a_real_cluster(monkeypatch, tmp_path):
    with real_cluster(monkeypatch, tmp_path) as nodes:
        for scene in (
            faults_show_before_the_baseline,
            noisy_jobs_have_a_node_to_themselves,
            stopping_ends_the_remote_processes,
            a_lost_node_means_a_retry,
        ):
            scene(nodes, ForkedRepo.create(tmp_path / scene.__name__ / "project"))
