"""What readiness found, and what the baseline showed. Stored in the journal, so a resume need not ask again."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from msgspec import Struct, field

from autoimprove.journal.schema import Json
from autoimprove.spec.reading import Notation, Reading
from autoimprove.stats.evidence import BenchmarkBaseline, Noise
from autoimprove.structs import replaceable
from autoimprove.system.checkout_config import CheckoutConfig

if TYPE_CHECKING:
    from autoimprove.spec.model import Check, Spec
    from autoimprove.spec.scope import Scope
    from autoimprove.system.project import Project


@replaceable
class GuardBaseline(Struct, frozen=True):
    # None when the guard did not match at baseline.
    value: float | None
    # How often it was printed, and whether it was the same in every run.
    prints: int = 0
    steady: bool = True
    notation: Notation | None = None


@replaceable
class ScoreFormat(Struct, frozen=True):
    """How the unchanged code prints its score."""

    times: int = 0
    # With no `score` given: the form that was found, which is then the only one read.
    form: str | None = None
    # None until the baseline is measured, and in a run that release 0.1.0 began.
    notation: Notation | None = None
    # How many cases it reports.
    cases: int = 0
    # The fewest times that it was printed in one execution.
    fewest: int = 0
    benchmarks: dict[str, BenchmarkBaseline] = field(default_factory=dict)

    @property
    def unit(self) -> str | None:
        return self.notation.unit or None if self.notation else None

    @classmethod
    def seen_in(cls, readings: Sequence[Reading]) -> "ScoreFormat":
        times = max((each.pinned_matches or each.matches for each in readings), default=0)
        return cls(times, readings[0].pinned, Notation.common_to(readings)) if readings else cls()


@replaceable
class Sharing(Struct, frozen=True):
    """How the two sides of a pair share one core."""

    # The score varies with the clock's stretch to this power: 1 for a time, -1 for a rate, 0 for CPU time.
    exponent: int
    # For a candidate that has to be judged in turn after all.
    in_turn_noise: Noise


@replaceable
class CaseFormat(Struct, frozen=True):
    """What the unchanged code's `CASE` lines were like."""

    # Empty if the cases change with the seed.
    ids: tuple[str, ...]
    worst: float
    # The score divided by the cases' mean, if that is constant.
    scale: float | None
    # Whether every run gave each case the same value, and whether any run reported a case twice.
    steady: bool
    duplicates: bool = False


@replaceable
class Setup(Struct, frozen=True):
    base_commit: str
    spec_path: str
    config: CheckoutConfig
    # The locked files that a scope in plain language stands for.
    resolved: tuple[str, ...] | None = None
    task_scripts: tuple[str, ...] = ()
    # Files whose change times are watched while commands run, relative to the repository's root.
    watched: tuple[str, ...] = ()
    score: ScoreFormat = field(default_factory=ScoreFormat)
    holdout: ScoreFormat = field(default_factory=ScoreFormat)
    whole_scores: bool = True
    positive_scores: bool = False
    metric_units: dict[str, str] = field(default_factory=dict)
    guards: dict[str, GuardBaseline] = field(default_factory=dict)
    # The Change and Check sections that all this was found for.
    settings: Json = field(default_factory=dict)
    # None where pairs are measured in turn.
    sharing: Sharing | None = None
    # None where verdicts do not go by cases.
    cases: CaseFormat | None = None
    # By the text of each `also`: how it is printed, and one run's standard deviation.
    objective_notations: dict[str, Notation] = field(default_factory=dict)
    objective_noise: dict[str, float] = field(default_factory=dict)
    follows_seed: bool = False
    # Whether `test` leaves files that `run` may need, so that it cannot be put off or skipped.
    test_builds: bool = True
    # What readiness found that no verdict can make up for, by kind of caveat.
    caveats: dict[str, str] = field(default_factory=dict)
    # Files in scope, relative to the project folder: those that compute the score, and those with a fixed seed.
    scorers: tuple[str, ...] = ()
    seeded: tuple[str, ...] = ()
    # Files and folders that stay closed though the scope holds them, each with the reason.
    closed: dict[str, str] = field(default_factory=dict)
    # Committed files in scope that `build` writes, relative to the repository's root.
    generated: tuple[str, ...] = ()
    # The grants that all this was found under, as improve.md would have them. None if they were never looked for.
    allow: tuple[str, ...] | None = None

    def covers(self, spec: "Spec") -> bool:
        """Whether readiness found this for the same settings and the same access."""
        from autoimprove.journal.settings import settings_of  # `status` starts without it.

        grants = {grant.text for grant in spec.check.allow}
        return self.settings == settings_of(spec) and self.allow is not None and set(self.allow) == grants

    def scope(self, project: "Project", spec: "Spec") -> "Scope":
        from autoimprove.spec.scope import Scope

        return Scope(
            spec,
            spec_path=self.spec_path,
            files=project.files(self.base_commit),
            resolved=self.resolved,
            task_scripts=self.task_scripts,
            closed=self.closed,
        )

    def zero_is_suspect(self, spec: "Spec", best_score: float | None) -> bool:
        """Failing scripts print 0, which would win for ever under `goal: lower`."""
        fractional = not self.whole_scores or not float(best_score or 0).is_integer()
        return spec.check.goal == "lower" and fractional and spec.stop.target != 0 and best_score != 0

    def minus_one_is_suspect(self, check: "Check") -> bool:
        return check.goal == "lower" and self.positive_scores and not self.whole_scores

    def unmeasured(self) -> "Setup":
        """Without what the baseline showed."""
        return replace(
            self,
            score=ScoreFormat(),
            holdout=ScoreFormat(),
            guards={},
            sharing=None,
            cases=None,
            follows_seed=False,
        )

    def in_units_of(self, earlier: "Setup") -> "Setup":
        """A baseline that is measured again may print another unit, but the run's scores stay in the first."""
        return replace(
            self,
            score=ScoreFormat(notation=earlier.score.notation),
            metric_units=earlier.metric_units,
            objective_notations=earlier.objective_notations,
            guards={
                text: GuardBaseline(None, notation=each.notation)
                for text, each in earlier.guards.items()
                if each.notation
            },
        )

    def under(self, spec: "Spec") -> "Setup":
        """What runs, and how it is confined, comes from the confirmed improve.md and never from a journal."""
        check = spec.check
        config = replace(
            self.config,
            setup=check.setup,
            sandbox=check.sandbox,
            timeout_s=check.timeout_s,
            cache=check.cache,
            allow=check.allow,
            agent_allow=spec.agent.allow,
        )
        return replace(self, config=config)
