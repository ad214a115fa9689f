import csv
import io
from dataclasses import replace

import pytest

from autoimprove.journal.verdict import CaseChanges
from autoimprove.ui.diffs import read_diffs
from autoimprove.ui.spreadsheet import as_csv
from tests.support.forked import ForkedRepo
from tests.ui.runs import Journal, in_terminal


def test_log_is_by_id_whatever_order_the_workers_finished_in(journal, repo):
    journal.add("Second", id=2)
    journal.add("First", id=1)
    assert [each["title"] for each in repo.json("log")] == ["First", "Second"]
    assert [line.split()[0] for line in repo.cli("log").stdout.splitlines()] == ["#1", "#2"]


def test_csv_has_numbers_metrics_and_blanks(finished, repo):
    first, _, failed, _ = csv.DictReader(io.StringIO(repo.cli("log", "--csv").stdout))
    assert float(first["delta_pct"]) == pytest.approx(-10)
    assert (first["metric:peak_mb"], first["basis"]) == ("50.0", "measured")
    assert (failed["score"], failed["cost_usd"]) == ("", "")


def test_csv_holds_no_formula(journal):
    titles = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r\n=1", "\x1b[0m=1", "＝1"]
    for title in titles:
        journal.add(title, reasoning=title, flags=(title,), files_changed=(title,))
    rows = csv.DictReader(io.StringIO(as_csv(journal.state)))
    starts = [{row[name][0] for name in ("title", "reasoning", "flags", "files_changed")} for row in rows]
    assert starts == [{"'"}] * len(titles)


def test_show_prints_everything_from_a_subfolder(finished, repo):
    (repo.path / "sub").mkdir()
    text = ForkedRepo(repo.path / "sub").cli("show", "#1").stdout
    for part in (
        "Cache the tokens",
        "90 against 100, -10.0%",
        "The lexer ran twice.",
        "90.25",
        "+cache = {}",
    ):
        assert part in text
    assert "+unrolled = True" in repo.json("show", "2")["diff"]


def test_show_has_every_case_and_marks_untested_lines_whatever_a_file_is_called(repo):
    names = [f"q{each}" for each in range(100)]
    journal = Journal(repo, case_values=dict.fromkeys(names, 0.0), case_texts={"q99": "said five"})
    files = dict.fromkeys(("a b.py", 'c"\td.py', "e.py"), "run\n+++ b/other\nnever\n")
    cases = {"cases": CaseChanges(tuple(names)), "case_values": dict.fromkeys(names, 1.0)}
    untested = {"a b.py": [3], 'c"\td.py': [3]}
    journal.add("Fix", "kept", 90.0, files=files, untested=untested, case_texts={"q99": "said four"}, **cases)
    text = repo.cli("show", "1").stdout
    assert "  q99\n    before  0: said five\n    after   1: said four\n" in text
    assert text.count("◀ untested") == text.count("+never    ◀ untested") == 2
    assert len(repo.json("show", "1")["case_rows"]) == 100


def test_show_without_a_commit(finished, repo):
    assert "AssertionError: 3" in repo.cli("show", "3").stdout
    assert repo.json("show", "3")["diff"] is None


def test_show_of_an_unknown_id(finished, repo):
    for wanted in ("9", "best", "²"):
        assert "ids go up to 4" in repo.cli("show", wanted, code=2).stderr


def test_a_huge_diff_is_cut_and_says_how_to_get_the_rest(journal, repo):
    journal.add("Generate", files={"big.txt": "x" * 3_000_000 + "\n"})
    text = repo.cli("show", "1").stdout
    assert len(text) < 1_100_000
    assert len(repo.git(*text.rpartition("For all of it: git ")[2].split())) > 3_000_000


def test_each_diff_finds_its_experiment_among_missing_empty_and_repeated_ones(journal, repo):
    first = journal.add("One", files={"a": "one\n" * 500})
    last = journal.add("Two", files={"b": "two\n"})
    empty = repo.git("commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", "Nothing")
    experiments = [
        first,
        replace(first, id=3, commit="f" * 40),
        replace(first, id=4, parent="e" * 40),
        replace(first, id=5, commit="--output=x\nHEAD"),
        replace(last, id=6, commit=empty, parent=last.commit),
        replace(last, id=7, commit=last.commit[:8], parent=None),
        last,
    ]
    diffs = read_diffs(repo.path, experiments, dict.fromkeys(range(8), 300))
    assert set(diffs) == {1, 2, 6, 7}
    assert diffs[1].truncated and "+one" in diffs[1].text and len(diffs[1].text) == 300
    assert diffs[6] == ("", False)
    assert diffs[2] == diffs[7] == (repo.git("diff", "HEAD^", "HEAD") + "\n", False)


def test_a_key_in_a_diff_is_hidden(journal, repo):
    journal.add("Leak", files={"code.py": "key = 'dummy-0123456789'\n"})
    text = repo.cli("show", "1", env={"SOME_API_KEY": "dummy-0123456789"}).stdout
    assert "key = '[SOME_API_KEY]'" in text


@pytest.mark.parametrize("command", ["status", "log", "show 1", "watch", "report --format md"])
def test_agent_text_cannot_drive_a_terminal(journal, repo, command):
    journal.hostile()
    with in_terminal(repo, "autoimprove", *command.split()) as terminal:
        text = terminal.read()
    assert "onerror" in text
    assert not any(code in text for code in ("\x1b]", "\x1b[2J", "\x07", "\u202e", "😄"))
