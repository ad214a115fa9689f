import json

import pytest

from autoimprove.errors import UsageError
from autoimprove.ui.dialog import TerminalDialog
from autoimprove.wizard.evals.cases import Case, split, without_repeats
from autoimprove.wizard.evals.importing import import_cases

PAIRS = [("Café, or tea?", "Tea"), ("Is it open?", 'Say "no"')]
CSV = 'question,answer\n"Café, or tea?",Tea\nIs it open?,"Say ""no"""\n'
OBJECTS = [{"id": 1, "Query": given, "expectedOutput": wanted} for given, wanted in PAIRS]
JSONL = "".join(json.dumps(each) + "\n" for each in OBJECTS)


@pytest.fixture
def read(tmp_path):
    def read(content, kind="prompt", name="cases.csv", **answers):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        dialog = TerminalDialog(yes=True, answers={f"eval-{key}": each for key, each in answers.items()})
        return [(case.input, case.expected) for case in import_cases(dialog, kind, tmp_path / name, name)]

    return read


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        CSV.replace("\n", "\r\n").encode("utf-8-sig"),
        CSV.replace("\n", "\r").encode("cp1252"),
        'Question\tAnswer\nCafé, or tea?\tTea\nIs it open?\t"Say ""no"""\n'.encode("utf-16"),
        'sep=;\nquestion;answer\nCafé, or tea?;Tea\nIs it open?;"Say ""no"""',
        'Our cases;;\n;;\n Input ; Ground Truth ;\nCafé, or tea?;Tea;\n;;\nIs it open?;Say "no";\n',
        CSV.replace("\nIs", "\nquestion,answer\nIs"),
        CSV.partition("\n")[2],
        f"```csv\n{CSV}```\n",
        JSONL,
        "// Exported\n" + JSONL.replace("\n", ",\n\n"),
        json.dumps(OBJECTS, indent=2),
        json.dumps({"version": 1, "cases": OBJECTS}),
        json.dumps(PAIRS),
    ],
)
def test_these_read_alike(read, content):
    assert read(content) == PAIRS


@pytest.mark.parametrize(("name", "header"), [("q.txt", ""), ("q.csv", "question\n")])
def test_a_list_of_inputs_has_no_answers(read, name, header):
    assert read(f"{header}Tea, or coffee?\nOpen, or not?\n", name=name) == [
        ("Tea, or coffee?", None),
        ("Open, or not?", None),
    ]


def test_unknown_columns_are_asked_about(read):
    table = "nr,frage,antwort\n1,Wie spät ist es?,Drei\n"
    assert read(table) == [("Wie spät ist es?", "Drei")]
    assert read(table, input="antwort", expected="nr") == [("Drei", "1")]


@pytest.mark.parametrize("cell", ["a;7", '"a, 7"', "a|7", "\"['a', 7]\"", '"[""a"", ""7""]"', '"[a, 7]"'])
def test_lists_of_ids(read, cell):
    assert read(f"query,answer,doc_ids\nq,words,{cell}\n", "rag") == [("q", ["a", "7"])]


def test_a_classifier_gets_typed_rows(read):
    assert read("age;fee;zip;label\n31;9,5;01067;1.0\n#N/A;−12;10115;0\n", "automl") == [
        ({"age": 31, "fee": 9.5, "zip": "01067"}, "1"),
        ({"age": None, "fee": -12, "zip": "10115"}, "0"),
    ]


def test_a_stray_word_among_numbers_is_pointed_out(read, capsys):
    assert read("fee,label\n1,a\nabout 2,b\n", "automl")[0] == ({"fee": "1"}, "a")
    assert "cases.csv:3: about 2 under fee" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n", "is empty"),
        ("input,expected\n", "no cases"),
        ("input,expected\n,a\n", "nothing under input"),
        ("input,expected\na,b\nc, d,e\n", "cases.csv:3: 3 values under 2"),
        ('input,expected\n"a,b\nc,d\n', "cases.csv:2: a quote is never closed"),
        ("input,input\na,b\n", "two columns are named input"),
        ('{"input": "a"}\n{"input": }\n', "cases.csv:2: not valid JSON"),
        (b"PK\x03\x04\0", "not a text file"),
        ('fee,label\n12,a\n"1,234",b\n', "cases.csv:3: 1,234 under fee"),
    ],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(UsageError, match=message):
        read(content, "automl")


def test_repeated_inputs():
    assert without_repeats("prompt", [Case("Hi  there"), Case("hi there", "a")]) == [Case("hi there", "a")]
    assert without_repeats("rag", [Case("q", ["a"]), Case("q", ["b"])]) == [Case("q", ["a", "b"])]
    with pytest.raises(UsageError, match="two different answers"):
        without_repeats("prompt", [Case("q", "a"), Case("q", "b")])


def test_the_holdout_has_its_share_of_each_label_and_no_input_of_the_rest():
    cases = [Case({"x": x}, "rare" if x < 10 else "usual") for x in range(50)] * 2
    kept, held = split("automl", cases)
    assert [sum(case.expected == label for case in held) for label in ("rare", "usual")] == [6, 24]
    assert len(kept) == 70 and not {case.key for case in kept} & {case.key for case in held}
