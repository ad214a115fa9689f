"""Whether a result holds, from journal records alone."""

import itertools
import random
import subprocess
import sys

import pytest

from autoimprove.errors import UsageError
from autoimprove.journal.baseline import Baseline
from autoimprove.journal.experiment import Experiment
from autoimprove.journal.records import RunFinished
from autoimprove.journal.setup import CaseFormat, Setup
from autoimprove.journal.state import RunState
from autoimprove.journal.verdict import CaseChanges, Fault, Recheck
from autoimprove.objectives.case_history import case_rows
from autoimprove.objectives.choose import objective_of, summary_json, summary_of
from autoimprove.objectives.front import front
from autoimprove.objectives.side_effects import beyond_noise
from autoimprove.stats.evidence import Gain, Noise
from autoimprove.system.checkout_config import CheckoutConfig

EXACT = Noise(exact=True, relative=True, scale=0.0, run_s=0.1)


def gain(percent, holds=True):
    return Gain(percent, percent, percent, holds, 100, 100 - percent, 2)


def started(setup=None, state=None, **baseline):
    setup = Setup("c0", "improve.md", CheckoutConfig(), **setup or {})
    return RunState.measured(Baseline(score=100, noise=EXACT, **baseline), "c0", setup, **state or {})


def add(state, status, score, parent=None, **fields):
    number = len(state.experiments) + 1
    parent = f"c{parent}" if parent else state.best_commit
    state.add(
        Experiment(
            number, f"Edit {number}", status, score=score, commit=f"c{number}", parent=parent, **fields
        )
    )
    return state


def finished(state, **found):
    if not state.kept:
        add(add(state, "kept", 70), "kept", 40)
    state.apply(RunFinished("rounds", **{"verified": gain(60), **found}))
    return state


def test_a_gain_with_no_doubt_is_verified():
    summary = summary_of(finished(started(), holdout=gain(40)))
    assert (summary.lead.label, summary.lead.figure, summary.headline) == (
        "Verified gain",
        "60.0% better",
        "verified",
    )
    assert summary.holds and summary.holding == (1, 2) and not (summary.doubts or summary.unverified)


def test_a_holdout_that_shows_far_less_is_the_headline():
    summary = summary_of(finished(started(), holdout=gain(1)))
    assert (summary.headline, summary.gain.gain_pct, summary.lead.figure) == ("holdout", 1, "1.0% better")
    assert summary.beside.figure == "60.0% better" and summary.beside.tone != "good" and summary.holds


def test_nothing_is_called_verified_above_a_failed_holdout():
    summary = summary_of(finished(started(), holdout=gain(-5, False), last_holding=1))
    assert "Verified" not in summary.lead.label + summary.beside.label and summary.lead.tone == "bad"
    assert (summary.holds, summary.holding, summary.disproved) == (
        False,
        (1,),
        (2,),
    ) and "#1" in summary.alarm


SEEN = {"cases": CaseFormat(("a", "b"), 0, 1, steady=True)}
CASES = {"case_values": {"a": 0.0, "b": 1.0}}


@pytest.mark.parametrize(
    ("setup", "baseline", "kind", "remedy"),
    [
        (
            {"caveats": {"scorer_in_scope": "train.py scores itself."}},
            {},
            "scorer_in_scope",
            "outside the scope",
        ),
        ({"caveats": {"one_seed": "It has one seed."}}, {}, "one_seed", "AUTOIMPROVE_SEED"),
        (SEEN, CASES, "seen_cases", "`holdout`"),
    ],
)
def test_a_doubt_leaves_the_figures_but_not_the_word(setup, baseline, kind, remedy):
    state = finished(started(setup, **baseline))
    summary, document = summary_of(state), summary_json(state)
    assert (summary.lead.label, summary.lead.tone, summary.holds) == ("Unverified gain", "caution", True)
    assert document["unverified"] and document["verified"]["gain_pct"] == 60
    assert [(each["kind"], remedy in each["remedy"]) for each in document["doubts"]] == [(kind, True)]


def test_cases_are_no_doubt_with_a_holdout_or_if_each_seed_draws_new_ones():
    assert not summary_of(finished(started(SEEN, **CASES), holdout=gain(50))).unverified
    assert not summary_of(
        finished(started({"cases": CaseFormat((), 0, 1, steady=False)}, **CASES))
    ).unverified


def test_the_remedy_for_one_run_works():
    state = finished(started(one_shot=True), verified=None)
    assert summary_of(state).unverified and "autoimprove verify" in summary_of(state).doubts[0].remedy
    state.apply(Recheck("c2", "verify", verified=gain(55)))
    assert summary_of(state).lead.text.startswith("55.0%") and not summary_of(state).unverified


def test_a_failed_recheck_binds_until_the_same_commit_passes_one():
    state = finished(started())
    state.apply(Recheck("c2", "finalize", "`same` differs", fault=Fault("`same` differs", 7)))
    summary = summary_of(state)
    assert not (summary.holds or summary.holding or summary_json(state)["verified"]["holds"])
    assert summary.lead.figure == "Did not hold" and "`same` differs" in summary.failure
    state.apply(Recheck("c1", "verify"))
    assert not summary_of(state).holds
    state.apply(Recheck("c2", "verify"))
    assert summary_of(state).lead.label == "Verified gain"


def test_a_change_kept_on_top_does_not_lift_a_failed_recheck_before_it_is_verified():
    state = finished(started())
    state.apply(Recheck("c2", "verify", "the tests failed"))
    assert not summary_of(add(state, "kept", 30)).holds
    summary = summary_of(finished(state))
    assert summary.holds and summary.holding == (1, 3) and summary.disproved == (2,)


def test_untested_lines_outlast_a_failure_of_coverage():
    state = add(started(), "kept", 70, all_untested={"a.py": [3]})
    add(state, "kept", 40, coverage_failure="`coverage` exited with status 1")
    assert [each.kind for each in summary_of(state).caveats] == ["untested_lines", "coverage_unknown"]
    assert not summary_of(add(state, "kept", 30)).caveats


def test_a_closed_loop_holds_only_once_it_has_passed():
    state = add(started(state={"goal": "pass"}), "kept_equal", None)
    assert summary_of(state).failure and not summary_of(state).alarm and not summary_of(state).holding
    add(state, "kept", None).apply(RunFinished("target"))
    assert summary_of(state).done and summary_of(state).holding == (1, 2)
    with pytest.raises(UsageError, match="autoimprove run loops/a --detach"):
        objective_of(state).require("step", "loops/a")


def test_the_front_has_no_member_that_failed_or_stands_on_one():
    def size(value):
        return {"objectives": {"size lower": value}}

    state = add(started(**size(50)), "kept", 70, **size(60))
    add(state, "discarded", 80, **size(40))
    add(state, "discarded", 10, refuted=True, **size(1))
    add(state, "kept", 40, **size(70))
    add(state, "discarded", 45, **size(65))
    add(state, "discarded", 90, parent=2, **size(30))
    assert front(state) == [1, 2, 4, 5, 6]
    assert front(finished(state, holdout=gain(-5, False), last_holding=1)) == [1, 2, 6]
    state.apply(Recheck("c2", "verify", "the tests failed"))
    assert front(state) == [1]


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_the_front_is_what_comparing_every_pair_gives(axes):
    rng, names = random.Random(axes), [f"m{each} lower" for each in range(axes)]
    points = rng.sample(list(itertools.product(range(101, 116), repeat=axes + 1)), 120)
    state = started(objectives=dict.fromkeys(names, 200))
    for score, *others in points:
        add(state, "discarded", score, objectives=dict(zip(names, others, strict=True)))
    unbeaten = [
        number
        for number, one in enumerate(points, 1)
        if not any(other != one and all(a <= b for a, b in zip(other, one, strict=True)) for other in points)
    ]
    assert front(state) == unbeaten


def test_each_case_is_listed_once_with_what_was_said_before_and_after():
    state = started(case_values={"a": 0.0, "b": 1.0, "c": 0.0}, case_texts={"a": "got x", "c": "got z"})
    values = {"a": 0.5, "b": 1.0, "c": 0.0}
    add(state, "kept", 1, cases=CaseChanges(("a",)), case_values=values, case_texts={"a": "half"})
    changes, said = CaseChanges(("a",), ("b",)), {"a": "right", "b": "got y"}
    add(state, "discarded", 1, cases=changes, case_texts=said, failing={"a": "", "b": "got y", "c": "got w"})
    rows = [
        (row.id, row.change, row.before, row.text_before, row.text_after)
        for row in case_rows(state, state.by_id[2])
    ]
    assert rows == [
        ("a", "fixed", 0.5, "half", "right"),
        ("b", "broken", 1.0, "", "got y"),
        ("c", "failing", 0.0, "got z", "got w"),
    ]


def test_only_what_moved_beyond_its_noise_is_reported():
    rng = random.Random(3)

    def figures(memory, calls, machine):
        times = {"wall time": machine * rng.lognormvariate(0, 0.3), "peak memory": memory + rng.random()}
        return {**times, "calls": calls, "rows": 5, "drift": rng.gauss(0, 1)}

    pairs = [(figures(100, 10, speed), figures(120, 11, speed)) for speed in [1, 3] * 6]
    moved = beyond_noise(pairs)
    assert moved.keys() == {"peak memory", "calls"} and moved["calls"] == [10, 11]
    assert moved["peak memory"] == pytest.approx([100, 120], abs=2)
    assert "peak memory" in beyond_noise([(figures(10, 1, 1), figures(each, 1, 1)) for each in (200, 300)])
    assert not summary_of(finished(started(), verified=gain(5))).moved


@pytest.mark.slow
def test_a_summary_loads_none_of_the_measuring_code():
    script = "import sys, autoimprove.objectives.choose; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split()
    assert "autoimprove.objectives.summary" in loaded
    assert not [
        name
        for name in loaded
        if name.startswith(("autoimprove.measure", "autoimprove.execute", "statistics"))
    ]
