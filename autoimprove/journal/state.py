"""The state of a run: a fold over its journal records."""

import threading
from collections import ChainMap, Counter
from collections.abc import Container
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct, field

from autoimprove.journal import migrate, records
from autoimprove.journal.baseline import Baseline
from autoimprove.journal.experiment import Experiment
from autoimprove.journal.nights import Epoch, Night, Used
from autoimprove.journal.profile import Profiled
from autoimprove.journal.records import Mode, Record, StopReason
from autoimprove.journal.schema import Json, dump
from autoimprove.journal.setup import Setup
from autoimprove.journal.verdict import STATUSES, Fault, Pairing, Recheck, Status, Verification
from autoimprove.spec.goal import Goal, Stop
from autoimprove.stats.evidence import Noise

# Only the commands that read improve.md should pay for loading its model.
if TYPE_CHECKING:
    from autoimprove.spec.model import Spec


class RunState(Struct, eq=False):
    run_id: str = ""
    name: str = ""
    goal: Goal = "lower"
    branch: str = ""
    backup_branch: str = ""
    # The user's branch when the epoch began; None on a detached HEAD.
    user_branch: str | None = None
    started_at: str = ""
    # `score: judge`: there are verdicts but no scores.
    judged: bool = False
    # Read from the files of an exported program.md, so no engine measured anything.
    self_reported: bool = False

    epoch: Epoch = field(default_factory=Epoch)
    earlier_epochs: list[Epoch] = []
    nights: list[Night] = field(default_factory=lambda: [Night()])

    mode: Mode = "headless"
    stop_rules: Stop = field(default_factory=Stop)
    # What had been used when the stop rules began to count.
    counted_from: Used = field(default_factory=Used)
    # Whether a session began and has not recorded its end.
    session_open: bool = False
    # Set from outside the journal: an engine holds the project's lock right now.
    locked: bool = False

    # Of all epochs, in the order they were first decided. With parallel workers that is not the order of their ids.
    experiments: list[Experiment] = []
    by_id: dict[int, Experiment] = {}
    counts: Counter[str] = field(default_factory=Counter)
    # Experiments that a user asked for with `retry`. They use up no round.
    retried: int = 0
    superseded: set[int] = set()
    # Changes that were kept and are not on the branch now: the run took them back, or the user has dealt with them.
    withdrawn: dict[int, Experiment] = {}
    merged: dict[int, Experiment] = {}
    reverted: dict[int, Experiment] = {}
    # Those that lost their parent, and have yet to be judged on the best.
    to_replay: list[Experiment] = []
    # Every commit at which the run has ever put its branch.
    tips: set[str | None] = set()

    # The experiments that were judged in this epoch.
    current: list[Experiment] = []
    # The changes on the run's branch, oldest first.
    kept: list[Experiment] = []
    id_by_commit: dict[str | None, int] = {}
    # The ids of those whose commits hold a withdrawn change. None may be built on or merged.
    unsound: set[int] = set()
    # By id: the baseline's score, moved by each paired gain on the way to that experiment. Raw scores would
    # mislead, since a true gain measured in a busy minute can score worse than the baseline.
    levels: dict[int, float] = {}
    best_cases: dict[str, float] = {}
    # The best's score when the run was resumed, until another is kept. Samples from before then are void.
    rescored: float | None = None
    rescored_at: int = 0
    # The trees that have been judged under the rules in force.
    tried_trees: dict[str, int] = {}
    rules: str = ""
    since_keep: int = 0
    # Experiments in a row that brought no new edit. A run that ends starts the count again.
    since_edit: int = 0
    _lowest_free_id: int = 1

    hints: list[str] = []
    notes: list[records.Note] = []
    profiles: dict[str, Profiled] = {}
    cost_usd: float | None = None
    duration_s: float = 0.0
    updated_at: str = ""

    stop_reason: StopReason | None = None
    stop_detail: str = ""
    verification: Verification = field(default_factory=Verification)
    rechecks: list[Recheck] = []
    # What any verification has met, on any night. An agent may well make the same mistake again.
    faults: list[Fault] = []

    # Held while a record is folded in, and by a thread that needs several fields to agree.
    lock: threading.RLock = field(default_factory=threading.RLock)

    @classmethod
    def measured(
        cls, baseline: Baseline, base: str = "", setup: Setup | None = None, **fields: Any
    ) -> "RunState":
        """A run that has a baseline and no journal."""
        night = Night(base_commit=base, baseline_score=baseline.score, best_score=baseline.score)
        return cls(
            epoch=Epoch(base, setup, baseline), nights=[night], best_cases=baseline.case_values, **fields
        )

    @property
    def base_commit(self) -> str:
        return self.epoch.base

    @property
    def setup(self) -> Setup | None:
        return self.epoch.setup

    @property
    def baseline(self) -> Baseline:
        return self.epoch.baseline

    @property
    def baseline_score(self) -> float | None:
        return self.baseline.score

    @property
    def noise(self) -> Noise | None:
        return self.baseline.noise

    @property
    def best_commit(self) -> str:
        return (self.kept[-1].commit or self.base_commit) if self.kept else self.base_commit

    @property
    def best_score(self) -> float | None:
        if self.rescored is not None:
            return self.rescored
        return self.kept[-1].score if self.kept else self.baseline_score

    @property
    def best_id(self) -> int:
        return self.kept[-1].id if self.kept else 0

    @property
    def paired(self) -> bool:
        """Whether each candidate was held against fresh runs of the best, not against a recorded score."""
        noise = self.noise
        return bool(noise and not noise.exact and not self.baseline.one_shot and not self.self_reported)

    @property
    def best_level(self) -> float | None:
        """The best's score without the machine's drift."""
        return self.levels.get(self.best_id, self.baseline_score) if self.paired else self.best_score

    @property
    def rounds(self) -> int:
        return len(self.experiments) - self.retried

    @property
    def used_in_all(self) -> Used:
        return Used(self.rounds, self.cost_usd or 0.0, self.duration_s)

    @property
    def used(self) -> Used:
        """What the stop rules count."""
        return self.used_in_all.since(self.counted_from)

    @property
    def unit(self) -> str | None:
        return self.setup.score.unit if self.setup else None

    @property
    def pairing(self) -> Pairing:
        return "together" if self.setup and self.setup.sharing else "in-turn"

    @property
    def state(self) -> Literal["running", "interrupted", "finished"]:
        if self.stop_reason:
            return "finished"
        return "running" if self.locked or self.stepping else "interrupted"

    @property
    def stepping(self) -> bool:
        """Whether a step-mode session is open. No process stays alive for one."""
        return self.mode == "step" and self.session_open

    @property
    def rejudged(self) -> set[int]:
        """The ids of the experiments whose verdict or commit may have changed since they were decided."""
        if not (self.withdrawn or self.earlier_epochs):
            return set()
        return {*self.withdrawn, *self.merged, *self.reverted, *(each.id for each in self.kept)}

    def line_of(self, experiment: Experiment) -> list[Experiment]:
        """The experiment, after those that it was built on and that were never kept."""
        line, step = {experiment.id: experiment}, experiment
        while parent := self.by_id.get(step.parent_id or 0):
            if parent.kept or parent.id in self.withdrawn or parent.id in line:
                break
            line[parent.id] = step = parent
        return list(reversed(line.values()))

    def made(self, commit: str) -> bool:
        """Whether the run's branch has ever been at this commit by the run's own doing."""
        return commit == self.base_commit or commit in self.tips

    def free_id(self, taken: Container[int] = ()) -> int:
        while self._lowest_free_id in self.by_id:
            self._lowest_free_id += 1
        return next(
            each for each in count(self._lowest_free_id) if each not in self.by_id and each not in taken
        )

    def setup_for(self, spec: "Spec") -> Setup:
        assert self.setup, "the run is not calibrated"
        return self.setup.under(spec)

    def to_json(self) -> Json:
        """The part of the summary that is plain fact."""
        return {
            "name": self.name,
            "state": self.state,
            "stop_reason": self.stop_reason,
            "stop_detail": self.stop_detail,
            "mode": self.mode,
            "branch": self.branch,
            "backup_branch": self.backup_branch,
            "goal": self.goal,
            "baseline_score": self.baseline_score,
            "best_score": self.best_score,
            "base_commit": self.base_commit,
            "best_commit": self.best_commit,
            "counts": {status: self.counts[status] for status in STATUSES},
            "cost_usd": self.cost_usd,
            "duration_s": round(self.duration_s, 3),
            "unit": self.unit,
            "pairing": self.pairing,
            "nights": dump(self.nights),
        }

    # The fold.

    def apply(self, record: Record) -> None:
        match record:
            case records.Decided():
                self.add(self._with_all_cases(record))
            case records.Spent():
                self.cost_usd = round((self.cost_usd or 0.0) + record.cost_usd, 9)
            case records.RunStarted():
                self._start(record)
            case records.Calibrated():
                self._calibrate(record.setup, record.baseline)
            case records.NightStarted():
                self._start_night(record)
            case records.Withdrawn():
                self._withdraw(record)
            case records.Replayed():
                self._replay(self._with_all_cases(record))
            case records.BestChecked():
                self._go_back(record)
            case records.SessionStarted():
                if record.rules != self.rules:
                    self.tried_trees.clear()
                self.mode, self.stop_rules, self.rules = record.mode, record.stop, record.rules
                self.session_open = True
                self._reopen()
            case records.SessionEnded():
                self.session_open = False
            case records.Hint():
                self.hints.append(record.text)
            case records.Note():
                self.notes.append(record)
            case Profiled():
                self.profiles[record.commit] = record
            case records.RunFinished():
                self.session_open, self.since_edit = False, 0
                self.stop_reason, self.stop_detail = record.reason, record.detail
                self._best_is_now(record)
            case Recheck():
                self.rechecks.append(record)
                if record.fault:
                    self.faults.append(record.fault)

    def add(self, experiment: Experiment) -> None:
        experiment = migrate.experiment(experiment, self.id_by_commit)
        self.experiments.append(experiment)
        self.by_id[experiment.id] = experiment
        self.counts[experiment.status] += 1
        self.superseded.update(experiment.supersedes)
        self._add_to_epoch(experiment)
        if experiment.kept:
            self.nights[-1].kept.append(experiment.id)
        self.retried += bool(experiment.retries)
        self.since_keep = 0 if experiment.kept else self.since_keep + (not experiment.retries)
        self.since_edit = self.since_edit + 1 if experiment.status == "no_change" else 0

    def _start(self, record: records.RunStarted) -> None:
        self.run_id, self.name = record.run_id, record.name
        self.goal, self.judged = record.goal, record.judged
        self.branch, self.backup_branch = record.branch, record.backup_branch
        self.user_branch, self.epoch = record.user_branch, Epoch(record.base_commit)
        self.started_at = self.nights[-1].started_at = self.updated_at

    def _calibrate(self, setup: Setup, baseline: Baseline) -> None:
        self.epoch = Epoch(self.base_commit, setup, baseline)
        self.best_cases = baseline.case_values
        for each in self.current:
            self._add_level(each)
        self.tried_trees.clear()
        self.rescored, self.rescored_at = None, len(self.experiments)
        self._best_is_now(self.verification)

    def _start_night(self, record: records.NightStarted) -> None:
        self.nights.append(Night(self.updated_at))
        self.counted_from = self.used_in_all if record.afresh else Used()
        if record.afresh:
            self.since_keep = 0
        if record.rebased:
            self._start_epoch(record.rebased)
        self._reopen()

    def _start_epoch(self, record: records.Rebased) -> None:
        night, dealt_with = self.nights[-1], {*record.merged, *record.reverted}
        night.merged = [each for each in record.merged if each not in self.merged]
        night.reverted = [each for each in record.reverted if each not in self.reverted]
        self.merged = {each: self.by_id[each] for each in record.merged}
        self.reverted = {each: self.by_id[each] for each in record.reverted}
        self.to_replay = [each for each in (*self.kept, *self.to_replay) if each.id not in dealt_with]
        self.tips.add(self.base_commit)
        self.earlier_epochs.append(replace(self.epoch, left=tuple(self.kept)))
        self.epoch = Epoch(record.setup.base_commit)
        self.user_branch = record.user_branch
        self.current, self.kept, self.rechecks = [], [], []
        self.id_by_commit, self.levels = {}, {}
        self._calibrate(record.setup, record.baseline)

    def _reopen(self) -> None:
        self.stop_reason, self.stop_detail = None, ""
        self._best_is_now(Verification())

    def _best_is_now(self, verification: Verification) -> None:
        """Keep tonight's row up to date. A verification is about one best, and lapses with it."""
        night, self.verification = self.nights[-1], verification
        night.base_commit, night.baseline_score = self.base_commit, self.baseline_score
        night.best_score = self.best_level
        night.verified, night.holdout = verification.verified, verification.holdout

    def _with_all_cases(self, record: records.Decided | records.Replayed) -> Experiment:
        if not record.cases_as_changes:
            return record.experiment
        changes = dict(record.experiment.case_values)
        return replace(record.experiment, case_values=ChainMap(changes, self.best_cases))

    def _add_to_epoch(self, experiment: Experiment) -> None:
        if experiment.commit:
            self.id_by_commit[experiment.commit] = experiment.id
        self._add_level(experiment)
        self.current.append(experiment)
        if experiment.tree:
            self.tried_trees.setdefault(experiment.tree, experiment.id)
        if experiment.kept:
            self.kept.append(experiment)
            self.tips.add(experiment.commit)
            self.rescored, self.best_cases = None, dict(experiment.case_values)
            self._best_is_now(Verification())

    def _add_level(self, experiment: Experiment) -> None:
        if (score := experiment.score) is None:
            return
        # A parallel worker's candidate may have been held against an earlier best.
        reference = experiment.reference or experiment.parent
        held_against = self.id_by_commit.get(reference, 0 if reference == self.base_commit else self.best_id)
        start, against = self.levels.get(held_against, self.baseline_score), experiment.baseline_score
        if self.paired and self.noise and start is not None and against is not None:
            score = (
                start * score / against if self.noise.relative and against > 0 else start + score - against
            )
        self.levels[experiment.id] = score

    def _replay(self, experiment: Experiment) -> None:
        self.to_replay = [each for each in self.to_replay if each.id != experiment.id]
        self.unsound.discard(experiment.id)
        self._amend(experiment)
        self._add_to_epoch(experiment)

    def _withdraw(self, record: records.Withdrawn) -> None:
        place = [each.id for each in self.kept].index(record.experiment)
        later = self.kept[place + 1 :]
        self._mark_unsound(record.experiment)
        self.to_replay = [*later, *self.to_replay]
        self.current = [each for each in self.current if each not in later]
        del self.kept[place + 1 :]
        self._take_back_best(f"it was kept, but at the end {record.fault.reason}", record.fault.status)
        self.faults.append(record.fault)
        self._rescore(None, {})

    def _go_back(self, record: records.BestChecked) -> None:
        while self.kept and self.kept[-1].commit != record.commit:
            self._mark_unsound(self.best_id)
            self._take_back_best(f"it was kept, but when the run was resumed {record.failures[self.best_id]}")
        self._rescore(record.score, record.case_values)

    def _mark_unsound(self, failed: int) -> None:
        self.unsound.add(failed)
        for each in self.current:
            if each.parent_id in self.unsound or self.id_by_commit.get(each.parent) in self.unsound:
                self.unsound.add(each.id)

    def _take_back_best(self, reason: str, status: Status = "test_failed") -> None:
        kept = self.kept.pop()
        failed = replace(kept, status=status, reason=reason)
        self.current[self.current.index(kept)] = failed
        self._amend(failed)
        self.tried_trees.clear()
        self.since_keep, self.verification = 0, Verification()

    def _rescore(self, score: float | None, cases: dict[str, float]) -> None:
        self.rescored, self.rescored_at = score, len(self.experiments)
        self.best_cases = cases or dict(self.kept[-1].case_values if self.kept else self.baseline.case_values)
        self._best_is_now(self.verification)

    def _amend(self, experiment: Experiment) -> None:
        """Put a new verdict on a change that was kept in the old one's place."""
        earlier = self.by_id[experiment.id]
        self.experiments[self.experiments.index(earlier)] = self.by_id[experiment.id] = experiment
        self.counts[earlier.status] -= 1
        self.counts[experiment.status] += 1
        if not experiment.kept:
            self.withdrawn[experiment.id] = experiment
            self.nights[-1].dropped.append(experiment.id)
