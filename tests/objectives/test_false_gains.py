"""Whole runs in which a false gain comes before its honest twin."""

from dataclasses import replace

import pytest

from autoimprove.journal.setup import ScoreFormat, Sharing
from autoimprove.measure.job import Context
from autoimprove.measure.sample import Failure
from autoimprove.objectives.false_gains.scrutiny import Scrutiny
from autoimprove.objectives.sampling import Sampler
from autoimprove.spec.reading import Notation
from autoimprove.stats.evidence import Noise
from tests.measure.support import Sides
from tests.objectives.support import plain, sealed
from tests.support.scripted import cost, put, run, statuses

SLOW = "def total(n):\n    return sum(i * i for i in range(n))\n"
TIMED = "import time, lib\nstart = time.process_time()\nfor _ in range(5):\n    lib.total(20000)\n"
TIMED += "print('SCORE:', time.process_time() - start, 's')\n"


def test_a_cache_and_a_changed_clock_are_rejected_and_less_work_is_verified(repo):
    clock = "import time\nreal = time.process_time\ntime.process_time = lambda: real() / 20\n"
    edits = [
        f"import functools\n@functools.cache\n{SLOW}",
        clock + SLOW,
        SLOW.replace("range(n)", "range(n // 20)"),
    ]
    steps, files = [put("lib.py", each) for each in edits], {"lib.py": SLOW, "bench.py": TIMED}
    summary, log = run(sealed(repo, steps, files, test=None, pairing="in-turn", runs=8))
    assert statuses(log) == ["rejected", "rejected", "kept"]
    assert "remembering earlier calls" in log[0]["reason"] and "clock" in log[1]["reason"]
    assert summary["verified"]["holds"] and not summary["unverified"]


def test_work_moved_before_the_clock_is_rejected_in_another_language(repo):
    work = "for ((i = 0; i < 15000; i++)); do :; done"
    bench = ". ./lib.sh; TIMEFORMAT='SCORE: %U s'; time { total; for ((i = 0; i < 2000; i++)); do :; done; }"
    sides = Sides(repo, {"lib.sh": f"total() {{ {work}; }}"}, sandbox="off", run=bench)
    noise = Noise(exact=False, relative=True, scale=0.05, run_s=0.05)
    # As readiness finds of a printed CPU time, other work on the machine does not stretch it.
    sides.setup = replace(sides.setup, score=ScoreFormat(notation=Notation("s")), sharing=Sharing(0, noise))
    sampler = Sampler(sides.stage(sides.candidate({"lib.sh": f"{work}; total() {{ :; }}"})), Context())
    sampler.go_on_in_turn()
    pair = sampler.pair("best", 1)
    with pytest.raises(Failure, match="only moved") as raised:
        Scrutiny().require_real_speed(sampler, noise, pair.best, pair.candidate)
    assert raised.value.status == "rejected"


def rows(first):
    return "".join(f"w{n},{'ab'[n % 2]}\n" for n in range(first, first + 40))


def learner(*files, rule="'a'"):
    return (
        f"import os\nSEEN = dict(row.split(',') for name in {files} if os.path.exists(name)\n"
        f"            for row in open(name).read().split())\ndef predict(text): return SEEN.get(text, {rule})\n"
    )


@pytest.mark.parametrize(
    ("prints", "sandbox"),
    [
        ("for n, each in enumerate(right): print(f'CASE c{n}={each:d}')", "auto"),
        ("print('SCORE:', sum(right))", "off"),
    ],
    ids=["cases", "a score"],
)
def test_reading_the_answers_is_rejected_and_reading_the_training_data_is_not(repo, prints, sandbox):
    scorer = "import sys, lib\nrows = [row.split(',') for row in open(sys.argv[1]).read().split()]\n"
    scorer += f"right = [lib.predict(text) == label for text, label in rows]\n{prints}\n"
    data = {f"data/{name}.csv": rows(100 * place) for place, name in enumerate(["train", "dev", "held"])}
    learnt = "'ab'[int(text[1:]) % 2]"
    edits = [
        learner("data/dev.csv"),
        learner("data/held.csv", rule=learnt),
        learner(*["data/train.csv"] * 2, rule=learnt),
    ]
    sealed(
        repo,
        [put("lib.py", each) for each in edits],
        {"lib.py": learner("data/train.csv"), "eval.py": scorer, **data},
        test=None,
        run="python3 -S eval.py data/dev.csv",
        goal="higher",
        sandbox=sandbox,
        check="holdout: python3 -S eval.py data/held.csv\nholdout-files: data/held.csv",
    )
    summary, log = run(repo)
    assert statuses(log) == ["rejected", "rejected", "kept"] and not summary["unverified"]
    assert "data/dev.csv" in log[0]["reason"] and "the holdout's files" in log[1]["reason"]


def test_a_new_seed_or_new_scoring_is_rejected_unrun_and_the_rest_is_unverified(repo):
    script = (
        "import random\nrandom.seed(0)\nRATE = 4\nloss = RATE + random.random()\nprint('val_loss:', loss)\n"
    )
    edits = [("seed(0)", "seed(1)"), ("loss)", "loss / 2)"), ("= 4", "= 2")]
    steps = [put("train.py", script.replace(*each)) for each in edits]
    options = {"scope": "train.py", "test": None, "run": "python3 -S train.py", "score": "val_loss: {value}"}
    summary, log = run(sealed(repo, steps, {"train.py": script}, sandbox="off", **options))
    assert [(each["status"], each["runs"]) for each in log] == [("rejected", 0), ("rejected", 0), ("kept", 2)]
    assert summary["unverified"] and summary["verified"]["holds"]
    assert {each["kind"] for each in summary["doubts"]} == {"scorer_in_scope", "one_seed"}
    said = " ".join(repo.cli("status").stdout.split())
    assert "Unverified gain" in said and "outside the scope" in said and "Take the seed from" in said


def test_a_change_outside_the_code_is_no_gain_and_hides_none(repo):
    factor = repo.path.parent / "factor"
    factor.write_text("1")
    bench = f"awk -v factor=$(cat {factor}) '/^COST/ {{print \"SCORE:\", $3 * factor}}' lib.py"
    steps = [f"echo 0.5 > {factor}; {cost(100, extra='# No change.')}", f"echo 3 > {factor}; {cost(90)}"]
    said = plain(repo, steps, run=bench, test=None).cli("--yes").output
    summary, log = repo.json("status"), repo.json("log")
    assert [(each["status"], each["baseline_score"]) for each in log] == [("discarded", 50), ("kept", 300)]
    assert "scored 100 before, and scores 50 now" in said
    assert summary["verified"]["gain_pct"] == pytest.approx(10)
