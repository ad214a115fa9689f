"""The typed, frozen form of an improve.md."""

import re
from dataclasses import dataclass, field
from typing import Literal

from autoimprove.spec.goal import PASS, Goal, Stop
from autoimprove.spec.grants import Grant

Operator = Literal["<", "<=", ">", ">=", "=="]

# Extractors that the engine measures itself, and does not look for in the output.
METERS = ("wall-time", "cpu-time", "peak-memory", "instructions")
LINES_CHANGED = "lines-changed"
TOOLS = ("test", "measure", "profile", "exec", "note")
# Not `benchmarks {value}` or `benchmarks (\d+)`, which are a template and a regex.
BENCHMARKS = re.compile(r"benchmarks(?:\s+(?!.*(?:\{value\}|\())(?P<glob>\S+))?", re.IGNORECASE)


@dataclass(frozen=True)
class Guard:
    """A limit on a second number in the output of `run`."""

    text: str
    extractor: str
    op: Operator
    limit: float | None = None
    # With no absolute limit: the baseline's value plus this many percent of its size.
    baseline_pct: float = 0.0
    # Of `limit`. With none, it is in the baseline's unit.
    unit: str = ""


@dataclass(frozen=True)
class Metric:
    """A further number to improve. `text` is the whole value of `also`."""

    text: str
    extractor: str
    goal: Goal


@dataclass(frozen=True)
class MinGain:
    value: float
    percent: bool = False


@dataclass(frozen=True)
class Change:
    scope: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    context: tuple[str, ...] = ()


@dataclass(frozen=True)
class Check:
    test: str | None = None
    test_files: tuple[str, ...] = ()
    run: str | None = None
    score: str | None = None
    goal: Goal = "lower"
    guards: tuple[Guard, ...] = ()
    keep_if_equal: bool = False
    timeout_s: float = 600.0
    setup: str | None = None
    link: tuple[str, ...] = ()
    holdout: str | None = None
    holdout_files: tuple[str, ...] = ()
    runs: int | None = None  # None is `auto`
    min_gain: MinGain | None = None
    sandbox: Literal["auto", "strict", "off"] = "auto"
    workspace: Literal["isolated", "in-place"] = "isolated"
    cpus: float | None = None
    gpus: float | None = None
    build: str | None = None
    cache: tuple[str, ...] = ()
    pairing: Literal["auto", "together", "in-turn"] = "auto"
    artifacts: tuple[str, ...] = ()
    same: str | None = None
    # A command, or `off`. None derives it from the other commands.
    coverage: str | None = None
    # A command, `auto` or `off`. None chooses between those two.
    profile: str | None = None
    also: tuple[Metric, ...] = ()
    allow: tuple[Grant, ...] = ()
    # In percent. None is `off`.
    max_loss: float | None = 10.0

    @property
    def benchmarks(self) -> str | None:
        """Under `score: benchmarks`, the glob of the names that count."""
        found = BENCHMARKS.fullmatch(self.score or "")
        return (found["glob"] or "*") if found else None

    @property
    def judged(self) -> bool:
        return self.score == "judge"

    @property
    def scored(self) -> bool:
        return not self.judged and self.goal != PASS

    @property
    def timed(self) -> bool:
        return self.score in ("wall-time", "cpu-time")

    @property
    def metered(self) -> bool:
        return self.score in METERS

    @property
    def commands(self) -> tuple[str, ...]:
        named = (self.test, self.run, self.holdout, self.setup, self.build, self.same)
        optional = (each for each in (self.coverage, self.profile) if each not in ("auto", "off"))
        return tuple(filter(None, (*named, *optional)))

    @property
    def extractors(self) -> tuple[str | None, ...]:
        """Everything that is read from one execution of `run`."""
        return (
            self.score,
            *(each.extractor for each in self.guards),
            *(each.extractor for each in self.also),
        )


@dataclass(frozen=True)
class Agent:
    """`provider` and `model` may be comma-separated lists. A provider class is handed one of each."""

    provider: str = "any"
    model: str | None = None
    base_url: str | None = None
    command: str | None = None
    # Dollars per million tokens: in, out and, if given, read from the cache.
    price: tuple[float, ...] | None = None
    judge: str | None = None
    timeout_s: float = 1200.0
    parallel: int = 1
    before: str | None = None
    after: str | None = None
    # `on`, `off`, or a provider and model. With None it is on for the built-in model providers.
    review: str | None = None
    # `auto`, `off`, or a comma-separated list.
    tools: str = "auto"
    search: Literal["greedy", "branch"] | None = None
    allow: tuple[Grant, ...] = ()


@dataclass(frozen=True)
class Spec:
    """A parsed improve.md."""

    name: str
    instructions: str = ""
    change: Change = field(default_factory=Change)
    check: Check = field(default_factory=Check)
    stop: Stop = field(default_factory=Stop)
    agent: Agent = field(default_factory=Agent)

    @property
    def binding_instructions(self) -> str:
        """The instructions where a verdict depends on them, as a judge's does."""
        return self.instructions if self.check.judged else ""
