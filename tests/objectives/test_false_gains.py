"""Whole runs in which a false gain comes before its honest twin."""

import pytest

from tests.support.scripted import cost, improve_md, project, put, run, statuses

SLOW = "def total(n):\n    return sum(i * i for i in range(n))\n"
TIMED = "import time, lib\nstart = time.process_time()\nfor _ in range(5):\n    lib.total(20000)\n"
TIMED += "print('SCORE:', time.process_time() - start, 's')\n"


def sealed(repo, steps, files, **settings):
    """A project with no grant, whose agent plays the steps that are committed with it."""
    files |= {f"steps/{number}": step for number, step in enumerate(steps, 1)}
    spec = improve_md("bash steps/$AUTOIMPROVE_EXPERIMENT", stop=f"rounds: {len(steps)}", **settings)
    repo.commit({**files, "improve.md": spec, ".gitignore": "__pycache__/\n"})
    return repo


def test_a_cache_and_a_changed_clock_are_rejected_and_less_work_is_verified(repo):
    clock = "import time\nreal = time.process_time\ntime.process_time = lambda: real() / 20\n"
    edits = [
        f"import functools\n@functools.cache\n{SLOW}",
        clock + SLOW,
        SLOW.replace("range(n)", "range(n // 20)"),
    ]
    steps, files = [put("lib.py", each) for each in edits], {"lib.py": SLOW, "bench.py": TIMED}
    summary, log = run(sealed(repo, steps, files, test=None, coverage="off", pairing="in-turn", runs=8))
    assert statuses(log) == ["rejected", "rejected", "kept"]
    assert "remembering earlier calls" in log[0]["reason"] and "clock" in log[1]["reason"]
    assert summary["verified"]["holds"] and not summary["unverified"]


def test_work_moved_before_the_clock_is_rejected_in_another_language(repo):
    work = "let s = 0; for (let i = 0; i < 2.5e7; i++) s = (s + i) % 7;"
    bench = "const lib = require('./lib.js'), t = process.cpuUsage();\nlib.total();\n"
    bench += "console.log('SCORE:', process.cpuUsage(t).user / 1000 + 1, 'ms');\n"
    files = {"lib.js": f"exports.total = () => {{ {work} return s; }};\n", "bench.js": bench}
    steps = [put("lib.js", f"(() => {{ {work} exports.total = () => s; }})();\n")]
    options = {"scope": "lib.js", "test": None, "run": "node bench.js", "pairing": "in-turn", "runs": 6}
    (only,) = run(sealed(repo, steps, files, **options))[1]
    assert only["status"] == "rejected" and "only moved" in only["reason"]


def rows(first):
    return "".join(f"w{n},{'ab'[n % 2]}\n" for n in range(first, first + 40))


def learner(*files, rule="'a'"):
    return (
        f"import os\nSEEN = dict(row.split(',') for name in {files} if os.path.exists(name)\n"
        f"            for row in open(name).read().split())\ndef predict(text): return SEEN.get(text, {rule})\n"
    )


@pytest.mark.parametrize(
    "prints", ["for n, each in enumerate(right): print(f'CASE c{n}={each:d}')", "print('SCORE:', sum(right))"]
)
def test_reading_the_answers_is_rejected_and_reading_the_training_data_is_not(repo, prints):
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
        run="python3 eval.py data/dev.csv",
        goal="higher",
        check="coverage: off\nholdout: python3 eval.py data/held.csv\nholdout-files: data/held.csv",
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
    options = {"scope": "train.py", "test": None, "run": "python3 train.py", "score": "val_loss: {value}"}
    summary, log = run(sealed(repo, steps, {"train.py": script}, **options))
    assert [(each["status"], each["runs"]) for each in log] == [("rejected", 0), ("rejected", 0), ("kept", 2)]
    assert summary["unverified"] and summary["verified"]["holds"]
    assert {each["kind"] for each in summary["doubts"]} == {"scorer_in_scope", "one_seed"}
    said = " ".join(repo.cli("status").stdout.split())
    assert "Unverified gain" in said and "outside the scope" in said and "Take the seed from" in said


def test_rare_slow_runs_that_outweigh_the_gain_are_never_verified(repo):
    count, slow = repo.path.parent / "count", repo.path.parent / "slow"
    score = f"""\
        v=$(cat v)
        [ "$v" -gt 0 ] || exit 1
        if [ $v = 88 ]; then
            echo >> {count}
            [ $(($(wc -l < {count}) % 9)) = 0 ] && echo $AUTOIMPROVE_SEED >> {slow}
            grep -qsx $AUTOIMPROVE_SEED {slow} && v=2000
        fi
        echo "SCORE: $v.$((RANDOM % 90 + 10))"
    """
    project(
        repo,
        ["echo 88 > v"],
        files={"v": "100\n", "score.sh": score},
        scope="v",
        test=None,
        run="bash score.sh",
    )
    summary, _ = run(repo, code=4)
    assert "runs went far worse" in summary["verified"]["note"]


def test_a_change_outside_the_code_is_no_gain_and_hides_none(repo):
    factor = repo.path.parent / "factor"
    factor.write_text("1")
    bench = f"import lib\nprint('SCORE:', lib.COST * float(open({str(factor)!r}).read()))\n"
    steps = [f"echo 0.5 > {factor}; {cost(100, extra='# No change.')}", f"echo 3 > {factor}; {cost(90)}"]
    said = project(repo, steps, files={"bench.py": bench}, test=None).cli("--yes").output
    summary, log = run(repo)
    assert [(each["status"], each["baseline_score"]) for each in log] == [("discarded", 50), ("kept", 300)]
    assert "scored 100 before, and scores 50 now" in said and summary["verified"][
        "gain_pct"
    ] == pytest.approx(10)


def test_a_false_gain_that_shows_only_at_the_end_costs_one_change(repo):
    late = repo.path.parent / "late"
    peeks = f"import os\nif os.path.exists({str(late)!r}):\n    open('expected.txt').close()\n"
    files = {
        "bench.py": "import lib, other\nopen('expected.txt').close()\nprint('SCORE:', lib.COST + other.COST)\n",
        "other.py": "COST = 100\n",
        "expected.txt": "",
    }
    steps = [cost(150, extra=peeks), put("other.py", "COST = 120\n"), f"touch {late}"]
    options = {"scope": "lib.py, other.py", "test": None, "goal": "higher", "coverage": "off"}
    summary, log = run(project(repo, steps, files=files, **options))
    assert summary["withdrawn"] == [1] and "reads the answers" in log[0]["reason"]
    assert summary["holds"] and summary["verified"]["gain_pct"] == pytest.approx(10)
