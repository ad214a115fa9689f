"""How the unchanged code scored."""

from msgspec import Struct, field

from autoimprove.journal.verdict import Resources
from autoimprove.stats.evidence import Noise, Pair
from autoimprove.structs import replaceable


@replaceable
class Baseline(Struct, frozen=True, kw_only=True):
    # None where there is no score.
    score: float | None = None
    noise: Noise | None = None
    samples: tuple[Pair, ...] = ()
    # `runs: 1`: one run decides each verdict, and nothing is verified.
    one_shot: bool = False
    metrics: dict[str, float] = field(default_factory=dict)
    resources: Resources | None = None
    machine: dict[str, object] = field(default_factory=dict)
    case_values: dict[str, float] = field(default_factory=dict)
    case_texts: dict[str, str] = field(default_factory=dict)
    # By the text of each `also`.
    objectives: dict[str, float] = field(default_factory=dict)
    # How long one execution of `test` takes, and what one of it and one of `run` say that they spend.
    test_s: float = 0.0
    test_usd: float = 0.0
    run_usd: float = 0.0
