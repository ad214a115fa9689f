import subprocess

import pytest

from autoimprove.spec import matching, queries, query_worker
from autoimprove.spec.extract import NoMatch, ScoreError, extract, metrics
from autoimprove.spec.guards import guard_holds, guard_limit, parse_guard

DIGITS = r"([\d.]+)"


@pytest.mark.parametrize(
    "extractor", [DIGITS, rf"t: {DIGITS}", r"t: (\d+) ms", r".*(\d+) ms", "t: {value} ms"]
)
@pytest.mark.parametrize(
    ("printed", "value"),
    [
        ("6.05e-06", 6.05e-06),
        ("1E+5", 1e5),
        ("-0.5", -0.5),
        ("−2", -2),
        ("-.5", -0.5),
        ("1,234,567", 1234567),
        ("1_000.5", 1000.5),
        ("1\u202f234", 1234),
        ("\x1b[1;32m7\x1b[0m", 7),
    ],
)
def test_a_number_is_never_cut_short(extractor, printed, value):
    reading = extract(extractor, f"t: {printed} ms\nDone.\n")
    assert (reading.value, reading.matches) == (value, 1)


@pytest.mark.parametrize("extractor", [None, rf"SCORE: {DIGITS}", "SCORE:  {value}"])
@pytest.mark.parametrize(
    ("printed", "said"),
    [
        ("12,5", "decimal comma"),
        ("0,123", "decimal comma"),
        ("1.234,56", "decimal comma"),
        ("1.2.3", "not a number"),
        ("nan", "finite"),
        ("-Infinity", "finite"),
        ("1e999", "finite"),
        ("9" * 5000, "not a number"),
        ("1:2", "plain number"),
        ("1:73.4", "plain number"),
        ("1m30", "plain number"),
        ("0x1F", "plain number"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_doubtful_last_number_is_an_error_and_no_earlier_one_wins(extractor, printed, said):
    with pytest.raises(ScoreError, match=said) as raised:
        extract(extractor, f"SCORE: 1\nSCORE: {printed}\n")
    assert not isinstance(raised.value, NoMatch)


LOGGED = 'starting {now}\n{"a": {"b": 1}}\nresult: {\n "a": {"b": 2.5},\n "r": [{"t": 3}, {"t": "4"}]\n}\n[1] done\n'


@pytest.mark.parametrize(
    ("extractor", "stdout", "value"),
    [
        (None, "METRIC a=1\nSCORE: 2\r\nBEST SCORE: 9\nF1_SCORE: 8\n", 2),
        (None, "12:00 INFO SCORE: 2.5ms\n", 2.5),
        ("SCORE: {value}", "log\nMETRIC a=1\nMETRIC a=3\n", 3),
        (None, " 42\n", 42),
        (DIGITS, "accuracy 0.93.", 0.93),
        (DIGITS, "wait...5", 5),
        (DIGITS, "run-5", 5),
        (r"(\d+),\d+", "12,5", 12),
        (r"^p99,([\d.]+)$", "p50,1\np99,12.5\nend", 12.5),
        (r"(fast|slow) (?P<value>\d+)", "slow 3", 3),
        (r"a=(\d+)|b=(\d+)", "a=1 b=2", 2),
        (r"peak (\d+)M", "peak 512M", 512),
        (r"cover (\S+)", "cover 93.5%", 93.5),
        ("loss: {value}", "loss:   1\nval_loss: 2", 1),
        ("t (s) [*]: {value}", "t (s) [*]: 4", 4),
        ("{value} ops/s", "10%\r1,200 ops/s", 1200),
        ("METRIC b", "METRIC b=2\nMETRIC ab=3\nSCORE: 1", 2),
        ("METRIC\N{NO-BREAK SPACE}b", "METRIC b=2\nMETRIC ab=3", 2),
        (".a.b", LOGGED, 2.5),
        (".r[-1].t", LOGGED, 4),
        (".r | map(.t | tonumber) | add", LOGGED, 7),
        ("$.a.b", LOGGED, 2.5),
        ("$..b", LOGGED, 2.5),
        (".[0].t", 'log\n[{"t": 5}]\n', 5),
        (".t", '{"pad": "' + "x" * 5000 + '", "t": 6}', 6),
    ],
    ids=lambda value: str(value)[:24],
)
def test_forms(extractor, stdout, value):
    assert extract(extractor, stdout).value == value


@pytest.mark.parametrize(
    ("extractor", "stdout"),
    [
        (None, ""),
        (None, "1\n2\n"),
        (None, "took 3"),
        (None, "METRIC a=1\nMETRIC b=2"),
        ("t: {value}", "SCORE: 1"),
        (".t", '{"t": 1}\n{"other": 2}'),
        (".t", '{"t": null}'),
    ],
)
def test_no_match(extractor, stdout):
    with pytest.raises(NoMatch):
        extract(extractor, stdout)


@pytest.mark.parametrize(
    ("extractor", "stdout", "said"),
    [
        (".t", '{"t": true}', "true or false"),
        (".t", '{"t": NaN}', "finite"),
        (".t", '{"t": [1]}', "a list"),
        (".t", '{"t": 1}\n{"t": 2, "u": ', "middle"),
        (".t", '{"t":' * 100_000, "nested"),
        (". | infinite", '{"t": 1}', "finite"),
        (DIGITS, "took 1:2", "`1:2` is more than"),
        (DIGITS, "at 0x1f", "`0x1f` is more than"),
        (None, "SCORE: 1\nSCORE: failed", "not a number"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_what_is_no_number(extractor, stdout, said):
    with pytest.raises(ScoreError, match=said):
        extract(extractor, stdout)


def test_stdout_comes_before_stderr():
    assert extract("t={value}", "t=1", "t=12,5").value == 1
    assert extract("t={value}", "", "t=2").value == 2
    assert extract(".t", '{"t": 1}', '{"cut": ').value == 1


@pytest.mark.parametrize(
    ("extractor", "stdout", "stderr"),
    [
        (None, "SCORE: 5\nSCORE: 1", ""),
        (None, "SCORE: 1", "SCORE: 5"),
        (None, "SCORE: 1\nxSCORE: 5", ""),
        (None, "METRIC t=5\nSCORE: 1", ""),
        (None, "5\nSCORE: 1", ""),
        (None, "5", "METRIC t=1"),
        ("t={value}", "t=1", "t=5"),
        (".t", '{"t": 5}\n{"log": 0}\n{"t": 1}', ""),
    ],
)
def test_a_second_score_is_counted(extractor, stdout, stderr):
    assert extract(extractor, stdout, stderr).matches == 2


def test_the_baselines_form_can_be_pinned():
    baseline = extract(None, "METRIC mb=9\nSCORE: 5")
    assert (baseline.matches, baseline.pinned_matches) == (2, 1)
    assert extract(baseline.pinned, "METRIC mb=9\nSCORE: 5\nSCORE: 1").matches == 2
    assert extract(extract(None, "METRIC t=5").pinned, "METRIC t=5\nMETRIC u=0\nSCORE: 1").value == 5


def test_metrics():
    stdout = "METRIC a=1\nMETRIC a=2e3\nMETRIC b=1\nMETRIC b=nan\nMETRIC c.d = 1,000ms"
    assert metrics(stdout, "METRIC a=9\nMETRIC e=-1") == {"a": 2000, "c.d": 1000, "e": -1}
    assert len(metrics("".join(f"METRIC m{n}=1\n" for n in range(500)), "METRIC z=1")) == 100


def test_a_regex_that_never_ends_is_stopped(monkeypatch):
    monkeypatch.setattr(matching, "TIME_LIMIT_S", 0.1)
    with pytest.raises(ScoreError, match="did not get through"):
        extract(r"(?:a|aa)+(\d)$", "a" * 200 + "1!")


@pytest.mark.slow
def test_a_query_that_never_ends_is_stopped(monkeypatch):
    assert extract(". | until(true; .) | .t", '{"t": 1}').value == 1
    monkeypatch.setattr(queries, "TIME_LIMIT_S", -4)
    with pytest.raises(ScoreError, match="ran out of time") as raised:
        extract(". | until(false; .) | .t", '{"t": 1}')
    assert isinstance(raised.value.__context__, subprocess.TimeoutExpired)


def test_a_query_whose_process_crashes_is_not_said_to_be_slow(monkeypatch, tmp_path):
    (tmp_path / "worker.py").write_text("import no_such_library")
    monkeypatch.setattr(query_worker, "__file__", str(tmp_path / "worker.py"))
    with pytest.raises(ScoreError, match=r"crashed: .*no_such_library"):
        extract(". | .t", '{"t": 1}')


def test_jq_cannot_read_the_environment(monkeypatch):
    monkeypatch.setenv("SECRET", "123")
    assert extract(". | env.SECRET // 0", '{"t": 1}').value == 0


@pytest.mark.parametrize(
    ("comparison", "baseline", "limit", "passes", "fails"),
    [
        ("< 512", None, 512, 511, 512),
        ("<=1,000", 1, 1000, 1000, 1001),
        ("> -1", 1, -1, 0, -1),
        (">= 90%", 1, 90, 90, 89),
        ("== baseline", 7, 7, 7, 8),
        ("<= baseline + 10%", 0.3, 0.33, 0.33, 0.3301),
        ("<= baseline + 10%", -100, -90, -90, -89),
        (">= Baseline-10%", 100, 90, 90, 89),
    ],
)
def test_guards(comparison, baseline, limit, passes, fails):
    guard = parse_guard(rf"<b>(?P<n>\d+) {comparison}")
    assert guard.extractor == r"<b>(?P<n>\d+)"
    assert guard_limit(guard, baseline) == pytest.approx(limit)
    assert guard_holds(guard, passes, baseline)
    assert not guard_holds(guard, fails, baseline)


def test_a_relative_guard_without_a_baseline_has_no_limit():
    guard = parse_guard("METRIC a < baseline")
    assert guard_limit(guard, None) is None
    assert guard_holds(guard, 5, None)


def test_a_guard_may_limit_the_time_but_not_a_judgement():
    assert parse_guard("wall-time < 30").extractor == "wall-time"
    with pytest.raises(ValueError, match="needs an extractor"):
        parse_guard("judge > 0")


@pytest.mark.parametrize(
    ("extractor", "output", "value"),
    [
        (None, "SCORE: 1 234 ms", 1234),
        (None, "SCORE: 1 234 567.5", 1234567.5),
        (None, "METRIC rows=12 345", 12345),
        (None, "12 345\n", 12345),
        ("{value} ms", "took 1 234 ms", 1234),
        ("took {value} ms", "took 999 ms\ntook 1 234 ms", 1234),
        ("took {value}", "took 1 234 567 ns", 1234567),
        (r"(\d+) ms", "took 1 234 ms", 1234),
        (r"took ([\d.]+)", "took 1 234.5 ms", 1234.5),
        (r"took ([\d ]+) ms", "took 1 234 ms", 1234),
        # Two numbers side by side.
        ("{value} ms", "epoch 3 250 ms", 250),
        ("{value} ms", "size 1000 250 ms", 250),
        ("{value} ms", "size 10  250 ms", 250),
        ("{value} ms", "12:30:45 250 ms", 250),
        ("size 10 {value} ms", "size 10 250 ms", 250),
        (r"size \d+ (\d+) ms", "size 10 250 ms", 250),
        (r"size (\d+)\s+\d+", "size 10 250", 10),
        (None, "SCORE: 0.5 100", 0.5),
    ],
)
def test_digits_grouped_by_spaces_are_one_number(extractor, output, value):
    assert extract(extractor, output).value == value


def test_two_columns_that_come_to_look_like_one_number_are_never_a_gain():
    apart, joined = (extract("{value} ms", f"size 10 {time} ms").notation for time in (99, 250))
    assert extract("{value} ms", "size 10 250 ms", like=apart).value == 250
    with pytest.raises(ScoreError, match="follows another number"):
        extract("{value} ms", "size 10 99 ms", like=joined)
    assert extract("{value} ms", "size 999 ms", like=joined).value == 999
