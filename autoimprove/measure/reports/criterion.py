"""Rust's criterion and the built-in `#[bench]`: their text, or cargo-criterion's `--message-format=json`."""

from typing import Any

from autoimprove.measure.reports.report import NUMBER, TIME_UNIT, Output, Rows, printed, timed

TOOL = "criterion"


def from_text(output: Output) -> Rows:
    # A long name has a line to itself. The middle figure is the estimate.
    interval = rf"\[{NUMBER} {TIME_UNIT} (?P<value>{NUMBER}) (?P<unit>{TIME_UNIT}) {NUMBER} {TIME_UNIT}\]"
    for row in output.find(rf"^(?P<name>\S.*?)(?:\n +| +)time: +{interval}"):
        yield row["name"], printed(row["value"], row["unit"])
    for row in output.find(rf"^test (?P<name>\S.*?) +\.\.\. bench: +(?P<value>{NUMBER}) ns/iter"):
        yield row["name"], printed(row["value"], "ns")


def from_json(document: Any) -> Rows:
    if document["reason"] == "benchmark-complete":
        yield document["id"], timed(document["typical"]["estimate"], document["typical"]["unit"])
