"""What init knows about each benchmark tool. To add one, add an entry here and its real output to the tests."""

from collections.abc import Callable
from dataclasses import dataclass

from autoimprove.spec.goal import Goal
from autoimprove.wizard.init import reports
from autoimprove.wizard.init.reports import Report
from autoimprove.wizard.init.survey import Survey


@dataclass(frozen=True)
class Tool:
    name: str
    # A regex for one result, with a group for its amount, and one called `name` if there can be several.
    # It leaves out a unit that the tool may switch, since extractors read and convert whole amounts.
    result: str
    # None where the results are the user's own metrics, whose names say which way is better.
    goal: Goal | None = "lower"
    # A regex that only this tool's output matches, where `result` is not enough to know it by.
    sign: str = ""
    # For a command that plainly starts this tool: one that reports in a fixed unit. It need not be tried.
    direct: Callable[[str, Survey], Report | None] | None = None
    # The same for any command that turns out to start it, such as `make bench`. It has to be tried.
    wrapped: Callable[[str], Report | None] | None = None
    # Whether it only times a command, whose own numbers then come first.
    is_timer: bool = False
    caution: str | None = None


_ERRORS = "A run in which any request gets an error status has no score, since failing is fast."

TOOLS = (
    Tool("hyperfine", r"^Benchmark (?P<name>\d+): .*\n +Time \(.*?\): +([\d.]+)", direct=reports.hyperfine),
    Tool(
        "pytest-benchmark",
        r"^(?P<name>test.*?) {2,}([\d,.]+)",
        sign=r"^Name \(time in \w+\)",
        direct=reports.pytest_benchmark,
        wrapped=reports.wrapped_pytest_benchmark,
    ),
    Tool("timeit", r"loops?, best of \d+: ([\d.e+]+)", direct=reports.timeit),
    Tool("pyperf", r"^(?P<name>.*?):? ?Mean \+- std dev: ([\d.]+)", wrapped=reports.wrapped_pyperf),
    Tool(
        "go test",
        r"^(?P<name>Benchmark\S*?)(?:-\d+)?\s+\d+\s+([\d.]+) ns/op",
        direct=reports.go_test,
        wrapped=reports.wrapped_go_test,
    ),
    Tool(
        "cargo bench",
        r"^test (?P<name>.+?) +\.\.\. bench: +([\d,.]+) ns/iter",
        direct=reports.cargo_bench,
        wrapped=reports.wrapped_cargo_bench,
    ),
    # The middle of three is the estimate. A long name has a line to itself.
    Tool("criterion", r"^(?P<name>\S.*?)\s+time: +\[[\d.]+ \S?s ([\d.]+)"),
    Tool(
        "Google Benchmark",
        r"^(?P<name>\S.*?) +([\d.]+) \w?s +[\d.]+ \w?s +\d",
        sign=r"^Benchmark +Time +CPU +Iterations",
        wrapped=reports.wrapped_google_benchmark,
    ),
    Tool("vitest", r"^ +· (?P<name>.+?) {2,}([\d,.]+) ", "higher", r"^ +name +hz ", direct=reports.vitest),
    Tool("tinybench", r"│ '(?P<name>.+?)' +│ '?([\d.]+)", sign=r"│ Task name +│ Latency av"),
    Tool("tinybench", r"│ '(?P<name>.+?)' +│ '([\d,]+)'", "higher", r"│ Task Name +│ ops/sec"),
    Tool("wrk", r"(?<!Non-2xx.*\n)^Requests/sec: +([\d.]+)", "higher", caution=_ERRORS),
    Tool(
        "ab",
        r"(?<!Non-2xx(?:.*\n)+)^Requests per second: +([\d.]+)",
        "higher",
        r"\[#/sec\] \(mean\)",
        caution=_ERRORS,
    ),
    Tool("Keras", r" - (?P<name>\w+): (-?[\d.]+)", None, r"\d[mu]?s/(step|epoch)\b"),
    Tool("tqdm", r", (?P<name>[\w/]+)=(-?[\d.]+)", None, r"\[[\d:]+[<,].*(\w/s|s/\w+)[],]"),
    Tool(
        "time", r"^real\s+([\d.]+)", sign=r"^real\s+\d+m|^user\s+\d", direct=reports.shell_time, is_timer=True
    ),
    Tool("GNU time", r"system ([\d:.]+)elapsed", is_timer=True),
    Tool("GNU time", r"Elapsed \(wall clock\) time .*: ([\d:.]+)", is_timer=True),
)


def direct_report(command: str, survey: Survey) -> Report | None:
    return next(filter(None, (tool.direct(command, survey) for tool in TOOLS if tool.direct)), None)
