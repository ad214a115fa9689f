"""The state of a run: a fold over its journal records."""

import threading
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, field, replace
from itertools import count
from typing import TYPE_CHECKING, Literal

from autoimprove.journal import records
from autoimprove.journal.caveats import caveats
from autoimprove.journal.experiment import STATUSES, Experiment, Pairing, Resources
from autoimprove.journal.front import front
from autoimprove.journal.records import Mode, Record, StopReason
from autoimprove.journal.schema import Json, dump
from autoimprove.journal.setup import Setup
from autoimprove.spec.goal import Goal, Stop
from autoimprove.stats.evidence import Gain, Noise

if TYPE_CHECKING:
    from autoimprove.spec.model import Spec


@dataclass
class RunState:
    run_id: str = ""
    name: str = ""
    goal: Goal = "lower"
    branch: str = ""
    backup_branch: str = ""
    # The user's branch when the run began; None on a detached HEAD.
    user_branch: str | None = None
    base_commit: str = ""
    started_at: str = ""
    # `score: judge`: there are verdicts but no scores.
    judged: bool = False
    # `runs: 1`: one run decided each verdict, and nothing was verified.
    one_shot: bool = False
    # Read from the files of an exported program.md, so no engine measured anything.
    self_reported: bool = False

    # None until the baseline has been measured.
    setup: Setup | None = None
    baseline_score: float | None = None
    baseline_metrics: dict[str, float] = field(default_factory=dict)
    baseline_resources: Resources | None = None
    noise: Noise | None = None
    machine: dict[str, object] = field(default_factory=dict)
    baseline_cases: dict[str, float] = field(default_factory=dict)
    case_texts: dict[str, str] = field(default_factory=dict)
    baseline_objectives: dict[str, float] = field(default_factory=dict)
    best_cases: dict[str, float] = field(default_factory=dict)

    mode: Mode = "headless"
    stop_rules: Stop = field(default_factory=Stop)
    # Whether a session began and has not recorded its end.
    session_open: bool = False
    # Set from outside the journal: an engine holds the project's lock right now.
    locked: bool = False

    # In the order they were decided, which with parallel workers is not the order of their ids.
    experiments: list[Experiment] = field(default_factory=list)
    by_id: dict[int, Experiment] = field(default_factory=dict)
    kept: list[Experiment] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    id_by_commit: dict[str | None, int] = field(default_factory=dict)
    # By id: the baseline's score, moved by each paired gain on the way to that experiment. Raw scores would
    # mislead, since a true gain measured in a busy minute can score worse than the baseline.
    levels: dict[int, float] = field(default_factory=dict)
    # Experiments that a user asked for with `retry`. They use up no round.
    retried: int = 0
    # Kept once, but found to fail when the run was resumed. Their status is now `test_failed`.
    withdrawn: dict[int, Experiment] = field(default_factory=dict)
    # The best's score when the run was resumed, until another is kept. Samples from before then are void.
    rescored: float | None = None
    rescored_at: int = 0
    # The trees that have been judged under the rules in force.
    tried_trees: dict[str, int] = field(default_factory=dict)
    rules: str = ""
    superseded: set[int] = field(default_factory=set)
    since_keep: int = 0
    # Experiments in a row that brought no new edit. A run that ends starts the count again.
    since_edit: int = 0
    _lowest_free_id: int = 1
    hints: list[str] = field(default_factory=list)
    notes: list[records.Note] = field(default_factory=list)
    profiles: dict[str, records.Profiled] = field(default_factory=dict)
    cost_usd: float | None = None
    duration_s: float = 0.0
    updated_at: str = ""

    stop_reason: StopReason | None = None
    stop_detail: str = ""
    verified: Gain | None = None
    holdout: Gain | None = None
    # When the best fails its holdout: the id of the last kept experiment that passes it.
    last_holding: int | None = None
    moved: dict[str, list[float]] = field(default_factory=dict)

    # Held while a record is folded in, and by a thread that needs several fields to agree.
    lock: threading.RLock = field(default_factory=threading.RLock, repr=False, compare=False)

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
        return bool(self.noise and not self.noise.exact and not self.one_shot and not self.self_reported)

    @property
    def best_level(self) -> float | None:
        """The best's score without the machine's drift."""
        return self.levels.get(self.best_id, self.baseline_score) if self.paired else self.best_score

    @property
    def rounds(self) -> int:
        return len(self.experiments) - self.retried

    @property
    def unit(self) -> str | None:
        return self.setup.score.unit if self.setup else None

    @property
    def pairing(self) -> Pairing:
        return "together" if self.setup and self.setup.sharing else "in-turn"

    def line_of(self, experiment: Experiment) -> list[Experiment]:
        """The experiment, after those that it was built on and that were not kept."""
        line, step = {experiment.id: experiment}, experiment
        while (parent := self.by_id.get(step.parent_id or 0)) and not parent.kept and parent.id not in line:
            line[parent.id] = step = parent
        return list(reversed(line.values()))

    def made(self, commit: str) -> bool:
        """Whether the run's branch has ever been at this commit by the run's own doing."""
        tips = (each.commit for each in (*reversed(self.kept), *self.withdrawn.values()))
        return commit == self.base_commit or commit in tips

    def free_id(self, taken: Container[int] = ()) -> int:
        while self._lowest_free_id in self.by_id:
            self._lowest_free_id += 1
        return next(
            each for each in count(self._lowest_free_id) if each not in self.by_id and each not in taken
        )

    def setup_for(self, spec: "Spec") -> Setup:
        assert self.setup, "the run is not calibrated"
        return self.setup.under(spec)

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
    def holds(self) -> bool:
        return all(gain.holds for gain in (self.verified, self.holdout) if gain)

    def apply(self, record: Record) -> None:
        match record:
            case records.RunStarted():
                self.started_at = self.updated_at
                vars(self).update(dump(record))
            case records.Calibrated():
                self.setup, self.one_shot, self.noise = record.setup, record.one_shot, record.noise
                self.baseline_score, self.baseline_metrics = record.score, record.metrics
                self.baseline_resources, self.machine = record.resources, record.machine
                self.baseline_cases = self.best_cases = record.case_values
                self.case_texts, self.baseline_objectives = record.case_texts, record.objectives
                for each in self.experiments:
                    self._add_level(each)
                self.tried_trees.clear()
                self.rescored, self.rescored_at = None, len(self.experiments)
            case records.BestChecked():
                self._go_back(record)
            case records.SessionStarted():
                if record.rules != self.rules:
                    self.tried_trees.clear()
                self.mode, self.stop_rules, self.rules = record.mode, record.stop, record.rules
                self.session_open = True
                self.stop_reason = self.verified = self.holdout = self.last_holding = None
                self.stop_detail = ""
            case records.SessionEnded():
                self.session_open = False
            case records.Spent():
                self.cost_usd = round((self.cost_usd or 0.0) + record.cost_usd, 9)
            case records.Hint():
                self.hints.append(record.text)
            case records.Note():
                self.notes.append(record)
            case records.Profiled():
                self.profiles[record.commit] = record
            case records.Decided():
                self.add(record.experiment)
            case records.RunFinished():
                self.session_open = False
                self.stop_reason, self.stop_detail = record.reason, record.detail
                self.verified, self.holdout = record.verified, record.holdout
                self.last_holding, self.since_edit, self.moved = record.last_holding, 0, record.moved

    def add(self, experiment: Experiment) -> None:
        if experiment.parent_id is None:  # Release 0.1.0 stored only the commit.
            experiment = replace(experiment, parent_id=self.id_by_commit.get(experiment.parent, 0))
        if experiment.commit:
            self.id_by_commit[experiment.commit] = experiment.id
        self._add_level(experiment)
        self.experiments.append(experiment)
        self.by_id[experiment.id] = experiment
        self.counts[experiment.status] += 1
        self.superseded.update(experiment.supersedes)
        if experiment.tree:
            self.tried_trees.setdefault(experiment.tree, experiment.id)
        if experiment.kept:
            self.kept.append(experiment)
            self.rescored = self.verified = self.holdout = self.last_holding = None
            self.best_cases, self.moved = experiment.case_values, {}
        self.retried += bool(experiment.retries)
        self.since_keep = 0 if experiment.kept else self.since_keep + (not experiment.retries)
        self.since_edit = self.since_edit + 1 if experiment.status == "no_change" else 0

    def summary(self) -> Json:
        """The document that `run --json` and `status --json` print."""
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
            "verified": dump(self.verified),
            "holdout": dump(self.holdout),
            "last_holding": self.last_holding,
            "flagged": [each.id for each in self.kept if each.flags],
            "model_judged": self.judged,
            "self_reported": self.self_reported,
            "unverified": self.one_shot,
            "unit": self.unit,
            "pairing": self.pairing,
            "front": front(self),
            "caveats": [each._asdict() for each in caveats(self)],
        }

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

    def _go_back(self, record: records.BestChecked) -> None:
        while self.kept and self.kept[-1].commit != record.commit:
            kept = self.kept.pop()
            reason = f"it was kept, but when the run was resumed {record.failures[str(kept.id)]}"
            failed = replace(kept, status="test_failed", reason=reason)
            self.experiments[self.experiments.index(kept)] = failed
            self.withdrawn[kept.id] = self.by_id[kept.id] = failed
            self.counts.update({kept.status: -1, failed.status: 1})
            self.tried_trees.clear()
            self.since_keep = 0
        self.rescored, self.rescored_at = record.score, len(self.experiments)
        self.best_cases = record.case_values or (
            self.kept[-1].case_values if self.kept else self.baseline_cases
        )
