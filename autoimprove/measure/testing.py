"""Whether a commit passes its tests, found with as few executions of them as will do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from autoimprove.execute.completed import Completed
from autoimprove.measure.commands import Commands
from autoimprove.measure.results import Results
from autoimprove.measure.runners import can_select, withholds_names
from autoimprove.measure.sample import Failure, failures_of
from autoimprove.measure.tests import Tests
from autoimprove.text import one_line, some

# The baseline has a checkout of its own, for what a candidate is held against.
Place = Literal["best", "candidate", "baseline"]

# A suite that is over sooner than this gains nothing from starting its runner twice.
_SLOW_SUITE_S = 10.0
_MOST_FIRST = 10
_PROBE_HELPS = "the probe names the tests"


@dataclass(frozen=True)
class BaselineTests:
    tests: Tests
    ok: bool
    seconds: float = 0.0
    usd: float = 0.0


@dataclass(frozen=True)
class Tester:
    """`commands` loads a side's checkout, and `tree` names its files."""

    commands: Callable[[Place], Commands]
    tree: Callable[[Place], str]
    results: Results

    def has_passed(self, side: Place) -> bool:
        if self._is_baseline(side):
            return bool(self.baseline and self.baseline.ok)
        return bool(self.results.get(bool, *self._key(side)))

    @property
    def baseline(self) -> BaselineTests | None:
        """None until the unchanged code's tests have run."""
        return self.results.get(BaselineTests, "baseline's tests", self.tree("baseline"))

    def test(self, side: Place, seed: int) -> None:
        """Raises Failure if a test fails, or if fewer pass than at the baseline."""
        if self._is_baseline(side):
            require_pass(*self.run_baseline(self.commands(side), seed), seed)
            return
        expected = self._expected(seed)
        self.results.drop(*self._key(side))
        if expected.seconds >= _SLOW_SUITE_S:
            self._try_lately_failed(side, seed)
        done, tests = self.run(self.commands(side), seed)
        self._note_failures(tests)
        require_pass(done, tests, seed)
        if expected.tests.lost_in(tests):
            expected = self._expected(seed, again=expected)
        if lost := expected.tests.lost_in(tests):
            raise Failure("test_failed", f"fewer tests pass than on the unchanged code: {lost}", done, seed)
        self.results.put(True, *self._key(side))

    def run_baseline(self, commands: Commands, seed: int) -> tuple[Completed, Tests]:
        spending = commands.checkout.project.spending
        before = spending.total
        done, tests = self.run(commands, seed)
        spent = spending.total - before
        if withholds_names(done, tests) and self.results.get(bool, _PROBE_HELPS) is None:
            # Only the tests themselves can show whether they bear the probe.
            again, named = commands.test(seed, probed=True)
            helps = again.ok == done.ok and named.counted >= tests.counted and named.unnamed < tests.unnamed
            self.results.put(helps, _PROBE_HELPS)
            tests = named if helps else tests
        self._record(BaselineTests(tests, done.ok, done.seconds, spent))
        return done, tests

    def run(self, commands: Commands, seed: int, only: Sequence[str] = ()) -> tuple[Completed, Tests]:
        return commands.test(seed, only, probed=bool(self.results.get(bool, _PROBE_HELPS)))

    def _expected(self, seed: int, again: BaselineTests | None = None) -> BaselineTests:
        """With `again`, only what a second execution bears out: a test may skip by chance, or have a random name."""
        if not again and (known := self.baseline):
            return known
        with failures_of("the baseline"):
            done, tests = self.run_baseline(self.commands("baseline"), seed)
        if not again:
            return BaselineTests(tests, done.ok, done.seconds)
        # An execution that broke off says nothing of the tests that it did not reach.
        steady = again.tests.steady_with(tests) if done.ok else again.tests
        self._record(found := BaselineTests(steady, again.ok, again.seconds, again.usd))
        return found

    def _try_lately_failed(self, side: Place, seed: int) -> None:
        """Run first the tests that other candidates broke. The suite itself keeps its order, on which it may depend."""
        commands = self.commands(side)
        if not (
            first := [each for each in self._lately_failed() if can_select(commands.check.test or "", each)]
        ):
            return
        done, tests = self.run(commands, seed, first)
        if not (broken := set(tests.failed) & set(first)):
            return
        # A test that needs others to run before it fails alone on any code.
        if broken & set(self.run(self.commands("baseline"), seed, first)[1].passed):
            self._note_failures(tests)
            require_pass(done, tests, seed)

    def _lately_failed(self) -> list[str]:
        return self.results.get(list[str], "lately failed") or []

    def _note_failures(self, tests: Tests) -> None:
        # A change that breaks everything must not push out all the tests that catch subtler ones.
        if failed := [name for name in tests.failed if name][: _MOST_FIRST // 3]:
            self.results.put(
                list(dict.fromkeys(failed + self._lately_failed()))[:_MOST_FIRST], "lately failed"
            )

    def _record(self, found: BaselineTests) -> None:
        self.results.put(found, "baseline's tests", self.tree("baseline"))

    def _is_baseline(self, side: Place) -> bool:
        return self.tree(side) == self.tree("baseline")

    def _key(self, side: Place) -> tuple[str, ...]:
        return "passed", self.tree(side), self.tree("baseline")


def require_pass(done: Completed, tests: Tests, seed: int) -> None:
    if not done.ok:
        raise failure_of(done, tests, seed)


def failure_of(done: Completed, tests: Tests, seed: int) -> Failure:
    names = some([one_line(name, 100) for name in tests.failed if name], 3)
    return Failure("test_failed", f"the tests {done.failure}{f': {names}' if names else ''}", done, seed)
