"""What readiness settled, and what the baseline showed. Stored in the journal, so a resume need not ask again."""

from dataclasses import asdict, dataclass, field

from autoimprove.core.config import Spec
from autoimprove.core.state import Record
from autoimprove.spec.scope import Scope
from autoimprove.system.project import Project
from autoimprove.system.recipe import Recipe


@dataclass(frozen=True)
class GuardBaseline:
    # None when the guard did not match at baseline.
    value: float | None
    # How often it was printed, and whether it was the same in every run.
    prints: int = 0
    steady: bool = True


@dataclass(frozen=True)
class Plan:
    base_commit: str
    spec_path: str
    recipe: Recipe
    # The locked files that a scope in plain language stands for.
    resolved: tuple[str, ...] | None = None
    # Files whose change times are watched while commands run, relative to the repository's root.
    watched: tuple[str, ...] = ()
    score_prints: int = 0
    holdout_prints: int = 0
    whole_scores: bool = True
    guards: dict[str, GuardBaseline] = field(default_factory=dict)
    # The Change and Check sections that all this was settled for.
    settings: Record = field(default_factory=dict)

    def scope(self, project: Project, spec: Spec) -> Scope:
        return Scope(
            spec, spec_path=self.spec_path, files=project.files(self.base_commit), resolved=self.resolved
        )

    def zero_is_suspect(self, spec: Spec, best_score: float | None) -> bool:
        """Failing scripts print 0, which would win for ever under `goal: lower`."""
        fractional = not self.whole_scores or not float(best_score or 0).is_integer()
        return spec.check.goal == "lower" and fractional and spec.stop.target != 0 and best_score != 0

    def to_json(self) -> Record:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Record) -> "Plan":
        guards = {text: GuardBaseline(**guard) for text, guard in stored["guards"].items()}
        recipe = Recipe(**_with_tuples(stored["recipe"]))
        return cls(**{**_with_tuples(stored), "recipe": recipe, "guards": guards})


def _with_tuples(stored: Record) -> Record:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()}
