"""The brief: what an agent is told before each experiment. Its size is bounded."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, islice

from autoimprove.agent.history import History
from autoimprove.journal.caveats import name_lines
from autoimprove.journal.experiment import Experiment
from autoimprove.journal.front import front
from autoimprove.journal.live import Activity
from autoimprove.journal.records import Profiled
from autoimprove.journal.state import RunState
from autoimprove.objectives.evaluator import Evaluator, Verdict
from autoimprove.search.strategy import Task
from autoimprove.spec.model import Spec
from autoimprove.stats.cases import short_of_the_best
from autoimprove.system.project import Project
from autoimprove.system.resources import render
from autoimprove.system.secrets import redact
from autoimprove.text import clip, count, number, one_line, printable, some, with_unit

_FILES = 100
_KEPT = 25
_DROPPED = 30
_OUTPUTS = 3
# In characters.
_HINTS, _NOTES, _CASES, _PATCH = 8000, 5000, 6000, 6000
_TURN_HEADING = re.compile(r"^# (?:Experiment|Iteration) \d+", re.M)


class Briefs:
    def __init__(self, project: Project, spec: Spec, state: RunState) -> None:
        setup = state.setup_for(spec)
        self.scope = setup.scope(project, spec)
        self._project, self._spec, self._state = project, spec, state
        self._files = (setup.base_commit, self.scope.files)
        self._units = setup.metric_units
        self._sizes = (setup.base_commit, "")
        self.instructions = spec.instructions
        self.history = History(project, state, self.scope)
        # How far the experiments have been looked through for a conflicted one, each of which is offered once.
        self._searched = max(0, len(state.experiments) - 3)

    def files(self, at: str | None = None) -> tuple[str, ...]:
        """The files in scope at a commit: by default, the best."""
        project, best = self._project, at or self._state.best_commit
        commit, files = self._files
        if commit != best:
            changes = project.repo.changes(commit, best)
            added = {project.from_root(change.path) for change in changes if change.new}
            gone = {project.from_root(change.path) for change in changes if not change.new}
            self._files = (best, files := tuple(sorted({*files, *added} - gone)))
        return files

    def write(
        self,
        evaluator: Evaluator,
        experiment_id: int,
        task: Task,
        *,
        others: Sequence[Activity],
        extra: str,
        tools: Sequence[str],
    ) -> str:
        """`others` is what other workers are doing, and `extra` what the user's `before` command printed."""
        state, files, lead = self._state, self.files(task.parent), self._next_lead()
        best = state.kept[-1] if state.kept else None
        dropped = self._latest(state.experiments, _DROPPED, kept=False)
        lead_patch = (
            self._project.repo.diff(lead.parent, lead.commit) if lead and lead.parent and lead.commit else ""
        )
        brief = render(
            evaluator.brief_template,
            spec=replace(self._spec, instructions=self.instructions),
            check=self._spec.check,
            state=state,
            experiment_id=experiment_id,
            files=files[:_FILES],
            more_files=max(0, len(files) - _FILES),
            context=self.scope.context[:_FILES],
            kept=self._latest(state.kept, _KEPT, kept=True),
            dropped=dropped,
            failures=[each for each in dropped[-10:] if each.output][-_OUTPUTS:],
            stuck=state.experiments[-3:] if state.experiments and state.experiments[-1].stuck else [],
            hints=_latest_within([clip(hint, 1000) for hint in state.hints[-100:]], _HINTS),
            notes=_latest_within(
                [f"#{each.experiment}: {one_line(each.text, 1000)}" for each in state.notes[-100:]], _NOTES
            ),
            history=self.history.folder,
            tools=[each for each in tools if each != "history"],
            metrics=some(
                [
                    f"{name} {with_unit(value, self._units.get(name))}"
                    for name, value in (best.metrics if best else state.baseline_metrics).items()
                ],
                20,
            ),
            changed_so_far=self._changed_so_far(),
            untested=name_lines(best.all_untested) if best else "",
            profile=profile_text(state.profiles[state.best_commit])
            if state.best_commit in state.profiles
            else "",
            failing_cases=self._failing_cases(),
            front=[_objectives(state, state.by_id[each]) for each in front(state)[-15:]],
            task=task,
            **self._line(task),
            others=others[:20],
            focus=files[(experiment_id - 1) % len(files)] if others and len(files) > 1 else None,
            lead=lead,
            lead_patch=clip(lead_patch, _PATCH),
            extra=clip(extra, 8000).strip(),
            describe=partial(_describe, state),
            number=lambda value: with_unit(value, state.unit),
            **evaluator.brief_values(),
        )
        return printable(redact(brief))

    def _changed_so_far(self) -> str:
        project, state = self._project, self._state
        if self._sizes[0] != state.best_commit:
            rows = project.repo.fields(
                "diff-tree", "-r", "-z", "--numstat", state.base_commit, state.best_commit
            )
            sizes = [
                f"{project.from_root(path)} +{added} -{removed}"
                for added, removed, path in (row.split("\t", 2) for row in rows)
            ]
            self._sizes = (state.best_commit, some(sizes, 12))
        return self._sizes[1]

    def _failing_cases(self) -> list[str]:
        state = self._state
        texts = state.case_texts | (state.kept[-1].failing if state.kept else {})
        names = short_of_the_best(state.best_cases, state.goal)
        rows = _latest_within(
            [f"{name}={state.best_cases[name]:g} {texts.get(name, '')}" for name in names[:200][::-1]], _CASES
        )[::-1]
        return [*rows, f"and {len(names) - len(rows)} more"] if names[len(rows) :] else rows

    def _line(self, task: Task) -> dict[str, object]:
        """For an experiment that does not start from the best: how its line came about, and what the best has."""
        state, repo = self._state, self._project.repo
        parent = state.by_id.get(state.id_by_commit.get(task.parent, 0)) if task.own_line else None
        other = task.combine.commit if task.combine else None
        return {
            "line": state.line_of(parent)[-10:] if parent else [],
            "best_patch": clip(repo.diff(task.parent, state.best_commit), _PATCH) if parent else "",
            "other_patch": clip(repo.diff(task.parent, other), _PATCH) if other else "",
        }

    def _latest(self, experiments: Sequence[Experiment], limit: int, *, kept: bool) -> list[Experiment]:
        recent = reversed(experiments[-10 * limit :])
        current = (each for each in recent if each.kept == kept and each.id not in self._state.superseded)
        return list(islice(current, limit))[::-1]

    def _next_lead(self) -> Experiment | None:
        for each in self._state.experiments[self._searched :]:
            self._searched += 1
            if each.conflicted:
                return each
        return None


def split_brief(brief: str) -> tuple[str, str]:
    """The part that stands from one experiment to the next, and the part that is this one's own."""
    heading = _TURN_HEADING.search(brief)
    start = heading.start() if heading else 0
    return brief[:start], brief[start:]


def repair_brief(brief: str, title: str, verdict: Verdict) -> str:
    return brief + redact(render("repair.md", title=title, reason=verdict.reason, output=verdict.output))


def profile_text(profile: Profiled) -> str:
    return render("profile.md", profile=profile).strip()


def _latest_within(texts: Sequence[str], room: int) -> list[str]:
    totals = list(accumulate(map(len, reversed(texts))))
    return list(texts[len(texts) - sum(total <= room for total in totals) :])


def _objectives(state: RunState, experiment: Experiment) -> str:
    figures = (f"{name.rpartition(' ')[0]} {number(value)}" for name, value in experiment.objectives.items())
    return (
        f"#{experiment.id} {experiment.title}: "
        f"score {with_unit(state.levels.get(experiment.id), state.unit)}, {', '.join(figures)}"
    )


def _describe(state: RunState, experiment: Experiment) -> str:
    size = "" if experiment.lines_changed is None else f", {count(experiment.lines_changed, 'line')}"
    files = f" [{clip(some(experiment.files_changed, 3), 150)}{size}]" if experiment.files_changed else ""
    score = "" if experiment.score is None else f", score {with_unit(experiment.score, state.unit)}"
    evidence = f" ({experiment.evidence})" if experiment.evidence and experiment.status == "discarded" else ""
    said = [one_line(experiment.reason, 300)]
    for verb, names in vars(experiment.cases).items() if experiment.cases else ():
        said += [f"{verb.title()}: {clip(some(names, 6), 120)}."] if names else []
    return (
        f"#{experiment.id} {experiment.title}{files}: {experiment.status}{evidence}{score}. {' '.join(said)}"
    ).rstrip()
