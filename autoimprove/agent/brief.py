"""The brief: what an agent is told before each experiment. Its size is bounded.

What stands for the whole run comes first, and then this experiment's heading, since vendors cache a prompt's start.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import accumulate

from autoimprove.agent import brief_rows
from autoimprove.agent.advice import advice_for
from autoimprove.agent.history import History
from autoimprove.journal.experiment import Experiment
from autoimprove.journal.live import Activity
from autoimprove.journal.profile import Profiled
from autoimprove.journal.state import RunState
from autoimprove.journal.verdict import Verdict
from autoimprove.objectives.case_history import case_texts
from autoimprove.objectives.caveats import name_lines
from autoimprove.objectives.choose import objective_of
from autoimprove.objectives.evaluator import Evaluator
from autoimprove.objectives.front import front
from autoimprove.search.strategy import Task
from autoimprove.spec.model import Spec
from autoimprove.stats.cases import short_of_the_best
from autoimprove.system.project import Project
from autoimprove.system.resources import render
from autoimprove.system.secrets import redact
from autoimprove.text import clip, one_line, printable, some, with_unit

_FILES = 100
_KEPT = 25
_DROPPED = 30
_OUTPUTS = 3
_UNDONE = 10
# In characters.
_HINTS, _NOTES, _CASES, _PATCH = 8000, 5000, 6000, 6000
_TURN_HEADING = re.compile(r"^# (?:Experiment|Iteration) \d+", re.M)


class Briefs:
    def __init__(self, project: Project, spec: Spec, state: RunState) -> None:
        setup = state.setup_for(spec)
        self.scope = setup.scope(project, spec)
        self._project, self._spec, self._state = project, spec, state
        self._base = setup.base_commit
        self._units = setup.metric_units
        self._sizes = (setup.base_commit, "")
        self.instructions = spec.instructions
        self.history = History(project, state, self.scope)
        # A change that conflicted is offered once, if that happened tonight and lately.
        self._offered = {each.id for each in state.experiments[:-3]}
        if len(state.current) - len(state.kept) <= 3:
            self._offered -= set(state.nights[-1].dropped)

    def files(self, at: str | None = None) -> tuple[str, ...]:
        """The files in scope at a commit, by default the best. Those that its profile found hot come first."""
        project, commit, files = self._project, at or self._state.best_commit, self.scope.files
        if commit != self._base:
            changes = project.repo.changes(self._base, commit)
            added = {project.from_root(change.path) for change in changes if change.new}
            gone = {project.from_root(change.path) for change in changes if not change.new}
            files = tuple(sorted({*files, *added} - gone))
        hot = [path for path in self._hot_files() if path in files]
        return tuple(dict.fromkeys([*hot, *files])) if hot else files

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
        objective, profile = objective_of(state), state.profiles.get(state.best_commit)
        dropped = self._dropped()
        starts = self._hot_files()[:8] or files
        lead_patch = (
            self._project.repo.diff(lead.parent, lead.commit) if lead and lead.parent and lead.commit else ""
        )
        brief = render(
            evaluator.brief_template,
            spec=replace(self._spec, instructions=self.instructions),
            check=self._spec.check,
            state=state,
            experiment_id=experiment_id,
            aim=objective.aim(self._spec.check),
            rules=objective.rules(self._spec.check, state),
            progress=objective.progress(state),
            advice=self._advice,
            folders=brief_rows.folders(files),
            files=files[:_FILES],
            more_files=max(0, len(files) - _FILES),
            context=self.scope.context[:_FILES],
            kept=self._latest(state.kept[-10 * _KEPT :], _KEPT),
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
                    for name, value in (best.metrics if best else state.baseline.metrics).items()
                ],
                20,
            ),
            changed_so_far=self._changed_so_far(),
            untested=name_lines(best.all_untested) if best else "",
            profile=profile_text(profile) if profile else "",
            benchmarks=brief_rows.benchmarks(state),
            merged=list(state.merged.values())[-_UNDONE:],
            reverted=list(state.reverted.values())[-_UNDONE:],
            withdrawn=list(state.withdrawn.values())[-_UNDONE:],
            failing_cases=self._failing_cases(),
            front=[brief_rows.trade_off(state, state.by_id[each]) for each in front(state)[-15:]],
            task=task,
            **self._line(task),
            others=others[:20],
            focus=starts[(experiment_id - 1) % len(starts)] if others and len(starts) > 1 else None,
            lead=lead,
            lead_patch=clip(lead_patch, _PATCH),
            extra=clip(extra, 8000).strip(),
            describe=partial(brief_rows.describe, state),
            named=brief_rows.named,
            number=lambda value: with_unit(value, state.unit),
            **evaluator.brief_values(),
        )
        return printable(redact(brief))

    @cached_property
    def _advice(self) -> dict[str, str]:
        return advice_for(self._project, self._state.base_commit, self.scope)

    def _hot_files(self) -> list[str]:
        """By the time in their own code, since an entry point is above all the rest and has nothing to gain."""
        profile = self._state.profiles.get(self._state.best_commit)
        hottest = sorted(profile.files if profile else (), key=lambda each: -each.share)
        return [each.place for each in hottest if each.in_scope]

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
        texts = case_texts(state, state.kept)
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

    def _dropped(self) -> list[Experiment]:
        """Less those that were kept once, which are told of apart."""
        state = self._state
        recent = state.experiments[-10 * _DROPPED :]
        return self._latest(
            [each for each in recent if not each.kept and each.id not in state.withdrawn], _DROPPED
        )

    def _latest(self, experiments: Sequence[Experiment], limit: int) -> list[Experiment]:
        return [each for each in experiments if each.id not in self._state.superseded][-limit:]

    def _next_lead(self) -> Experiment | None:
        state = self._state
        for each in (*state.withdrawn.values(), *state.experiments[-50:]):
            if each.conflicted and each.id not in self._offered:
                self._offered.add(each.id)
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
