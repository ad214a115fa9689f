"""`provider: openai` against a real, tiny model. It cannot win; whatever it says must end as a clean verdict.

AUTOIMPROVE_TEST_LOCAL_MODEL is a virtualenv with transformers[serving], and the weights in its `model` folder.
"""

import os
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.netns import in_netns
from tests.support.repo import wait_for

# The namespace is this test's own, so any port is free.
PORT = 8000
ROUNDS = 4
PROJECT = {
    "total.py": """\
        def total(n):
            result = 0
            for i in range(n):
                result = result + i
            return result
        """,
    "check.py": "from total import total\nassert [total(n) for n in (0, 1, 10)] == [0, 0, 45]\n",
}
IMPROVE_MD = """\
# autoimprove: shorter
## Change
scope: total.py
## Check
test: python -B check.py
run: wc -c < total.py
goal: lower
timeout: 30s
## Stop
rounds: {rounds}
## Agent
provider: openai
base-url: http://127.0.0.1:{port}/v1
model: {model}
price: 0, 0
timeout: 10m
## Instructions
Make total.py shorter.
"""


@contextmanager
def serving(venv, log):
    argv = [venv / "bin/transformers", "serve", venv / "model", "--host", "127.0.0.1", "--port", str(PORT)]
    env = {**os.environ, "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    options = ["--device", "cpu", "--dtype", "float32", "--default-seed", "0"]
    with log.open("w") as output:
        server = subprocess.Popen([*argv, *options], env=env, stdout=output, stderr=output)

    def listening():
        assert server.poll() is None, log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", PORT)) == 0

    try:
        wait_for(listening, seconds=300)
        yield
    finally:
        server.kill()
        server.wait()


@pytest.mark.local_model
@in_netns
def test_a_tiny_models_replies_end_as_clean_verdicts(repo, tmp_path):
    assert "AUTOIMPROVE_TEST_LOCAL_MODEL" in os.environ, "Run `make test-local-model`."
    venv = Path(os.environ["AUTOIMPROVE_TEST_LOCAL_MODEL"]).absolute()
    repo.commit({**PROJECT, "improve.md": IMPROVE_MD.format(rounds=ROUNDS, port=PORT, model=venv / "model")})
    before = repo.fingerprint()

    with serving(venv, tmp_path / "server.log"):
        run = repo.start("run", "--yes")
        shown = "".join(run.communicate())
    print(shown)

    assert run.returncode == 0 and "Traceback" not in shown
    summary, experiments = repo.json("status"), repo.json("log")
    assert (summary["stop_reason"], summary["cost_usd"], len(experiments)) == ("rounds", 0, ROUNDS)
    for experiment in experiments:
        assert experiment["reason"] or experiment["status"] == "kept"
        # Each verdict is on something that the model really said.
        assert experiment["tokens_out"] and "crashed" not in experiment["reason"]
    assert repo.fingerprint() == before
    repo.git("checkout", "-q", summary["branch"])
    subprocess.run(["python", "-B", "check.py"], cwd=repo.path, check=True)
