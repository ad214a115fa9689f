"""hyperfine: its text, or `--export-json`."""

from typing import Any

from autoimprove.measure.reports.report import NUMBER, Output, Rows, printed, timed

TOOL = "hyperfine"


def from_text(output: Output) -> Rows:
    for row in output.find(
        rf"^Benchmark #?\d+: (?P<name>.+)\n +Time \(.*?\): +(?P<value>{NUMBER}) (?P<unit>\w+)"
    ):
        yield row["name"], printed(row["value"], row["unit"])


def from_json(document: Any) -> Rows:
    for each in document["results"]:
        # Under `--ignore-failure`, a command that crashes at once would be very fast.
        if not any(code != 0 for code in each.get("exit_codes", ())):
            yield each["command"], timed(each["median"])
