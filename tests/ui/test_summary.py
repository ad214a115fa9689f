from dataclasses import replace

import click
import pytest

from autoimprove.journal.live import Activity, LiveStatus, publish
from autoimprove.journal.verdict import Recheck
from autoimprove.objectives.choose import summary_json
from autoimprove.objectives.figures import ends, percent
from autoimprove.spec.goal import Stop
from autoimprove.stats.evidence import Gain
from autoimprove.ui.advice import next_steps
from autoimprove.ui.limits import limits
from autoimprove.ui.lines import experiment_line
from autoimprove.ui.nights import night_rows
from autoimprove.ui.outcome import cost
from autoimprove.ui.report.description import as_markdown
from autoimprove.ui.report.page import as_html
from autoimprove.ui.summary import print_summary
from autoimprove.ui.view import View
from tests.ui.runs import GAIN, Journal


@pytest.fixture
def views(capsys, repo):
    """The terminal's, the pull request's and the page's text, since all must make the same claims."""

    def texts(state):
        print_summary(state)
        return (
            capsys.readouterr().out,
            as_markdown(repo.path, state).replace("&#8288;", "").replace("\\", ""),
            as_html(repo.path, state, {}).partition("<body")[2].partition("<script")[0],
        )

    return texts


def test_the_verified_gain_comes_first_and_is_not_the_selected_one(finished, views):
    for text in views(finished.state):
        order = ["Verified gain", "19.0% better", "95% interval 16.5% to 21.5%", "unknown"]
        places = [text.index(part) for part in order]
        assert places == sorted(places)
        assert "20.0%" not in text and "$0" not in text


def test_a_failed_holdout_is_loud_and_names_what_holds(journal, views):
    journal.typical().finish(holdout=Gain(-3.0, -5.0, -1.0, holds=False), last_holding=1)
    for text in views(journal.state):
        assert text.lower().index("the result did not hold") < text.index("19.0%")
        assert "Cache the tokens." in text and "3.0% worse" in text
        assert "bring the kept changes" not in text


def test_after_a_failed_holdout_the_advice_is_the_commit_that_holds(journal):
    journal.typical().finish(holdout=Gain(-3.0, -5.0, -1.0, holds=False), last_holding=1)
    assert "autoimprove apply --through 1" in dict(next_steps(View.of(journal.state)))


@pytest.mark.parametrize("reason", ["cost", "budget"])
@pytest.mark.parametrize(
    ("detail", "command"), [("", "autoimprove --again"), ("its limit", "autoimprove fleet start")]
)
def test_going_on_depends_on_whose_limit_ended_the_run(journal, reason, detail, command):
    assert next_steps(View.of(journal.finish(reason, detail=detail).state))[-1].command == command


def test_a_line_says_nothing_twice(repo):
    journal = Journal(repo, judged=True, score=None)

    def line(*fields, reason):
        return click.unstyle(experiment_line(journal.state, journal.add(*fields, reason=reason)))

    assert line("No edit", "no_change", reason="no edit was made").endswith(" No edit")
    assert line("Cache it", "no_change", reason="no edit was made").endswith("Cache it (no edit was made)")
    assert line("Trim", "kept", reason="model-judged: better").endswith("[model-judged] Trim (better)")


def test_a_failed_verification_claims_no_verified_gain(journal, views):
    journal.typical().finish(verified=replace(GAIN, holds=False, note="test exited with status 1"))
    for text in views(journal.state):
        assert "Verified gain" not in text
        assert "Did not hold" in text and "test exited with status 1" in text


def test_one_shot_is_unverified(repo, views):
    for text in views(Journal(repo, one_shot=True).typical().finish(verified=None).state):
        assert "Unverified gain" in text and "Verified" not in text and "interval 16" not in text


def test_a_doubt_is_said_once_with_its_remedy_for_whoever_can_act_on_it(repo, views):
    journal = Journal(repo, setup={"caveats": {"one_seed": "Luck cannot be ruled out."}})
    texts = views(journal.typical().finish().state)
    for text in texts:
        assert "Unverified gain" in text and "Verified gain" not in text
        assert text.count("Luck cannot be ruled out.") == 1
    assert ["AUTOIMPROVE_SEED" in text for text in texts] == [True, False, True]


def test_a_holdout_that_shows_far_less_is_the_headline(journal, views):
    for text in views(journal.typical().finish(holdout=Gain(4.0, 3.0, 5.0, True, 50.0, 48.0)).state):
        assert text.index("Verified gain") < text.index("4.0% better") < text.index("19.0% better")


def test_a_failed_recheck_ends_the_claim_and_the_advice_to_merge(finished, views):
    finished.record(Recheck(finished.state.best_commit, "finalize", "the output differs"))
    for text in views(finished.state):
        assert (
            "the output differs" in text and "Verified gain" not in text and "autoimprove apply" not in text
        )


def test_benchmarks_withdrawn_changes_grants_seconds_and_nights(repo, views):
    journal = Journal(repo, setup={"allow": ["network", "env TOKEN"]}).eventful()
    for text in views(journal.state):
        losses_first = [text.index(each) for each in ("6.0% worse", "40.0% better", "0.5% better")]
        assert losses_first == sorted(losses_first)
        for part in ("parse[large]", "38.0% to 42.0%", "Reuse the buffer", "env TOKEN", "60%", "18.8% worse"):
            assert part in text


@pytest.mark.parametrize(
    ("score", "merged", "said"),
    [(82.0, (1, 4), ""), (101.0, (1,), ""), (110.0, (), "10.0% worse than 100 the night before")],
)
def test_only_a_clear_loss_between_nights_is_a_regression(journal, score, merged, said):
    journal.typical().finish().next_night(score, merged=merged)
    assert [each.regression for each in night_rows(journal.state)] == ["", said]


def test_judged_claims_no_percentage(repo, views):
    journal = Journal(repo, judged=True, goal="higher", score=None)
    kept = journal.add("Shorter opening", "kept", delta_pct=50.0)
    for text in views(journal.finish().state):
        assert "Model-judged" in text and "%" not in text
    line = experiment_line(journal.state, kept)
    assert "model-judged" in line and "%" not in line


def test_self_reported_is_marked(finished, views):
    finished.state.self_reported = True
    for text in views(finished.state):
        assert "Self-reported" in text and "Verified" not in text
    assert "self-reported" in experiment_line(finished.state, finished.state.kept[0])


@pytest.mark.parametrize(("reason", "said"), [("target", "Passed"), ("rounds", "Did not pass")])
def test_a_closed_loop_counts_iterations(repo, views, reason, said):
    journal = Journal(repo, goal="pass", score=None)
    journal.add("Fix the imports", "kept")
    for text in views(journal.finish(reason, verified=None).state):
        assert said in text and "after 1 iteration" in text and "%" not in text


def test_the_page_names_an_iterations_status_as_the_terminal_does(repo):
    journal = Journal(repo, goal="pass", score=None)
    journal.add("Fix one import", "kept_equal")
    page = as_html(repo.path, journal.state, {})
    assert '"label":"still fails"' in page and "kept equal" not in page


@pytest.mark.parametrize(
    ("goal", "start", "end", "said"),
    [
        ("higher", -2.0, -1.0, "50.0% better"),
        ("lower", -2.0, -3.0, "50.0% better"),
        ("higher", 0.0, 4.0, "0 → 4"),
        ("lower", 5.0, 5.0, "No change"),
        ("lower", 1e9, 1e9 - 1, "1e-07% better"),
    ],
)
def test_an_unfinished_run_with_awkward_scores(repo, views, goal, start, end, said):
    journal = Journal(repo, goal=goal, score=start)
    journal.add("Change", "kept", end)
    for text in views(journal.state):
        assert said in text and "not yet verified" in text and "interrupted" in text


@pytest.mark.parametrize(
    ("costs", "said"),
    [
        ([None], "unknown"),
        ([0.0, None], "unknown"),
        ([0.0], "$0.00"),
        ([1.0, 0.5], "$1.50"),
        ([1.0, None], "at least $1.00 (unknown for 1 experiment)"),
    ],
)
def test_cost_says_what_it_does_not_know(journal, costs, said):
    for each in costs:
        journal.add("Change", cost_usd=each)
    assert cost(journal.state).text == said


@pytest.mark.parametrize(
    ("value", "said"), [(0.004, "+0.004%"), (-99.97, "-99.970%"), (-0.0, "0.0%"), (12345.6, "+12346%")]
)
def test_percentages_do_not_round_to_none_or_all(value, said):
    assert percent(value, signed=True) == said


def test_progress_under_each_stop_rule(repo):
    journal = Journal(repo, stop=Stop(budget_s=400, rounds=8, stale=4, cost_usd=5, target=50))
    journal.add("Good", "kept", 80.0, cost_usd=0.5)
    journal.add("Bad", "discarded", 90.0, cost_usd=0.5)
    assert limits(journal.state, 100) == [
        ("budget", "1m40s of 6m40s", 0.25, "5m00s left"),
        ("rounds", "2 of 8", 0.25, "about 5m00s left"),
        ("stale", "1 of 4", 0.25, "about 2m30s left"),
        ("cost", "$1.00 of $5.00", 0.2, "about 6m40s left"),
        ("target", "80 → 50", 0.4, ""),
    ]


def test_status_says_why_it_stopped_and_what_to_do(journal, repo):
    journal.typical().finish("stale", detail="15 experiments in a row kept nothing")
    repo.git("reset", "-q", "--hard", journal.state.base_commit)
    text = repo.cli("status").stdout
    for part in ("15 experiments in a row", "autoimprove report", "autoimprove apply", "autoimprove --again"):
        assert part in text
    assert repo.json("status") == summary_json(journal.state)


def test_status_of_a_live_run_says_what_it_is_doing(journal, repo):
    with journal.store.lock():
        publish(journal.store, LiveStatus(95.0, (Activity(0, 1, "testing"),)))
        text = repo.cli("status").stdout
    assert "running" in text and "budget 1m35s of 1h00m" in text and "#1  testing" in text


@pytest.mark.parametrize("command", ["status", "log", "show 1", "watch", "report"])
def test_without_a_run_there_is_a_remedy(repo, command):
    assert "Start one with `autoimprove`" in repo.json(*command.split(), code=3)["remedy"]
    assert not (repo.path / ".autoimprove").exists()


def test_scores_have_no_more_digits_than_their_interval_leaves_meaning():
    wide, narrow = (Gain(13.7, low, 14.0, True, 0.37199, 0.32096) for low in (11.9, 13.5))
    assert [ends(wide), ends(narrow)] == [(0.372, 0.321), (0.37199, 0.32096)]
