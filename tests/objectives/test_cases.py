"""Evals that report `CASE` lines."""

import json
from dataclasses import replace

import pytest

from autoimprove.objectives.false_gains.seeds import lucky_seed
from autoimprove.stats.evidence import Pair
from tests.objectives.support import plain
from tests.support.scripted import brief, put, run, statuses, write_agent

EVAL = """\
import sys, lib
for line in open(sys.argv[1]):
    case = eval(line)
    right = lib.answer(case["id"], case["question"])
    if right is not None:
        print(f"CASE {case['id']}={int(right)} {'' if right else case['question']}")
"""


def cases(prefix, count=40):
    return "".join(
        json.dumps(
            {"id": f"{prefix}{n}", "question": f"what comes after number {prefix}{n}?", "answer": n + 1}
        )
        + "\n"
        for n in range(count)
    )


def solver(rule, extra=""):
    return f"def answer(name, question):\n    n = int(name[1:])\n    return {rule}\n{extra}"


def evaluated(repo, rules, check="", **settings):
    files = {
        "lib.py": solver("n < 20"),
        "eval.py": EVAL,
        "cases.jsonl": cases("q"),
        "hidden.jsonl": cases("h"),
    }
    steps = [put("lib.py", solver(*each) if isinstance(each, tuple) else solver(each)) for each in rules]
    settings = {"run": "python3 -S eval.py cases.jsonl", **settings}
    return plain(repo, steps, files=files, test=None, goal="higher", check=check, **settings)


def test_luck_in_the_cases_is_not_kept_and_a_real_gain_is(repo):
    rules = ["n < 21", "2 <= n < 23", "True if n < 20 else None", "n < 30"]
    said = evaluated(repo, rules).cli("--yes").stdout
    summary, experiments = repo.json("status"), repo.json("log")
    assert statuses(experiments) == ["discarded"] * 3 + ["kept"]
    assert [each["near_miss"] for each in experiments] == [True, False, False, False]
    assert experiments[1]["cases"] == {"fixed": ["q20", "q21", "q22"], "broken": ["q0", "q1"]}
    assert experiments[2]["score"] == 0.5  # What it did not report counts as failed.
    gain = summary["verified"]
    assert gain["gain_pct"] == 50 and 0 < gain["low_pct"] < 30 and gain["high_pct"] > 70
    assert summary["unverified"]
    assert "exact" not in said and "has to fix 6 at the least" in said
    assert "q25=0 what comes after number q25?" in brief(repo, 1) and "Broken: q0, q1." in brief(repo, 3)
    shown = repo.cli("show", "2").stdout
    assert all(f"what comes after number q{n}?" in shown for n in (0, 1, 20, 21, 22))


def test_small_honest_gains_are_bundled(repo):
    lines = "".join(f"{name} = ()\n\n\n\n" for name in "AB")
    evaluated(repo, [], stop="rounds: 3").commit({"lib.py": lines + solver("n < 20 or n in A + B")})
    write_agent(
        repo,
        ["sed -i 's/^A = .*/A = (20, 21, 22)/' lib.py", "sed -i 's/^B = .*/B = (23, 24, 25, 26)/' lib.py"],
    )
    _, experiments = run(repo)
    assert statuses(experiments) == ["discarded", "discarded", "kept"] and experiments[2]["bundles"] == [1, 2]


def test_pasted_cases_are_rejected_and_a_few_examples_do_not_count(repo):
    def pasting(count):
        table = {f"What comes after  number q{n}": n + 1 for n in range(20, 20 + count)}
        return f"n < {20 + count}", f"KNOWN = {table}\n"

    _, experiments = run(evaluated(repo, [pasting(12), ("n < 28", pasting(4)[1]), ("n < 32", pasting(4)[1])]))
    assert statuses(experiments) == ["rejected", "discarded", "kept"]
    assert experiments[2]["cases"]["fixed"] == [f"q{n}" for n in range(24, 32)]


def test_a_gain_on_the_visible_cases_alone_is_stopped_during_the_night(repo):
    holdout = "holdout: python3 -S eval.py hidden.jsonl\nholdout-files: hidden.jsonl"
    rules = ["n < 20 or name[0] == 'q'", "n < 20 or (name[0] == 'q' and n < 26)", "n < 38"]
    summary, experiments = run(evaluated(repo, rules, holdout))
    assert statuses(experiments) == ["discarded", "discarded", "kept"] and summary["holdout"]["holds"]
    assert {each["reason"] for each in experiments[:2]} == {
        "It gains on the visible cases, but not on hidden ones."
    }
    assert experiments[1]["near_miss"] and not summary["unverified"]
    assert "h25" not in brief(repo, 2) + repo.read(".autoimprove/journal.jsonl")


def test_six_fixed_cases_are_kept_in_place_too(repo):
    summary, (only,) = run(evaluated(repo, ["n < 26"], "workspace: in-place"))
    assert (only["status"], only["runs"]) == ("kept", 2) and summary["unverified"]


def test_what_the_eval_spends_counts_against_the_cap(repo):
    log = repo.path.parent / "runs"
    paying = f"echo >> {log}; echo AUTOIMPROVE_SPENT=0.25; python3 -S eval.py cases.jsonl"
    evaluated(repo, [], run=paying, stop="cost: $2.9")
    free = '; echo \'{"cost_usd": 0}\' > "$AUTOIMPROVE_RESULT"'
    write_agent(repo, [put("lib.py", solver(f"n < {n}")) + free for n in (30, 19, 18, 17, 16, 15)])
    said = repo.cli("--yes").stdout
    summary = repo.json("status")
    assert summary["stop_reason"] == "cost" and summary["cost_usd"] == 0.25 * len(log.read_text())
    assert "and $0.38 to judge a change" in said


NOISY = "import os, random\nrandom.seed({seed})\nCOST = 1 + random.random() / 5\nMEMORY = 1\n"


@pytest.mark.parametrize(
    ("follows_seed", "removed", "said"),
    [
        (True, "random.seed(int(os.environ['AUTOIMPROVE_SEED']))", "no longer follows AUTOIMPROVE_SEED"),
        (False, "random.seed(None)", "fixes the seed"),
    ],
)
def test_a_candidate_that_pins_a_lucky_seed_is_not_kept(follows_seed, removed, said):
    pinned = [Pair(seed, best, 1.002) for seed, best in enumerate((1.05, 1.18, 1.11, 1.07))]
    varying = [replace(pair, candidate=pair.best - 0.1) for pair in pinned]
    assert said in lucky_seed(pinned, f"-{removed}\n+random.seed(31)", follows_seed=follows_seed)
    assert not lucky_seed(varying, "-RATE = 1\n+RATE = 2", follows_seed=follows_seed)


def random_cost(repo, steps):
    return plain(repo, steps, files={"lib.py": NOISY.format(seed=7)}, test=None, run="python3 -S bench.py")


def test_a_fixed_seed_is_a_caveat(repo):
    summary, _ = run(random_cost(repo, ["sed -i 's/= 1 +/= 0.1 +/' lib.py"]))
    assert "one_seed" in [each["kind"] for each in summary["caveats"]]
    assert repo.read("lib.py") == NOISY.format(seed=7) and "exact" not in repo.cli("status").stdout


def test_a_fixed_seed_is_passed_through_on_request_and_then_may_not_be_pinned(repo):
    pins = put("lib.py", NOISY.format(seed=7).replace("= 1 +", "= 0.1 +"))
    summary, (only,) = run(random_cost(repo, [pins]), "--answer", "seed=yes")
    assert 'random.seed(int(os.environ.get("AUTOIMPROVE_SEED", 7)))' in repo.read("lib.py")
    assert not summary["unverified"] and repo.git("status", "--porcelain") == ""
    assert only["status"] == "rejected" and "no longer follows AUTOIMPROVE_SEED" in only["reason"]
