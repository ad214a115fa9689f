"""Every key of improve.md and every meter goes through a whole run. A new one fails here until it has one."""

import json
import shutil

import pytest

from autoimprove.spec.keys import KEYS
from autoimprove.spec.model import METERS
from autoimprove.spec.parser import parse_spec
from tests.support import scripted
from tests.support.model_server import Edit, ModelServer, Say
from tests.support.scripted import LIGHT_RUN, LIGHT_TEST, brief, cost, put, run, statuses

MEASURED = """\
## Change
scope: lib.py, notes/
exclude: notes/fixed.txt
context: design.txt

## Check
setup: echo ready > setup.local
link: data.local
build: cp lib.py built.local
test: python3 check.py && cmp lib.py built.local && cat setup.local data.local
test-files: check.py
same: python3 -c 'import lib; print(lib.double(21))'
run: python3 bench.py && cp lib.py model.local && mkdir -p kept && touch kept/index
score: METRIC cost
goal: higher
guard: lines-changed <= 20
max-loss: 50%
also: METRIC memory lower
min-gain: 2%
keep_if_equal: true
holdout: python3 bench.py && cat held.txt
holdout-files: held.txt
artifacts: model.local
cache: kept/
coverage: off
profile: echo where the time goes
runs: 4
pairing: in-turn
timeout: 4m
sandbox: strict
allow: env PLANTED_TOKEN
cpus: 1
gpus: 0

## Stop
budget: 1h
rounds: 9
stale: 8
target: 120
stuck: steer
notify: cat > OUTSIDE/notified

## Agent
provider: command
command: AGENT
allow: write OUTSIDE
timeout: 4m
tools: test, note
search: greedy
before: echo said before
after: cat >> OUTSIDE/after
"""
JUDGED = """\
## Change
scope: doc.md

## Check
score: judge

## Stop
rounds: 1
cost: $50

## Agent
provider: openai
model: proposer
base-url: http://SERVER/v1
price: 1000, 0
judge: openai referee
review: off
parallel: 2
"""
IN_PLACE = "workspace: in-place"
# It takes time, instructions and memory in proportion to its first line.
WORK = "exec awk '$1 + 0 != $1 { exit 1 } { for (i = 0; i < 1000 * $1; i++) seen[i] = i }' size"


def test_each_key_is_set_in_one_of_these_runs():
    specs = [parse_spec(text) for text in (MEASURED, JUDGED, scripted.improve_md("true", check=IN_PLACE))]
    assert [key.name for key in KEYS if not any(key.is_set(spec) for spec in specs)] == []


def test_a_measured_run(repo):
    outside = repo.path.parent
    steps = [
        put("notes/fixed.txt", "changed"),
        cost(110, body="4 if x == 2 else 0"),
        cost(110, extra="#\n" * 30),
        cost(90, memory=5),
        cost(100, extra="# The same score.\n"),
        cost(120),
    ]
    bench = "import lib\nprint(f'METRIC cost={lib.COST}\\nMETRIC memory={lib.MEMORY}')\n"
    files = {
        "bench.py": bench,
        "notes/fixed.txt": "",
        "design.txt": "the design",
        "held.txt": "",
        "data.local": "",
    }
    scripted.project(repo, steps, files=files)
    agent = scripted.write_agent(repo, steps)
    repo.commit({"improve.md": MEASURED.replace("AGENT", agent).replace("OUTSIDE", str(outside))})
    summary, log = run(repo)

    assert statuses(log) == ["rejected", "test_failed", "guard_failed", "discarded", "kept_equal", "kept"]
    assert (summary["stop_reason"], summary["holdout"]["holds"]) == ("target", True)
    assert "env PLANTED_TOKEN" in summary["allow"]
    assert all(text in brief(repo, 1) for text in ("design.txt", "said before", "where the time goes"))
    assert "COST = 120" in repo.read(".autoimprove/artifacts/model.local")
    assert len((outside / "after").read_text().splitlines()) == len(steps)
    assert json.loads((outside / "notified").read_text())["best_score"] == 120


def test_a_judged_run(repo, monkeypatch):
    def reply(request):
        if request.body["model"] == "referee":
            return Say(f"WINNER: {'B' if 'better words' in request.text.partition('<version-B')[2] else 'A'}")
        return (
            Say("Title: Reword")
            if "better words" in request.text
            else Edit("doc.md", "plain", "better words")
        )

    with ModelServer(reply) as server:
        monkeypatch.setenv("OPENAI_API_KEY", "dummy")
        repo.commit({"doc.md": "plain\n", "improve.md": JUDGED.replace("http://SERVER", server.url)})
        summary, log = run(repo)
    assert statuses(log) == ["kept"] and summary["model_judged"]
    assert summary["cost_usd"] == pytest.approx(len(server.requests), abs=0.1)


def test_a_run_in_place(repo):
    scripted.project(
        repo, [cost(90)], check=IN_PLACE, run=LIGHT_RUN, test=f'{LIGHT_TEST} && test "$PWD" = {repo.path}'
    )
    assert statuses(run(repo)[1]) == ["kept"] and "COST = 100" in repo.read("lib.py")


@pytest.mark.parametrize("meter", METERS)
def test_a_meter_as_the_score(repo, meter):
    if meter == "instructions" and not shutil.which("valgrind"):
        pytest.skip("needs valgrind")
    files = {"size": {"instructions": "9", "wall-time": "200"}.get(meter, "80") + "\n"}
    runs = 6 if meter == "wall-time" else 3  # A busy machine disturbs that one most.
    settings = {"scope": "size", "test": None, "run": WORK, "score": meter, "runs": runs}
    summary, log = run(
        scripted.project(repo, ["echo 1 > size"], files=files, check="coverage: off", **settings)
    )
    assert statuses(log) == ["kept"] and summary["verified"]["gain_pct"] > 30
