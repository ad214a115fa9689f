import os
import re
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autoimprove.spec.extract import NoMatch, ScoreError, extract, metric_amounts
from autoimprove.spec.reading import WrongUnit
from autoimprove.text import with_unit


def after(extractor, baseline, candidate):
    return extract(extractor, candidate, like=extract(extractor, baseline).notation)


FORMS = [
    (None, "SCORE: {}\n"),
    (None, "{}\n"),
    ("METRIC t", "METRIC t={}\n"),
    ("took {value}", "it took {}, in all\n"),
    (r"took (\d+)", "took {}\n"),
    (r"took (.+)", "took {}\n"),
    (r"([\d.]+)", "took {}\n"),
    (".t", '{{"t": "{}"}}'),
]


@pytest.mark.parametrize(
    ("baseline", "unit", "candidate", "value"),
    [
        ("929.9 ms", "ms", "1.222 s", 1222),
        ("900ns", "ns", "1.1µs", 1100),
        ("900 usec", "usec", "1.1 msec", 1100),
        ("50 sec", "sec", "1.5 min", 90),
        ("50 min", "min", "1.5h", 90),
        ("980 KiB", "KiB", "1.1 MiB", 1126.4),
        ("980 kB", "kB", "1.1 MB", 1100),
        ("980K", "K", "1.1M", 1100),
        ("980B", "B", "1.5K", 1536),
        ("980", "", "1.2k", 1200),
        ("920 req/s", "req/s", "1.10k req/s", 1100),
        ("1.10k req/s", "k req/s", "920 req/s", 0.92),
        ("12.5it/s", "it/s", "1.36s/it", 1 / 1.36),
        ("900 Melem/s", "Melem/s", "1.1 Gelem/s", 1100),
        ("900 ns/op", "ns/op", "1.1 us/op", 1100),
        ("900 Mbps", "Mbps", "1.1 Gbit/s", 1100),
        ("2 req per sec", "req/sec", "30 req per minute", 0.5),
        ("900 tokens", "tokens", "1.2 million tokens", 1.2e6),
        ("0m59.000s", "s", "1m3.200s", 63.2),
        ("0:59.00", "s", "1:03.20", 63.2),
        ("59 s", "s", "1 min 3 s", 63),
        ("900ms", "ms", "1h2m3.5s", 3723500),
        ("59:59", "s", "1:00:01", 3601),
        ("23:00:00", "s", "1 day, 0:00:01", 86401),
        ("59:30 min", "s", "01:02 h", 3720),
        ("93%", "%", "95 %", 95),
    ],
)
def test_an_amount_is_read_in_the_baselines_unit(baseline, unit, candidate, value):
    for extractor, form in FORMS:
        if form == "{}\n" and "tokens" in baseline:
            continue
        reading = after(extractor, form.format(baseline), form.format(candidate))
        assert (reading.value, reading.unit) == (pytest.approx(value), unit), extractor


@pytest.mark.parametrize(
    ("baseline", "candidate", "said"),
    [
        ("900 ms", "3 MB", "`3 MB` cannot be converted to `ms`"),
        ("900 ms", "3", "`3`, which has no unit, cannot be converted to `ms`"),
        ("0.9", "93%", "`93%` cannot be converted to a number with no unit"),
        ("900 cycles", "3 seconds", "`3 seconds` cannot be converted to `cycles`"),
        ("12 it/s", "0 s/it", "`0 s/it` cannot be converted to `it/s`"),
        ("12 it/s", "3 MB/s", "`3 MB/s` cannot be converted to `it/s`"),
        ("980M", "1.1B", "`1.1 B` cannot be converted to `M`"),
    ],
)
def test_a_unit_that_cannot_be_converted_is_an_error_that_names_both(baseline, candidate, said):
    like = extract(None, f"SCORE: {baseline}").notation
    for extractor, form in FORMS:
        with pytest.raises(WrongUnit, match=re.escape(said)):
            extract(extractor, form.format(candidate), like=like)


def bar(*rates):
    return "".join(f"\r{n}%|###| {n}/3 [00:01<00:00, {rate}]" for n, rate in enumerate(rates))


def criterion(time, change=""):
    return f"parse  time:   [{time} {time} {time}]\n" + (
        change and f" change:\n  time:   [{change} {change}]\n"
    )


def benchmark_table(unit, mean, ops="OPS"):
    return (
        f"Name (time in {unit})        Min              Mean        {ops}  Rounds\n{'-' * 70}\n"
        f"test_a       1.0000 (1.0)      {mean} (1.0)      2.5 (1.0)      50\n"
    )


@pytest.mark.parametrize(
    ("extractor", "baseline", "candidate", "value"),
    [
        # The pattern names the unit.
        ("took {value} ms", "took 5 ms\ntook 900 ms", "took 5 ms\ntook 1.1 s", 1100),
        (r"took ([\d.]+)\s*ms", "took 900ms", "took 1m3s", 63000),
        (r"took ([\d.]+) (ms|us)", "took 900 ms", "took 5 us\ntook 1.1 s", 1100),
        (r"took ([\d.]+) [mu]s", "took 900 ms", "took 5 us\ntook 1.1 s", 1100),
        (r"took ([\d.]+ ms)", "took 900 ms", "took 5 ms\ntook 1.1 s", 1100),
        (r"\[[\d.]+ µs ([\d.]+) µs", criterion("900 µs"), criterion("1.1 ms"), 1100),
        (r"real\s+0m([\d.]+)s", "real 0m59.0s", "real 0m1.0s\nreal 1m1.0s", 61),
        ("real 0m{value}s", "real 0m59.0s", "real 1m1.0s", 61),
        ("{value}it/s", bar("12.1it/s", "12.5it/s"), bar("19.94it/s", " 1.25s/it"), 0.8),
        ("{value}it/s", bar("1.25s/it"), bar("1.25s/it", "2.00s/it"), 0.5),
        ("{value} req/s", "920 req/s", "5 req/s\n1.10k req/s", 1100),
        ("{value} ms", "setup 3 ms\nquery 900 ms", "setup 3 ms\nquery 1.2 s", 1200),
        ("{value} ms", "setup 3 ms\nalice 900 ms", "setup 3 ms\nbob 1.2 s", 1200),
        (r"(\d+) passed", "900 passed", "5 passed\n1.2k passed", 1200),
        # There, the unit tells the score from other lines.
        ("{value} ms", "query 12 ms\nDone in 3 s", "query 9 ms\nDone in 2 s", 9),
        ("{value} ms", "query 900 ms\nDone in 3 s", "query 1.2 s\nDone in 4 s", 1200),
        ("parse: {value} ms", "parse: 12 ms\nparse: 5 MB", "parse: 9 ms\nparse: 5 MB", 9),
        ("{value} ms", "12 ms ± 3 us", "9 ms ± 2 us", 9),
        (r"time:\s+\[([\d.]+)", criterion("7.5 µs"), criterion("5.0 µs", "-33%"), 5),
        (r"time:\s+\[([\d.]+)", criterion("7.5 µs", "+1%"), criterion("1.0 ms", "+99%"), 1000),
        # What is beside an amount is not part of it.
        ("Latency {value}", "Latency 16.28ms 2.1ms", "Latency 1.10s 200ms", 1100),
        ("mean {value}", "mean 5 min 3 max 9", "mean 4", 4),
        ("Found {value}", "Found 2 errors in 1 file", "Found 1 error in 1 file", 1),
        ("loss {value}", "loss 0.3 steps 100", "loss 0.2 epochs 5", 0.2),
        # The unit stands elsewhere.
        ("avgt {value}", "avgt 900.0 ±  4.0  us/op", "avgt 1.1 ± 0.1  ms/op", 1100),
        (r"= [\d.]+/([\d.]+)", "rtt = 1/900/950 ms", "rtt = 1/1.1/2 s", 1100),
        (r"Time \(\w+\): (\S+)", "Time (ms): 900", "Time (s): 1.1", 1100),
        (r"test_a .*?\) +([\d.]+)", benchmark_table("us", "900.0"), benchmark_table("ms", "1.1"), 1100),
        (r"(\S+) \S+ +50", benchmark_table("ms", 1), benchmark_table("us", 1, "OPS (Kops/s)"), 2500),
        (r"x \| (\S+)", "| Command | Mean [ms] |\n| x | 900 |", "| Command | Mean [s] |\n| x | 1.1 |", 1100),
        (".cpu_time", '{"cpu_time": 900, "time_unit": "ns"}', '{"cpu_time": 1.1, "time_unit": "us"}', 1100),
    ],
    ids=lambda value: str(value)[:20],
)
def test_the_line_that_was_meant_is_read(extractor, baseline, candidate, value):
    assert after(extractor, baseline, candidate).value == pytest.approx(value)


@pytest.mark.parametrize("last", ["3 MB", "3 ticks", "-1", "nan ms", "1,5 s"])
def test_an_earlier_line_does_not_stand_in(last):
    for extractor in ("took {value} ms", r"took ([\d.]+) ms", r"took ([\d.]+)"):
        with pytest.raises(ScoreError) as raised:
            after(extractor, "took 5 ms\ntook 900 ms", f"took 5 ms\ntook {last}")
        assert not isinstance(raised.value, NoMatch)


def test_another_line_does_not_stand_in_for_one_that_is_gone():
    with pytest.raises(NoMatch):
        after("{value} ms", "query 900 ms\nDone in 3 s", "Done in 0.1 s")


def test_the_patterns_own_unit_on_stderr_beats_another_on_stdout():
    baseline = extract("{value} ms", "Done in 3 s", "query 12 ms")
    assert (baseline.value, baseline.matches) == (12, 1)
    assert extract("{value} ms", "Done in 3 s", "query 1.2 s", baseline.notation).value == 1200


def test_a_changed_header_that_cannot_be_applied_is_an_error():
    with pytest.raises(WrongUnit, match=r"`s`.*`ms`"):
        after("parse {value}", "Results (ms)\n\nparse 900 1 2", "Results (s)\n\nparse 1.1 1 2")


def test_a_score_is_counted_in_any_unit_and_a_change_line_is_not():
    assert after("took {value} ms", "took 900 ms", "took 1.2 s\ntook 1 ms").matches == 2
    assert extract(r"time:\s+\[([\d.]+)", criterion("7.5 µs", "-1%")).matches == 1
    assert extract(r"([\d.]+)", "real 1m3.2s").matches == 1


def test_metrics_are_read_in_the_baselines_units():
    found = metric_amounts("METRIC a=1.1 s\nMETRIC b=2 MB\nMETRIC c=3 MB", "", {"a": "ms", "b": "ms"})
    assert {name: with_unit(each.value, each.unit) for name, each in found.items()} == {
        "a": "1100 ms",
        "c": "3 MB",
    }


def scaled(sizes):
    """Ways to print an amount, each with its exact size. These sizes are not the product's table."""
    digits = st.tuples(st.integers(1, 10**7), st.integers(0, 3), st.sampled_from(["f", ",f", "e"]))

    def printed(drawn, gap, unit):
        whole, places, style = drawn
        number = format(whole / 10**places, f"{style[:-1]}.{places}{style[-1]}")
        size = Fraction(number.replace(",", "")) * abs(Fraction(sizes[unit]))
        return f"{number}{gap}{unit}", 1 / size if Fraction(sizes[unit]) < 0 else size

    return st.builds(printed, digits, st.sampled_from(["", " ", "\u00a0"]), st.sampled_from(list(sizes)))


def clock(form, hours, minutes, seconds):
    size = 3600 * hours * ("{h}" in form) + 60 * minutes + Fraction(seconds, 100)
    return form.format(h=hours, m=minutes, s=seconds / 100), size


CLOCKS = ["{m}m{s:.3f}s", "{m}:{s:05.2f}", "{m} min {s:g} s", "{h}h{m}m{s:g}s", "{h}:{m:02}:{s:05.2f}"]
KINDS = [
    scaled({"ns": "1e-9", "µs": "1e-6", "usec": "1e-6", "ms": "1e-3", "s": 1, "sec": 1, "min": 60, "h": 3600})
    | st.builds(clock, st.sampled_from(CLOCKS), st.integers(0, 30), st.integers(0, 59), st.integers(1, 5999)),
    scaled({"B": 1, "kB": 1000, "KiB": 1024, "MB": 10**6, "MiB": 2**20, "GiB": 2**30}),
    scaled({"K": 1000, "M": 10**6, "G": 10**9}),
    # A negative size marks an inverse.
    scaled({"it/s": 1, "k it/s": 1000, "it/min": "1/60", "s/it": -1, "ms/it": "-1e-3"}),
]


@st.composite
def part_of(draw, amount):
    """A regex that matches this amount, and captures any stretch of it that has a digit."""
    pieces = re.findall(r"\d+|.", amount)
    digits = draw(st.sampled_from([at for at, piece in enumerate(pieces) if piece.isdigit()]))
    start, end = draw(st.integers(0, digits)), draw(st.integers(digits + 1, len(pieces)))
    source = [r"\d+" if piece.isdigit() else re.escape(piece) for piece in pieces]
    # A comma that is spelled out outside the group divides two columns.
    before, rest = ("".join(each).replace(",", r"\D") for each in (source[:start], source[end:]))
    captured = "".join(source[start:end]).replace(",", r"\D")
    return f"took {before}({captured}){rest * draw(st.booleans())}"


@pytest.mark.slow
@settings(
    max_examples=int(os.environ.get("HYPOTHESIS_EXAMPLES", "120")),
    derandomize=True,
    database=None,
    deadline=None,
)
@given(st.data())
def test_any_part_of_any_amount_gives_the_right_value_or_an_error_that_says_why(data):
    kind = data.draw(st.sampled_from(KINDS))
    (baseline, size), (candidate, new_size) = data.draw(kind), data.draw(kind)
    first = extract("took {value}", f"took {baseline}\n")
    ratio = size / new_size if first.unit.endswith("/it") else new_size / size
    right = pytest.approx(first.value * float(ratio))
    for extractor, form in FORMS:
        assert after(extractor, form.format(baseline), form.format(candidate)).value == right, extractor
    for printed in (baseline, candidate):
        try:
            outcome = extract(data.draw(part_of(printed)), f"took {candidate}\n", like=first.notation).value
        except NoMatch:
            outcome = right if printed != candidate else "no match"
        except ScoreError as error:
            # A capture such as `,234` or `m3` starts with no number.
            outcome = right if re.search(r"`\D[^`]*` (is not a number|seems)", str(error)) else error
        assert outcome == right
