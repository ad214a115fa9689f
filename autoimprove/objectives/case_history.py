"""What each experiment did to the cases, with what `run` said of them before and after."""

from dataclasses import dataclass
from typing import Literal

from autoimprove.journal.experiment import Experiment
from autoimprove.journal.state import RunState

Change = Literal["fixed", "broken", "failing"]


@dataclass(frozen=True)
class CaseRow:
    id: str
    change: Change
    before: float | None
    after: float | None
    text_before: str
    text_after: str


def case_rows(state: RunState, experiment: Experiment) -> list[CaseRow]:
    """Every case that it fixed or broke, and then the worst of the rest. No case is listed twice."""
    changes: dict[str, Change] = {}
    if experiment.cases:
        changes |= dict.fromkeys(experiment.cases.fixed, "fixed")
        changes |= dict.fromkeys(experiment.cases.broken, "broken")
    for name in experiment.failing:
        changes.setdefault(name, "failing")
    earlier = _kept_before(state, experiment) if changes else []
    before = earlier[-1].case_values if earlier else state.baseline.case_values
    texts_before, texts_after = case_texts(state, earlier), experiment.failing | experiment.case_texts
    return [
        CaseRow(
            name,
            change,
            before.get(name),
            experiment.case_values.get(name),
            texts_before.get(name, ""),
            texts_after.get(name, ""),
        )
        for name, change in changes.items()
    ]


def case_texts(state: RunState, kept: list[Experiment]) -> dict[str, str]:
    """The latest that is known to have been said of each case, once those changes had been kept."""
    texts = dict(state.baseline.case_texts)
    for each in kept:
        texts |= each.failing | each.case_texts
    return texts


def _kept_before(state: RunState, experiment: Experiment) -> list[Experiment]:
    """As far as the one that it was held against."""
    if experiment.kept:
        ids = [each.id for each in state.kept]
        return state.kept[: ids.index(experiment.id)] if experiment.id in ids else []
    commits = [each.commit for each in state.kept]
    reference = experiment.reference or experiment.parent
    return state.kept[: commits.index(reference) + 1] if reference in commits else []
