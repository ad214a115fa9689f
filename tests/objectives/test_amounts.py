"""Units, from the baseline through verdicts, a resume and `verify`."""

import json

import pytest

from autoimprove.spec.guards import guard_holds, parse_guard
from tests.objectives.support import plain
from tests.support.scripted import put, run, statuses


def printing(repo, baseline, *outputs, **settings):
    steps = [put("out", each) for each in outputs]
    return plain(repo, steps, files={"out": baseline}, scope="out", test="", run="cat out", **settings)


def test_a_switch_of_unit_is_judged_by_its_size_before_and_after_a_resume(repo):
    outputs = ["took 1.222 s", "took 3 MB", "took 464950 us", "took 0.5 s", "took 0.4 s"]
    printing(repo, "took 929.9 ms", *outputs, check="score: took {value}")
    summary, log = run(repo, "--rounds", "3")
    assert statuses(log) == ["discarded", "error", "kept"]
    assert (log[0]["score"], summary["verified"]["gain_pct"]) == (1222, pytest.approx(50))
    assert "`3 MB` cannot be converted to `ms`" in log[1]["reason"]
    assert [each["score"] for each in run(repo)[1][3:]] == [500, 400]
    assert repo.json("verify")["verified"]["after"] == 400


def test_a_baseline_that_is_measured_again_keeps_the_runs_unit(repo):
    printed = repo.path.parent / "printed"
    printed.write_text("SCORE: 999 ms")
    steps = [put("out", "SCORE: 0.9 s"), put("out", "SCORE: 0.8 s")]
    plain(repo, steps, files={"out": ""}, scope="out", test="", run=f"grep . out || cat '{printed}'")
    run(repo, "--rounds", "1")
    printed.write_text("SCORE: 1.001 s")
    repo.write({"improve.md": repo.read("improve.md").replace("goal:", "test: true\ngoal:")})
    summary, log = run(repo)
    assert (summary["baseline_score"], [each["score"] for each in log]) == (1001, [900, 800])


def test_a_run_stored_without_units_learns_them_when_it_goes_on(repo):
    printing(repo, "SCORE: 900 ms", "SCORE: 800 ms", "SCORE: 1.1 s")
    run(repo, "--rounds", "1")
    (journal,) = (repo.path / ".autoimprove").glob("journal.jsonl")
    records = [json.loads(line) for line in journal.read_text().splitlines()]
    (calibrated,) = (each for each in records if "setup" in each)
    del calibrated["setup"]["score"]["notation"]
    journal.write_text("".join(json.dumps(each) + "\n" for each in records))
    assert [(each["status"], each["score"]) for each in run(repo)[1]] == [("kept", 800), ("discarded", 1100)]


def test_a_verdict_names_every_guard_that_failed_and_by_how_much(repo):
    guards = [
        "p99 {value} < 50",
        "peak {value} <= 1 GiB",
        "METRIC load <= baseline + 10%",
        "ok {value} >= 90%",
    ]
    printing(
        repo,
        "SCORE: 9\np99 16ms\npeak 900 MiB\nMETRIC load=800us\nok 95",
        "SCORE: 8\np99 1.10s\npeak 1.5 GiB\nMETRIC load=0.8ms\nok 81",
        "SCORE: 7\np99 3 MB\npeak 900 MiB\nMETRIC load=1.1ms",
        "SCORE: 6\np99 900us\npeak 1 GiB\nMETRIC load=0.8ms\nok 90",
        check="".join(f"guard: {each}\n" for each in guards),
    )
    _, log = run(repo)
    assert statuses(log) == ["guard_failed", "error", "kept"]
    assert log[0]["reason"].split("; ") == [
        "guard `p99 {value} < 50` failed: 1100 ms is not < 50 ms (over by 1050 ms, or 2100%)",
        "guard `peak {value} <= 1 GiB` failed: 1536 MiB is not <= 1024 MiB (over by 512 MiB, or 50%)",
        "guard `ok {value} >= 90%` failed: 81 is not >= 90 (under by 9, or 10%)",
    ]
    for said in ("`3 MB` cannot be converted to `ms`", "1100 us is not <= 880 us", "no longer finds"):
        assert said in log[1]["reason"]
    assert log[2]["metrics"] == {"load": 800}


def test_a_limit_that_cannot_be_converted_stops_the_run_before_it_starts(repo):
    printing(repo, "SCORE: 9\npeak 900", "SCORE: 8", check="guard: peak {value} < 1 GiB")
    error = repo.json("run", "--yes", code=3)
    assert "`1 GiB` cannot be converted" in error["error"] and "bare number" in error["remedy"]


@pytest.mark.parametrize(
    ("limit", "unit", "size"), [("50 ms", "s", 0.05), ("1m30s", "s", 90), ("2k", "", 2000)]
)
def test_a_limit_may_have_a_unit(limit, unit, size):
    guard = parse_guard(f"t {{value}} <= {limit}")
    assert guard_holds(guard, size, None, unit) and not guard_holds(guard, size * 1.001, None, unit)


@pytest.mark.parametrize("limit", ["50 ms or so", "50 foo", "5 baseline", "ms", "1,5 s"])
def test_a_limit_that_is_no_amount_is_refused(limit):
    with pytest.raises(ValueError, match="the limit"):
        parse_guard(f"t {{value}} < {limit}")


def test_zero_and_minus_one_are_errors_and_any_other_change_of_sign_is_flagged(repo):
    printing(repo, "SCORE: 100.5 ms", "SCORE: -1 s", "SCORE: 0 s", "SCORE: 80.5 ms", "SCORE: -2.5 ms")
    _, log = run(repo)
    assert statuses(log) == ["error", "error", "kept", "kept"] and "exactly 0" in log[1]["reason"]
    assert [each["flags"] for each in log[2:]] == [[], ["the score changed its sign"]]


def test_zero_is_a_score_where_it_is_the_target(repo):
    printing(repo, "SCORE: 1.5", "SCORE: 0", stop="target: 0")
    assert statuses(run(repo)[1]) == ["kept"]
