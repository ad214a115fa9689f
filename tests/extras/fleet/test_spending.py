import json
import time

import pytest

from autoimprove.engine.budget import Budget
from autoimprove.extras.fleet import spending
from autoimprove.extras.fleet.base import Base
from autoimprove.extras.fleet.config import Entry, Fleet
from autoimprove.extras.fleet.spending import DailyBudget, last_midnight
from autoimprove.journal.state import RunState
from autoimprove.spec.goal import Stop
from autoimprove.system.store import Store


def spend(entry, dollars, when=None):
    store = Store(entry.folder)
    store.folder.mkdir(parents=True, exist_ok=True)
    at = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(when))
    with store.journal.open("a") as journal:
        if not journal.tell():
            journal.write(json.dumps({"type": "run_started", "at": at, "run_id": time.time_ns()}) + "\n")
        journal.write(json.dumps({"type": "spent", "at": at, "cost_usd": dollars}) + "\n")


@pytest.fixture
def fleet(repo, tmp_path):
    return Fleet(tmp_path / "fleet.yaml", (Entry("a", repo.path, 1), Entry("b", tmp_path / "b", 2)), 10)


@pytest.fixture(params=["UTC0", "EAST-13", "WEST11"])
def zone(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", request.param)
        time.tzset()
        yield
    time.tzset()


def test_the_day_begins_at_local_midnight(fleet, zone):
    assert time.localtime(last_midnight())[3:6] == (0, 0, 0)
    spend(fleet.projects[0], 5, last_midnight() - 1)
    spend(fleet.projects[0], 1, last_midnight())
    spend(fleet.projects[1], 2)
    assert DailyBudget(Base(), fleet).left() == 7


def test_midnight_does_not_refill_a_running_start(fleet, monkeypatch):
    daily_budget = DailyBudget(Base(), fleet)
    spend(fleet.projects[0], 4)
    monkeypatch.setattr(spending, "last_midnight", lambda: time.time() + 5)
    assert (daily_budget.left(), DailyBudget(Base(), fleet).left()) == (6, 10)


def test_an_archived_run_counts_once(fleet):
    entry, daily_budget = fleet.projects[0], DailyBudget(Base(), fleet)
    spend(entry, 3)
    assert daily_budget.spent() == 3
    Store(entry.folder).archive("earlier")
    spend(entry, 1)
    assert daily_budget.spent() == DailyBudget(Base(), fleet).spent() == 4


def test_a_project_that_left_the_list_still_counts_today(fleet, tmp_path):
    left = Entry("c", tmp_path / "c", 3)
    Base().project_state(left).note(left)
    spend(left, 9)
    assert DailyBudget(Base(), fleet).left() == 1


def test_damaged_and_half_written_records_hide_no_others(fleet):
    entry, daily_budget = fleet.projects[0], DailyBudget(Base(), fleet)
    spend(entry, 1)
    with Store(entry.folder).journal.open("a", buffering=1) as journal:
        journal.write('rubbish\n{"type": "spent", "at": "9999", ')
        assert daily_budget.spent() == 1
        journal.write('"cost_usd": 2}\n')
    assert daily_budget.spent() == 3


def test_a_proposal_under_way_sees_what_other_projects_spend(fleet):
    own, other = fleet.projects
    state = RunState(stop_rules=Stop(cost_usd=8))
    budget = Budget(state, DailyBudget(Base(), fleet).external_limits(own))
    assert (budget.dollars_left(), budget.stop_reason()) == (8, None)
    spend(other, 7)
    assert (budget.dollars_left(), budget.stop_reason()) == (3, None)
    spend(other, 4)
    assert (budget.dollars_left(), budget.stop_reason()) == (0, "cost")
