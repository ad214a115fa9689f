"""Tools whose output holds a result, beside those whose reports the engine reads as `score: benchmarks`."""

from dataclasses import dataclass

from autoimprove.spec.goal import Goal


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
    # Whether it only times a command, whose own numbers then come first.
    is_timer: bool = False
    caution: str | None = None


_ERRORS = "A run in which any request gets an error status has no score, since failing is fast."

TOOLS = (
    Tool("timeit", r"loops?, best of \d+: ([\d.e+]+)"),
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
    Tool("time", r"^real\s+([\d.]+)", sign=r"^real\s+\d+m|^user\s+\d", is_timer=True),
    Tool("GNU time", r"system ([\d:.]+)elapsed", is_timer=True),
    Tool("GNU time", r"Elapsed \(wall clock\) time .*: ([\d:.]+)", is_timer=True),
)
