"""The files in outputs/benchmarks are real output, but JMH's and BenchmarkDotNet's are written in their format."""

import json
from pathlib import Path

import pytest

from autoimprove.measure.reports import read_benchmarks
from autoimprove.spec.conversion import convert
from autoimprove.spec.reading import ScoreError

OUTPUTS = Path(__file__).parent / "outputs" / "benchmarks"
PYTEST = {"test_sort[10]": "1.157 us", "test_sort[a b]": "1.138 us", "test_load": "2.067 ms"}
VITEST = {
    "s.bench.js > sorting > small list": "300.3 ns",
    "s.bench.js > sorting > large": "20.63 us",
    "s.bench.js > summing > large": "3.597 us",
}
# What crashed, and what is no benchmark of its own, is in the files and not here.
EXPECTED = {
    "pytest-benchmark.txt": PYTEST,
    "pytest-benchmark.json": PYTEST,
    "pyperf.txt": {"sort small": "419 ns", "sum": "15.8 us"},
    "pyperf.json": {"sort small": "421.3 ns", "sum": "15.8 us"},
    "asv.txt": {
        "b.S.time_sort(10, a)": "1.43 us",
        "b.S.time_sort(10, b)": "1.43 us",
        "b.S.time_sort(1000, a)": "31.6 us",
        "b.T.time_sum(1)": "958 ns",
        "b.T.time_sum(2)": "986 ns",
        "b.peakmem_list": "24.7 MB",
        "b.time_plain": "907 ns",
    },
    "asv.json": {"b.T.time_sum(1)": "2.795 us", "b.T.time_sum(2)": "2.715 us", "b.peakmem_list": "24.79 MB"},
    "hyperfine.txt": {"sleep 0.01": "11.3 ms", "sleep 0.02": "21.5 ms"},
    "hyperfine.json": {"sleep 0.02": "21.49 ms"},
    "go-bench.txt": {
        "BenchmarkRepeat": "2386 ns/op",
        "BenchmarkAdd": "0.3574 ns/op",
        "BenchmarkSizes/small": "129.7 ns/op",
        "BenchmarkSizes/large": "103.7 ns/op",
    },
    "criterion.txt": {"sum": "33.887 us"},
    "cargo-libtest.txt": {"sum": "7016.9 ns"},
    "google-benchmark.txt": {"BM_Copy/8": "19.1 ns", "BM_Copy/4096": "2240 ns"},
    "google-benchmark-aggregates.txt": {"BM_Copy/8": "19.1 ns"},
    "google-benchmark.json": {"BM_Copy/8": "12.8 ns", "BM_Copy/4096": "1450 ns"},
    "jmh.txt": {
        "Parser.parse/10/thrpt": "1682002.8 ops/s",
        "Parser.parse/1000/thrpt": "15020.1 ops/s",
        "Parser.render/avgt": "27.069 us/op",
        "Parser.peek/avgt": "0.0001 ms/op",
    },
    "benchmarkdotnet.txt": {"Parse/10": "74.99 us", "Parse/1000": "1054.46 us"},
    "vitest.txt": VITEST,
    "vitest.json": VITEST,
    "vitest-5.txt": {
        "a.bench.js > lists > sorting > small list": "395.1 ns",
        "a.bench.js > lists > sorting > large": "60.56 us",
        "a.bench.js > lists > summing > large": "26.08 us",
        "a.bench.js > lists > summing > small": "624.7 ns",
    },
}


def values(text, **options):
    return {name: each.value for name, each in read_benchmarks(text, **options).items()}


@pytest.mark.parametrize("file", sorted(each.name for each in OUTPUTS.iterdir()))
def test_each_tool_is_read_among_other_output_and_with_any_line_ends(file):
    text = (OUTPUTS / file).read_text()
    found = read_benchmarks(text)
    assert found.keys() == EXPECTED[file].keys()
    for name, amount in EXPECTED[file].items():
        value, unit = amount.split()
        assert convert(found[name].value, found[name].unit, unit) == pytest.approx(float(value), rel=1e-3)
        assert found[name].goal == ("higher" if unit == "ops/s" else "lower") and found[name].prints == 1
    logged = f'> bench\n{{"level": "info"}}\n{{not json\n{text}\nDone in 3 s\n'.replace("\n", "\r\n")
    assert read_benchmarks("", logged) == found


def test_json_is_preferred_to_the_same_tools_table():
    text, document = ((OUTPUTS / f"pyperf.{ending}").read_text() for ending in ("txt", "json"))
    assert read_benchmarks(text + document) == read_benchmarks(document)


def test_the_json_of_jmh_benchmarkdotnet_and_cargo_criterion():
    jmh = [
        {
            "benchmark": "a.B.c",
            "mode": "thrpt",
            "params": {"n": "8"},
            "primaryMetric": {"score": 5, "scoreUnit": "ops/s"},
        }
    ]
    dotnet = {
        "Benchmarks": [
            {"FullName": "A.B(n: 1)", "Statistics": {"Median": 7.0}},
            {"FullName": "A.C", "Statistics": None},
        ]
    }
    criterion = {"reason": "benchmark-complete", "id": "sum", "typical": {"estimate": 9.0, "unit": "ns"}}
    text = "\n".join(json.dumps(each, indent=2) for each in (jmh, dotnet, criterion))
    assert values(text) == {"a.B.c/8/thrpt": 5, "A.B(n: 1)": 7, "sum": 9}


def test_bench_lines_take_units_repeats_and_the_goal():
    text = "BENCH sort[n=10]=1.5 ms\nlog: BENCH load = 2 s\nBENCH load=1000 ms\nBENCH load=9 s\n"
    text += "BENCH rows=12 345\nBENCH bad=nan"
    found = read_benchmarks(text, goal="higher")
    assert {name: (each.value, each.unit, each.prints) for name, each in found.items()} == {
        "sort[n=10]": (1.5, "ms", 1),
        "load": (2, "s", 3),
        "rows": (12345, "", 1),
    }
    assert {each.goal for each in found.values()} == {"higher"}
    with pytest.raises(ScoreError, match="two units"):
        read_benchmarks("BENCH a=1 ms\nBENCH a=1 MB")


def test_go_has_the_same_names_on_one_processor_and_tells_packages_apart():
    def report(suffix, *packages):
        rows = f"BenchmarkSize/n-10{suffix} \t 5\t 3.0 ns/op\nBenchmarkAdd{suffix} \t 5\t 4.0 ns/op\n"
        return "".join(f"pkg: example.com/{package}\n{rows}" for package in packages)

    assert (
        values(report("-1", "a")) == values(report("", "a")) == {"BenchmarkSize/n-10": 3, "BenchmarkAdd": 4}
    )
    assert {"a.BenchmarkAdd", "b.BenchmarkAdd"} < values(report("", "a", "b")).keys()


def test_benchmarkdotnet_has_the_same_names_in_each_run_and_tells_classes_apart():
    def report(name, job):
        details = f"{name}.Read: {job}(Server=True) [n=1]\nRuntime = .NET 8.0.0\nMean = 2.0 ms\n\n"
        return f"{details}| Method | Job | Server | Mean |\n|--- |--- |--- |---:|\n| Read | {job} | True | 2.0 ms |\n\n"

    assert values(report("A", "Job-QWERTY")) == values(report("A", "Job-ASDFGH")) == {"Read/True": 2}
    assert values(report("A", "Short") + report("B", "Short")).keys() == {
        "A/Read/Short/True",
        "B/Read/Short/True",
    }


def test_a_long_name_of_criterion():
    assert values(
        "parse/a very long name indeed\n                        time:   [1.0 ms 2.0 ms 3.0 ms]\n"
    ) == {"parse/a very long name indeed": 2}


def test_a_command_that_hyperfine_saw_fail_is_no_result():
    report = json.loads((OUTPUTS / "hyperfine.json").read_text())
    report["results"][0]["exit_codes"][1] = None
    assert not read_benchmarks(json.dumps(report))


@pytest.mark.slow
def test_other_output_is_no_suite_and_too_large_a_suite_is_refused():
    other = [
        '{"benchmarks": [1, 2]}',
        '{"results": {"a": 1}}',
        "[{}]",
        "| Method | Mean |",
        "{" * 5000,
        " " * 10**6,
        "[" * 10**5,
    ]
    assert read_benchmarks("\n".join(other)) == {}
    with pytest.raises(ScoreError, match="At most 5000"):
        read_benchmarks("".join(f"BENCH b{number}=1\n" for number in range(5001)))
