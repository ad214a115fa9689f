"""Counting tests in what their runners print. A new runner is an entry in `_RUNNERS`."""

import os
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from autoimprove.execute.completed import Completed
from autoimprove.measure import junit
from autoimprove.measure.probes import findings_folder, with_node_probe, with_python_probe
from autoimprove.measure.tests import UNNAMED, Tests
from autoimprove.spec.extract import plain_text, short_lines

_OUTCOMES = {
    word: outcome
    for outcome, words in {
        "passed": "passed passing pass ok ✓ ✔ √",
        "skipped": "skipped skip ignored pending todo xfailed expected disabled ○ ✎ ↓ ﹣ -",
        "failed": "failed failing fail failures error errors not timeout exception ✕ ✖ ×",
    }.items()
    for word in words.split()
}
_COUNT = re.compile(r"(?P<count>\d+) (?P<word>[a-z]+)")


def _counts(summary: str) -> Counter[str]:
    totals: Counter[str] = Counter()
    for found in _COUNT.finditer(summary):
        # A test that was expected to fail and passed has passed.
        totals[_OUTCOMES.get(found["word"].replace("xpassed", "passed"), "other")] += int(found["count"])
    return totals


def _node_counts(summary: str) -> Counter[str]:
    return _counts(re.sub(r"ℹ (\w+) (\d+)", r"\2 \1", summary))


def _unittest_counts(summary: str) -> Counter[str]:
    others = _counts(re.sub(r"(\w+)[ a-z]*=(\d+)", r"\2 \1", summary.partition("(")[2]))
    return others + Counter(passed=int(summary.split()[1]) - others.total())


@dataclass(frozen=True)
class _Runner:
    """`result` matches one test, with its `name` and its `outcome`, which a `note` after it overrides.

    The runner is taken to have run only where `summary` matches, and `totals` reads the counts in that.
    """

    summary: str
    result: str = ""
    totals: Callable[[str], Counter[str]] = _counts

    def read(self, output: str, known: Tests) -> Tests:
        """`known` are the tests that a report has named."""
        if not (summaries := re.findall(self.summary, output, re.M)):
            return known
        totals = sum(map(self.totals, summaries), Counter[str]())
        names = {outcome: list(listed) for outcome, listed in vars(known).items()}
        for found in re.finditer(self.result, output, re.M) if self.result else ():
            word = found.groupdict().get("note") or found["outcome"] or "passed"
            names[_OUTCOMES[word.lower()]].append(found["name"].strip())
        padded = {
            each: (*listed, *[UNNAMED] * (totals[each] - len(listed))) for each, listed in names.items()
        }
        return Tests(**padded)


_PYTEST = _Runner(
    r"^=* ?((?:\d+ [a-z]+(?: [a-z]+)?, )*\d+ [a-z]+(?: [a-z]+)?) in [\d.]+ ?s\w*(?: \(.*\))? ?=*$"
)
_RUNNERS = {
    "unittest": _Runner(
        r"^(Ran \d+ tests? in [\d.]+s\n\n(?:OK|FAILED).*)",
        # A docstring's first line comes between the name and the dots.
        r"^(?P<name>\w+ \([\w.]+\))(?:\n.*?)?? \.\.\. (?P<outcome>skipped|expected|FAIL|ERROR)?",
        _unittest_counts,
    ),
    "jest": _Runner(
        r"^Tests: +(.*\d+ total)$",
        r"^ +(?P<outcome>[✓√✕×○✎]) (?:skipped |todo )?(?P<name>.+?)(?: \([\d.]+ m?s\))?$",
    ),
    "vitest": _Runner(
        r"^ +Tests +(\d+ [a-z]+.*) \(\d+\)$",
        r"^ (?P<outcome>[✓×↓]) (?P<name>.+?\.\w+ > .+?)(?: [\d.]+m?s)?$",
    ),
    "mocha": _Runner(
        r"^  (\d+ passing \(.*\)(?:\n  \d+ (?:pending|failing))*)",
        r"^ +(?P<outcome>[✔✓√]) (?P<name>.+?)(?: \(\d+m?s\))?$",
    ),
    "node": _Runner(
        r"^(ℹ pass \d+(?:\nℹ [a-z]+ \d+)*)",
        r"^ *(?P<outcome>[✔﹣]) (?P<name>.+?) \([\d.]+ms\)(?: # (?P<note>SKIP|TODO)?.*)?$",
        _node_counts,
    ),
    # Node's runner prints this into a pipe before version 23. So do tape and bats.
    "TAP": _Runner(
        r"^(1\.\.\d+)$",
        r"^ *(?P<outcome>not|ok)(?: ok)? \d+ (?:- )?(?P<name>.+?)(?: # (?P<note>(?i:skip|todo))?.*)?$",
    ),
    "go": _Runner(
        r"^(ok|FAIL) *\t\S+\t",
        r"^ *--- (?P<outcome>PASS|SKIP|FAIL): (?P<name>\S+) \([\d.]+s\)$",
    ),
    "cargo": _Runner(
        r"^test result: \w+\. (.*)",
        r"^test (?P<name>.+?) \.\.\. (?P<outcome>ok|ignored|FAILED)\b",
    ),
    "nextest": _Runner(
        r"^ +Summary \[.*\] \d+ tests? run: (.*)",
        r"^ +(?P<outcome>PASS|FAIL) \[.*?\] (?:\( *\d+/\d+\) )?(?P<name>.+)$",
    ),
    "ctest": _Runner(
        r"^(\d+%) tests passed",
        r"^ *\d+/\d+ Test +#\d+: (?P<name>.+?) \.+(?:\*\*\*| +)"
        r"(?P<outcome>Passed|Skipped|Failed|Timeout|Exception|Not)(?: Run \((?P<note>Disabled))?",
    ),
    "googletest": _Runner(
        r"^\[=+\] (\d+) tests? from .* ran\.",
        r"^\[ +(?P<outcome>OK|SKIPPED|FAILED) +\] (?P<name>\S+).* \(\d+ ms\)$",
    ),
}
# Runners that name their tests only when asked, where the command itself starts them.
_START = r"(?:^|(?<=[;&|(] )|(?<=[;&|(])|(?<=npx )|(?<=yarn )|(?<=pnpm )|(?<=exec )|(?<=\.bin/))"
_ASKING_FOR_NAMES = {
    "unittest": (r"-m unittest(?: discover)?(?![\w.])(?!.*\bdiscover\b)", " -v"),
    "jest": (rf"{_START}jest(?= |$)", " --verbose"),
    "vitest": (rf"{_START}vitest(?: run)?(?= |$)(?!.*--reporter)", " --reporter=verbose"),
}
# What pnpm, turbo, lerna, yarn, concurrently or docker compose puts before each line of one of its tasks.
_LABEL = r"(?:\[\S+\]:?|\S+:|\S+ [\w:-]+:|\S+ +\|)(?: |$)"
# What asking for names adds to the output. It would bury a failure's own lines.
_ROUTINE = re.compile(
    rf"^(?:{_LABEL})?"
    r"(?:=== (?:RUN|PAUSE|CONT|NAME) .*| *--- PASS: .*| +[✓√] .*|.* \.\.\. ok|[- ]*generated xml file: .*)\n",
    re.M,
)
_GO_TEST = re.compile(r"(?:Test|Example|Fuzz)\w*(?=/|$)")
_PYTEST_TEST = re.compile(r"::(\w+)(?:\[.*\])?$")


@dataclass(frozen=True)
class Counting:
    """How to run a test command so that its tests can be counted. The command has to be able to write in `folder`."""

    command: str
    env: dict[str, str]
    folder: Path
    started_ns: int

    def read(self, done: Completed, root: Path | None = None) -> Tests:
        """With the checkout's `root`, a runner that cannot be read is counted by the JUnit reports written there."""
        output = _output_of(done).replace(f"{root}/", "") if root else _output_of(done)
        found = _PYTEST.read(output, junit.read_report(self.folder / "pytest.xml"))
        for runner in _RUNNERS.values():
            found += runner.read(output, Tests())
        if root and not any(found.passed):
            reported = sum(map(junit.read_report, junit.reports_since(root, self.started_ns)), Tests())
            return reported if reported.counted >= found.counted else found
        return found


@contextmanager
def counting(command: str, only: Sequence[str] = (), *, probed: bool = False) -> Iterator[Counting]:
    """With `only`, which `can_select` has allowed, few other tests run than those.

    If `probed`, a runner is asked for names from inside its own process, which works behind any script.
    """
    for pattern, flag in _ASKING_FOR_NAMES.values():
        command = re.sub(pattern, rf"\g<0>{flag}", command)
    with findings_folder() as folder:
        if probed:
            command = with_node_probe(with_python_probe(command, "names", folder), "names", folder)
        # Under pytest's default family, `record_property` warns, which some projects make an error.
        pytest, go = [f"--junitxml={folder / 'pytest.xml'}", "-o", "junit_family=xunit1"], ["-test.v"]
        if functions := sorted({found[1] for each in only if (found := _PYTEST_TEST.search(each))}):
            pytest += ["-k", " or ".join(functions)]
        if functions := sorted({found[0] for each in only if (found := _GO_TEST.match(each))}):
            go += [f"-test.run=^({'|'.join(functions)})$"]
        added = {"PYTEST_ADDOPTS": shlex.join(pytest), "GOFLAGS": " ".join(go)}
        env = {key: f"{os.environ.get(key, '')} {flags}".strip() for key, flags in added.items()}
        yield Counting(command, env, folder, folder.stat().st_ctime_ns)


def withholds_names(done: Completed, tests: Tests) -> bool:
    """Whether a runner that would name its tests if it were asked may have only counted them."""
    summaries = (_RUNNERS[name].summary for name in _ASKING_FOR_NAMES)
    return bool(tests.unnamed) and any(re.search(each, _output_of(done), re.M) for each in summaries)


def _output_of(done: Completed) -> str:
    """Followed by each task's lines without their label, since tasks that run at once print in any order."""
    # Where the start is cut off, which tests are left would be chance.
    output = "" if done.truncated else short_lines(plain_text(f"{done.stdout}\n{done.stderr}"))
    by_label: dict[str, list[str]] = defaultdict(list)
    for label, line in re.findall(rf"^({_LABEL})(.*)", output, re.M):
        by_label[label.rstrip()].append(line)
    return "\n".join([output, *(line for lines in by_label.values() for line in lines)])


def can_select(command: str, name: str) -> bool:
    """Whether the runner can be told, through its environment, to run this test without the others."""
    if _GO_TEST.match(name):
        return " -run" not in command
    return bool(_PYTEST_TEST.search(name)) and "pytest" in command and " -k" not in command


def without_routine(text: str) -> str:
    return _ROUTINE.sub("", text)
