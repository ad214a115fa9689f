import json
import math
import shutil
import statistics
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from autoimprove.agent.provider import ProviderError
from autoimprove.journal.experiment import Experiment
from autoimprove.providers.tune import TuneProvider
from autoimprove.providers.tune_markers import Range, find_markers, write_values
from autoimprove.providers.tune_search import Search
from autoimprove.spec.extract import extract
from autoimprove.spec.model import Agent
from autoimprove.spec.parser import load_spec

EXAMPLE = Path(__file__).parents[2] / "examples/compress"


def markers_of(folder, data):
    (folder / "f").write_bytes(data if isinstance(data, bytes) else data.encode())
    return find_markers(folder, ["f"])


def propose(folder, history, goal="lower"):
    costs = []
    workspace = SimpleNamespace(
        path=folder, files=["f"], history=history, goal=goal, experiment=len(history) + 1, spend=costs.append
    )
    proposal = TuneProvider(Agent("tune")).propose("", workspace)
    assert costs == [0.0]
    return proposal


def climb(folder, source, measure, rounds, goal="lower"):
    """Keep or undo each proposal by `measure`, which gives None for a failed guard."""

    def score():
        return measure(*(json.loads(marker.value) for marker in find_markers(folder, ["f"])))

    markers_of(folder, source)
    best, history = score(), []
    for number in range(1, rounds + 1):
        before = (folder / "f").read_bytes()
        proposal = propose(folder, history, goal)
        value = score()
        kept = value is not None and (value < best if goal == "lower" else value > best)
        status = "kept" if kept else "guard_failed" if value is None else "discarded"
        data = json.loads(json.dumps(proposal.data))
        history.append(
            Experiment(number, proposal.title, status, score=value, baseline_score=best, data=data)
        )
        if kept:
            best = value
        else:
            (folder / "f").write_bytes(before)
    return best, history


@pytest.mark.parametrize(
    ("line", "name", "old", "new"),
    [
        ("window = @  # tune: 256..65536 log", "window", "4096", "300"),
        ("const float rate2 = @f; // tune: 0.0..1.0", "rate2", "0.3", "0.5"),
        ("let size: u32 = @u32; /* tune: 1..9999 */ // 7", "size", "1_000", "2"),
        ("#define MASK @ // tune: 1..255", "MASK", "0x1F", "7"),
        ("local bias = @ -- tune: -5..5", "bias", "-2", "3"),
        ("n = total // @  # was 3  # tune: 1..9  # see 4", "total", "2", "5"),
        ('<pool size="@"/> <!-- tune: 1..9 -->', "size", "4", "8"),
        ("lr: @ # tune: 1e-5..1e-1 log", "lr", "1e-3", "2.0e-05"),
        ("(setq depth @) ; tune: 1..9", "depth", "3", "4"),
        ('mode = @  # tune: "lazy" | "a|b # c"', "mode", '"lazy"', '"a|b # c"'),
        ("fast_path = @  # tune: fast | faster", "fast_path", "faster", "fast"),
        ("batch = @  # tune: 8 | 16", "batch", "12", "16"),
    ],
)
def test_only_the_value_changes(tmp_path, line, name, old, new):
    [marker] = markers_of(tmp_path, line.replace("@", old))
    assert marker.name == name
    write_values(tmp_path, [marker], {marker.key: new})
    assert (tmp_path / "f").read_text() == line.replace("@", new)
    [again] = find_markers(tmp_path, ["f"])
    assert (again.key, again.value, again.domain) == (marker.key, new, marker.domain)


@pytest.mark.parametrize(
    ("mark", "encoding"), [("", "latin-1"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-be")]
)
def test_encoding_and_line_endings_stay(tmp_path, mark, encoding):
    text = mark + "# café\r\nn = {}  # tune: 1..999\r\n\nn = {}  # tune: 1..999 \r"
    markers = markers_of(tmp_path, text.format(1, 2).encode(encoding))
    write_values(tmp_path, markers, {"f:n": "100", "f:n#2": "200"})
    assert (tmp_path / "f").read_bytes() == text.format(100, 200).encode(encoding)


@pytest.mark.parametrize(
    "text",
    [
        "x = 1",
        "# tune: this later",
        "# x = 1  # tune: 1..5",
        'help = "x = 1 # tune: 1..5"',
        "tune: 3",
        "\0 1 # tune: 1..5",
    ],
)
def test_what_is_no_marker(tmp_path, text):
    markers_of(tmp_path, text)
    with pytest.raises(ProviderError, match="No value in scope is marked"):
        propose(tmp_path, [])


@pytest.mark.parametrize(
    "line",
    [
        "x = 1  # tune: 5..1",
        "x = 1  # tune: 0..9 log",
        "x = 1  # tune: 1-9",
        "x = 1  # tune: 1..1e999",
        "x = 1  # tune:",
        "x = y  # tune: 1..9",
        "# tune: 1..9",
        "x = 'c'  # tune: 'a' | 'b'",
    ],
)
def test_a_malformed_marker_names_its_place_and_the_syntax(tmp_path, line):
    with pytest.raises(ProviderError, match=r"^f:2: ") as raised:
        markers_of(tmp_path, f"\r\n{line}\n")
    assert raised.value.kind == "fatal"
    assert "256..65536 log" in raised.value.remedy


def test_a_fractional_value_makes_the_range_fractional(tmp_path):
    [marker] = markers_of(tmp_path, "x = 0.5  # tune: 0..1")
    assert marker.domain == Range(0, 1, whole=False, log=False)
    assert [marker.domain.write(each) for each in (0.123456, 1, 7, -1)] == ["0.123", "1.0", "1.0", "0.0"]


BOWL = 'x = 0.9 # tune: 0.0..1.0\nn = 2 # tune: 1..4096 log\nm = "a" # tune: "a" | "b" | "c"\n'


@pytest.mark.slow
@pytest.mark.parametrize(("goal", "sign"), [("lower", 1), ("higher", -1)])
def test_it_nears_the_optimum_quietly_and_without_repeats(tmp_path, capfd, goal, sign):
    def bowl(x, n, m):
        return sign * (10 * (x - 0.3) ** 2 + (math.log2(n) - 8) ** 2 / 10 + (m != "c"))

    best, history = climb(tmp_path, BOWL, bowl, 45, goal)
    assert abs(best) < 0.1  # From 9.5.
    assert len({json.dumps(each.data["values"]) for each in history}) == 45
    assert capfd.readouterr() == ("", "")


@pytest.mark.slow
def test_the_same_history_gives_the_same_proposal(tmp_path):
    first, second = (climb(tmp_path, BOWL, lambda x, n, m: x * n, 9)[1] for _ in range(2))
    assert first == second


@pytest.mark.slow
def test_optuna_learns_to_avoid_what_fails(tmp_path):
    markers = markers_of(tmp_path, "x = 5  # tune: 0..1000")

    def suggestions(failing):
        history = [
            Experiment(x, "", "guard_failed" if failing(x) else "discarded", score=1.0, data=data)
            for x in range(10, 1000, 25)
            for data in [{"values": {"f:x": str(x), "f:gone": "1"}, "was": {}}]
        ]
        return [int(Search(markers, history, "lower", seed).suggest().setting[0]) for seed in range(3, 30, 3)]

    assert statistics.median(suggestions(lambda x: x > 200)) < 200
    assert statistics.median(suggestions(lambda x: x < 800)) > 800


def test_an_exhausted_space_leaves_the_files_alone(tmp_path):
    source = 'n = 1 # tune: 1..4\nm = "a" # tune: "a" | "b"\n'
    _, history = climb(tmp_path, source, lambda n, m: 1.0, 7)
    assert all(each.data for each in history)
    assert propose(tmp_path, history).title == "Every setting has been tried"
    assert (tmp_path / "f").read_text() == source


def test_history_from_other_markers_and_providers_is_harmless(tmp_path):
    _, history = climb(tmp_path, 'x = "a" # tune: "a" | "b" | "c"', lambda x: 1.0, 2)
    for extra in ([], [Experiment(3, "by a model", "kept", data={"values": 1})]):
        markers_of(tmp_path, "x = 99 # tune: 1..9")
        assert 1 <= int(propose(tmp_path, history + extra).data["values"]["f:x"]) <= 9


@pytest.mark.slow
@pytest.mark.parametrize("end", [0, -1])
def test_the_example_works_at_both_ends_of_its_ranges(tmp_path, end):
    folder = shutil.copytree(EXAMPLE, tmp_path / "compress")
    spec = load_spec(folder / "improve.md")
    markers = find_markers(folder, spec.change.scope)
    ends = {
        each.key: str((each.domain.low, each.domain.high)[end])
        if isinstance(each.domain, Range)
        else each.domain[end]
        for each in markers
    }
    write_values(folder, markers, ends)
    command = f"{spec.check.test} && {spec.check.holdout}"
    output = subprocess.check_output(command, shell=True, cwd=folder, text=True)
    assert 0 < extract(spec.check.score, output).value < extract("METRIC input_bytes", output).value
