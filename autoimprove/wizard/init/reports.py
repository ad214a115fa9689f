"""Turning a benchmark tool's command into one that reports a time in a fixed unit.

Several benchmarks come to their geometric mean, in which a tenth off any one of them counts the same.
"""

import re
import shlex
from typing import NamedTuple

from autoimprove.wizard.init.survey import Survey

_FILE = ".benchmark.json"
_MEAN = "map(log) | add / length | exp"
_PYTEST_SCORE = f".benchmarks | map(.stats.median) | {_MEAN}"
# The report lists every round, so rounds of microseconds would make it many megabytes.
_PYTEST_OPTIONS = "--benchmark-min-time=0.001 --benchmark-json="


class Report(NamedTuple):
    run: str
    # Lower is better.
    score: str


def shell_time(command: str, survey: Survey) -> Report | None:
    timed = re.match(r"time +(?!-)(.+)", command, re.DOTALL)
    return Report(timed[1], "wall-time") if timed else None


def hyperfine(command: str, survey: Survey) -> Report | None:
    if not _is_plain(command, r"^hyperfine ", unless=r"--(export|style|show-output)"):
        return None
    options = "hyperfine --style none --export-json /dev/stdout "
    return Report(command.replace("hyperfine ", options, 1), ".results[0].median")


def timeit(command: str, survey: Survey) -> Report | None:
    if not _is_plain(command, r"-m ?timeit ", unless=r" (-u|--unit)"):
        return None
    return Report(re.sub(r"-m ?timeit ", r"\g<0>-u usec ", command, count=1), "{value} usec per loop")


def pytest_benchmark(command: str, survey: Survey) -> Report | None:
    if not _is_plain(command, "--benchmark-only", unless="--benchmark-json"):
        return None
    # pytest collects a file such as bench_parse.py only when it is named.
    unseen = survey.named(r"(^|/)bench[^/]*\.py$") if command.endswith("--benchmark-only") else []
    files = "".join(
        f" {shlex.quote(path)}" for path in survey.mentioning(r"def test\w*\(.*benchmark", unseen)
    )
    return Report(_from_file(f"{command} {_PYTEST_OPTIONS}{_FILE}{files}"), _PYTEST_SCORE)


def wrapped_pytest_benchmark(command: str) -> Report | None:
    options = f'''PYTEST_ADDOPTS="$PYTEST_ADDOPTS {_PYTEST_OPTIONS}'$PWD/{_FILE}'"'''
    return Report(f"export {options}; {_from_file(_grouped(command))}", _PYTEST_SCORE)


def wrapped_pyperf(command: str) -> Report | None:
    if not _is_plain(command, r"^(\w+=\S* )*\S*(python[\d.]*|pyperf) ", unless=r" (-o|--output|--append)\b"):
        return None
    medians = ".benchmarks | map([.runs[].values[]?] | sort | .[length / 2 | floor])"
    return Report(_from_file(f"{command} -o {_FILE}"), f"{medians} | {_MEAN}")


def vitest(command: str, survey: Survey) -> Report | None:
    task = re.fullmatch(r"(npm|pnpm|yarn|bun) run (?:--silent )?(\S+)", command)
    started = str(survey.package_json("scripts").get(task[2], "")) if task else command
    if not _is_plain(started, r"\bvitest bench\b", unless="--outputJson"):
        return None
    options = (" --" if task and task[1] == "npm" else "") + ("" if " --run" in started else " --run")
    # Medians are as coarse as the clock, and can be 0.
    score = f".files | [.[].groups[].benchmarks[].mean] | {_MEAN}"
    return Report(_from_file(f"{command}{options} --outputJson {_FILE}"), score)


def wrapped_google_benchmark(command: str) -> Report | None:
    results = '.benchmarks | map(select((.aggregate_name // "median") == "median")'
    nanoseconds = ".real_time * {ns: 1, us: 1e3, ms: 1e6, s: 1e9}[.time_unit])"
    return Report(f"export BENCHMARK_FORMAT=json; {command}", f"{results} | {nanoseconds} | {_MEAN}")


def go_test(command: str, survey: Survey) -> Report | None:
    if not _is_plain(command, r"\bgo test\b.* -bench\b", unless=" -json"):
        return None
    tests = "".join(map(survey.text, survey.named(r"_test\.go$")))
    if len(re.findall(r"^func Benchmark|\bb\.Run\(", tests, re.MULTILINE)) == 1 and "-count" not in command:
        return Report(command, r"([\d.]+) ns/op")
    return wrapped_go_test(command)


def wrapped_go_test(command: str) -> Report:
    return _mean_of(command, "ns/op")


def cargo_bench(command: str, survey: Survey) -> Report | None:
    if command not in ("cargo bench", "cargo bench --workspace"):
        return None
    benches = survey.named(r"(^|/)benches/[^/]*\.rs$")
    if criterion := survey.mentioning(r"criterion_main!", benches):
        # Named one by one, since the library's own harness refuses criterion's options.
        names = " ".join(f"--bench {shlex.quote(path.rpartition('/')[2][:-3])}" for path in criterion)
        return wrapped_cargo_bench(f"{command} {names} -- --output-format bencher")
    return wrapped_cargo_bench(command) if survey.mentioning(r"#\[bench\]", benches) else None


def wrapped_cargo_bench(command: str) -> Report:
    return _mean_of(command, "ns/iter")


def _is_plain(command: str, pattern: str = "", *, unless: str = "(?!)") -> bool:
    """Whether it is one command that matches, so that options can be added to it."""
    bare = re.sub(r"'[^']*'|\"[^\"]*\"", "", command)
    return bool(re.search(pattern, bare)) and not re.search(rf"[|;&<>#\n]|{unless}", bare)


def _grouped(command: str) -> str:
    return command if _is_plain(command) else f"bash -c {shlex.quote(command)}"


def _from_file(command: str) -> str:
    return f"rm -f {_FILE} && {command} >&2 && cat {_FILE}"


def _mean_of(command: str, unit: str) -> Report:
    program = (
        f'{{ print; gsub(",", ""); for (i = 2; i <= NF; i++) if ($i == "{unit}" && $(i-1) > 0) '
        '{ sum += log($(i-1)); n++ } } END { if (n) print "METRIC mean_ns=" exp(sum / n) }'
    )
    return Report(f"set -o pipefail; {_grouped(command)} | LC_ALL=C awk '{program}'", "METRIC mean_ns")
