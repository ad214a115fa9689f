"""Suites, from what `run` prints to a verdict."""

from dataclasses import replace

import pytest

from autoimprove.execute.completed import Completed, Usage
from autoimprove.journal.setup import ScoreFormat, Setup
from autoimprove.measure.baseline import _score_format
from autoimprove.measure.reading import SampleReader
from autoimprove.measure.sample import Failure
from autoimprove.spec.model import Check, Guard
from autoimprove.system.checkout_config import CheckoutConfig
from tests.objectives.support import plain
from tests.support.scripted import put, run, statuses

THREE = "BENCH a=1 ms\nBENCH b=8 ms\nBENCH rival=1 s\n"


def read(text, check, printed=None, tmp="/checkout"):
    setup = Setup("", "improve.md", CheckoutConfig(), score=printed or ScoreFormat())
    done = Completed(0, text, "", 0.1, usage=Usage(0.1, 0.1, 1))
    return SampleReader(replace(check, run="bench"), setup, holdout=False).read(done, 1, tmp, {})


def after(baseline, text, **settings):
    """A sample, read against the baseline's."""
    check = Check(**settings)
    return read(text, check, _score_format(check, [read(baseline, check)] * 2))


@pytest.mark.parametrize(
    ("baseline", "text", "settings", "score"),
    [
        (THREE, THREE, {}, (20, "ms")),
        (THREE, THREE.replace("1 ms", "8000 us") + "BENCH new=1 ns", {}, (40, "ms")),
        (THREE, THREE.replace("8", "4"), {"score": "benchmarks ?"}, (2, "ms")),
        (THREE + "SCORE: 7", THREE + "SCORE: 6", {}, (6, "")),
        (THREE + "METRIC rows=3", THREE + "METRIC rows=4", {}, (20, "ms")),
        ("BENCH a=2 ms\nBENCH b=2 MB", "BENCH a=2 ms\nBENCH b=8000 kB", {}, (4, "")),
        ("BENCH a=4\nBENCH none=0", "BENCH a=2\nBENCH none=0", {}, (2, "")),
        ("A.b thrpt 1000.0 ops/s", "A.b thrpt 2000.0 ops/s", {"score": "benchmarks"}, (500_000, "ns/op")),
        ("A.b avgt 4.0 s/op", "A.b avgt 2.0 s/op", {"score": "benchmarks", "goal": "higher"}, (0.5, "")),
    ],
)
def test_the_score_is_the_mean_of_the_baselines_benchmarks(baseline, text, settings, score):
    reading = after(baseline, text, **settings).score
    assert (reading.value, reading.unit) == score


@pytest.mark.parametrize(
    ("baseline", "text", "settings", "said"),
    [
        (
            THREE,
            THREE.replace("rival", "other"),
            {"score": "benchmarks ?", "max_loss": None},
            "no longer reports rival",
        ),
        (THREE, THREE.replace("=8 ms", "=failed"), {}, "no longer reports b"),
        (THREE, THREE.replace("=8", "=0"), {}, "b came to 0"),
        (THREE, THREE.replace("8 ms", "8 MB"), {}, "For b, `8 MB` cannot be converted"),
        (THREE, THREE + "BENCH a=0.1 ms", {}, "more than once"),
        (THREE, THREE, {"score": "benchmarks x*"}, r"matches `x\*`. It reports a \(1 ms\)"),
        ("SCORE: 5\nMETRIC f1=0.9", "SCORE: 4", {}, "no longer reports METRIC f1"),
        (
            "small 3 ms\nlarge 9 ms",
            "small 3 ms\nlarge crashed",
            {"score": "{value} ms"},
            "1 time, and the unchanged code 2",
        ),
        ("n=1: 3 ms\nn=2: 9 ms", "n=1: 3 ms", {"score": "{value} ms"}, "as if a benchmark had crashed"),
    ],
)
def test_what_vanished_or_cannot_be_compared_is_named(baseline, text, settings, said):
    with pytest.raises(Failure, match=said):
        after(baseline, text, **settings)


def test_fewer_epochs_and_fewer_redraws_are_no_crash():
    assert (
        after("epoch 1 loss 0.9\nepoch 2 loss 0.5", "epoch 1 loss 0.4", score="loss {value}").score.value
        == 0.4
    )
    assert after("\r3 it/s\r4 it/s", "\r9 it/s", score="{value} it/s", goal="higher").score.value == 9


def test_which_metrics_are_qualities():
    names = (
        "accuracy top1Accuracy recall@10 val_f1 pass_rate perplexity rows recall_ms precision_bits map access"
    )
    text = "".join(f"METRIC {name}=1\n" for name in names.split())

    def held(score, **settings):
        check = Check(**settings)
        return [name.split()[1] for name in _score_format(check, [read(text + score, check)]).benchmarks]

    assert held("SCORE: 1") == held("SCORE: 1 req/s", goal="higher") == names.split()[:6]
    assert "accuracy" not in held("SCORE: 1", guards=(Guard("", "METRIC accuracy", ">", 0.5),))
    assert held("SCORE: 1", goal="higher") == held("SCORE: 1", max_loss=None) == []


def suite(a, b, accuracy=0.9):
    return f"BENCH a={a} ms\nBENCH b={b} ms\nMETRIC accuracy={accuracy}\n"


def test_losses_are_held_against_the_baseline_and_each_benchmark_is_reported(repo):
    outputs = [suite(50, 108), suite(20, 116), suite(20, 108, 0.5), "BENCH a=1 ms\n", suite(25, 108)]
    plain(
        repo,
        [put("out", each) for each in outputs],
        files={"out": suite(100, 100)},
        scope="out",
        test="",
        run="cat out",
    )
    summary, log = run(repo)
    assert statuses(log) == ["kept", "guard_failed", "guard_failed", "error", "kept"]
    assert "b is 16% worse than at the baseline (100 ms -> 116 ms); `max-loss` allows 10%" in log[1]["reason"]
    assert "accuracy" in log[2]["reason"] and "no longer reports b" in log[3]["reason"]
    rows = [
        (each["name"], each["before"], each["after"], round(each["gain_pct"]))
        for each in summary["benchmarks"]
    ]
    assert rows == [("a", 100, 25, 75), ("b", 100, 108, -8)]


def test_a_noisy_loss_that_creeps_is_measured_against_the_baseline_itself(repo):
    bench = (
        'read a b < times; [ -n "$b" ] && [ $(wc -l < times) = 1 ] || exit 1\n'
        'echo "BENCH a=$((a * 100 + RANDOM % 50))"; echo "BENCH b=$((b * 100 + RANDOM % 50))"\n'
    )
    steps = [put("times", "50 108\n"), put("times", "20 117\n")]
    files = {"times": "100 100\n", "bench.sh": bench}
    plain(
        repo,
        steps,
        files=files,
        scope="times",
        test="",
        run="bash bench.sh",
        check="runs: 6\npairing: in-turn",
    )
    summary, log = run(repo)
    assert statuses(log) == ["kept", "guard_failed"] and log[1]["reason"].startswith("b is 1")
    assert all(each["low_pct"] < each["gain_pct"] < each["high_pct"] for each in summary["benchmarks"])
