import re
from pathlib import Path

import pytest

from autoimprove.errors import SpecError
from autoimprove.spec.goal import Stop
from autoimprove.spec.keys import KEYS
from autoimprove.spec.model import Agent, Change, Check, Guard, MinGain, Spec
from autoimprove.spec.parser import load_spec, parse_spec
from autoimprove.spec.units import parse_dollars, parse_duration

ROOT = Path(__file__).parents[2]
TEXT = r"""# autoimprove: Fast parser

## Change
scope: src/__init__.py, lib/

## Check
test: pytest -k '*_a*'
test-files: tests/
run: python bench.py
score: ms \(p50\|p99\): ([\d.]+)
goal: lower
guard: peak: (\d+) < 512

## Stop
budget: 4h

## Instructions
Be brave.

## Later heading
rounds: 3
"""
EXPECTED = Spec(
    name="Fast parser",
    instructions="Be brave.\n\n## Later heading\nrounds: 3",
    change=Change(scope=("src/__init__.py", "lib/")),
    check=Check(
        test="pytest -k '*_a*'",
        test_files=("tests/",),
        run="python bench.py",
        score=r"ms \(p50\|p99\): ([\d.]+)",
        guards=(Guard(r"peak: (\d+) < 512", r"peak: (\d+)", "<", 512),),
    ),
    stop=Stop(budget_s=14400),
)


def each_field(replacement):
    head, mark, tail = TEXT.partition("## Instructions")
    return re.sub(r"(?m)^([a-z-]+): (.*)$", replacement, head) + mark + tail


def with_lines(section, lines):
    """A minimal file whose last section is `section`, with `lines` from line 7 on."""
    base = {"Change": "scope: a", "Check": "run: x\ngoal: lower"}
    head = "".join(f"## {name}\n{body}\n" for name, body in base.items())
    return f"{head}## {section}\n{lines}\n"


SPELLINGS = {
    "plain": TEXT,
    "crlf": TEXT.replace("\n", "\r\n"),
    "cr": TEXT.replace("\n", "\r"),
    "bom": "\ufeff" + TEXT,
    "upper keys": each_field(lambda m: f"{m[1].upper()}: {m[2]}"),
    "title keys": each_field(lambda m: f"{m[1].title()}: {m[2]}"),
    "underscores": TEXT.replace("test-files", "test_files"),
    "space in key": TEXT.replace("test-files", "test files"),
    "old name": TEXT.replace("scope:", "files:"),
    "headings": TEXT.replace("## Change", "### CHANGE:").replace("## Check", "##check"),
    "underlined heading": TEXT.replace("## Stop", "Stop\n----"),
    "subheading": TEXT.replace("run:", "### Scoring\nrun:"),
    "bullets": each_field(r"- \1: \2"),
    "numbered": each_field(r"1. \1: \2"),
    "bold": each_field(r"**\1:** \2"),
    "bold bullets": each_field(r"* **\1**: \2"),
    "indented": each_field(r"    \1 :\t\2  "),
    "no space": each_field(r"\1:\2"),
    "backticks": each_field(r"\1: `\2`").replace("py, lib", "py`, `lib"),
    "backticks and comment": TEXT.replace("python bench.py", "`python bench.py` # why"),
    "items": each_field(r"\1:\n- \2"),
    "items after a gap": each_field(r"\1:\n\n  - \2\n"),
    "nested items": each_field(r"- \1:\n  - \2"),
    "fences": each_field(r"\1:\n```text\n\2\n```"),
    "deep fences": each_field(r"- \1:\n\n      ~~~\n      \2\n      ~~~"),
    "next line": each_field(r"\1:\n    \2"),
    "yaml block": TEXT.replace("run: ", "run: |\n  "),
    "yaml list": TEXT.replace("src/__init__.py, lib/", '["src/__init__.py", "lib/"]'),
    "wrapped list": TEXT.replace("py, lib/", "py,\n  lib/"),
    "repeated list": TEXT.replace("py, lib/", "py\nscope: lib/"),
    "rule below": each_field(r"\1: \2\n---"),
    "double rule below": each_field(r"\1: \2\n==="),
    "prose": each_field(r"\1: \2\nNote: this matters.\nSee https://example.com for more: it helps.\n"),
    "prose with a key's name": TEXT.replace("## Change", "Goal: make it much faster\n\n## Change"),
    "prose section": TEXT.replace("## Stop", "## Background\nowner: someone\n\n## Stop"),
    "example in a fence": TEXT.replace("budget: 4h", "budget: 4h\n\nOr:\n```\n## Agent\nrounds: 1\n```"),
    "section in a fence": TEXT.replace("budget: 4h", "```yaml\nbudget: 4h\n```"),
    "html comments": each_field(r"<!-- old\n\1: other\n## Agent\n-->\n\1: \2 <!-- why -->"),
    "comment lines": each_field(r"# \1: other\n\1: \2"),
    "trailing comments": each_field(r"\1: \2  # it's why"),
    "front matter": "---\ntitle: x\nrun: other\n---\n" + TEXT,
    "chained comments": TEXT.replace("budget:", "<!-- a --> <!-- b\nrounds: 1\n--> <!-- c --> budget:"),
    "checkboxes": each_field(r"- [x] \1: \2"),
    "items, then a remark": each_field(r"\1:\n  - \2\n- a remark"),
    "longer heading": TEXT.replace("## Instructions", "## Instructions for the agent"),
    "synonym": TEXT.replace("goal: lower", 'goal: "Minimize"'),
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_spellings_read_alike(text):
    assert parse_spec(text) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_byte_order_marks(tmp_path, encoding):
    (tmp_path / "improve.md").write_bytes(("\ufeff" + TEXT).encode(encoding))
    assert load_spec(tmp_path / "improve.md") == EXPECTED


def test_a_missing_title_takes_the_folders_name(tmp_path):
    (tmp_path / "improve.md").write_text(TEXT.partition("\n")[2])
    assert load_spec(tmp_path / "improve.md").name == tmp_path.name


@pytest.mark.parametrize(
    "command",
    [
        "sort <in >out",
        "sort <in>out",
        "sort <in 2> log",
        "diff <(a) <(b)",
        "echo ${#a} $# a#b",
        "grep '  # x' f",
        'echo "a \\"  # b"',
        "grep '<div>' f | grep -c '<!-- x -->'",
        "cp **/*.{a,b} __out__",
        "`which python` x.py `date`",
        '"my tool" --flag "x"',
        "echo a # one space",
    ],
)
def test_commands_stay_as_typed(command):
    assert parse_spec(with_lines("Check", f"test: {command}")).check.test == command


@pytest.mark.parametrize(
    "score",
    [
        r"(?P<n>\d+) ms",
        r"<td>(\d+)</td>",
        r"[  # ](\d+)",
        r"items # (\d+)",
        r"a <!-- (\d+) -->",
        r"# ops: {value}",
    ],
)
def test_patterns_stay_as_typed(score):
    assert parse_spec(with_lines("Check", f"score: {score}")).check.score == score


@pytest.mark.parametrize(
    ("lines", "command"),
    [
        ("test:\n```sh\n# first\nmake\n\n  make check\n```", "# first\nmake\n\n  make check"),
        ("test: make \\\n  check", "make \\\n  check"),
        ("test: make &&\n  make check", "make &&\n  make check"),
        ("test: |\n  make\n  # second\n  make check", "make\nmake check"),
        ("test:\ntimeout: 5", None),
    ],
)
def test_commands_over_several_lines(lines, command):
    assert parse_spec(with_lines("Check", lines)).check.test == command


@pytest.mark.parametrize(
    ("written", "entries"),
    [
        ("src/**/*.{js,ts}, [id].js,", ("src/**/*.{js,ts}", "[id].js")),
        ('`a,b.py`, "c, d.py"', ("a,b.py", "c, d.py")),
        ("`a.py, b.py`", ("a.py", "b.py")),
        ("the lexer, the parser and their helpers", ("the lexer, the parser and their helpers",)),
    ],
)
def test_lists(written, entries):
    assert parse_spec(with_lines("Change", f"exclude: {written}")).change.exclude == entries


def test_every_other_key():
    spec = parse_spec(
        "## Change\nscope: a\n## Check\nscore: Judge\nkeep-if-equal: yes\ntimeout: 90s\nruns: 7\nmin_gain: 2 %\n"
        "sandbox: off\nworkspace: in place\ncpus: 2\ngpus: 0.5\nlink: .venv\nsetup: a\nholdout: b\n"
        "guard:\n- a: {value} >= baseline - 2%\n- cost: {value} == 0\n"
        "## Stop\nrounds: 1,000\ntarget: 35%\nstale: 3 # few\ncost: 5 USD\nstuck: pause\n"
        "## Agent\nprovider: Claude,mine\nmodel:\n- a\n- b:7b\nprice: $3, 15\ntimeout: 1h\nparallel: 2\n"
        "judge: openai gpt-6-luna\nbase_url: http://localhost:1/v1\n"
    )
    check = spec.check
    assert (check.judged, check.goal, check.keep_if_equal, check.timeout_s) == (True, "higher", True, 90)
    assert (check.runs, check.min_gain, check.cpus, check.gpus) == (7, MinGain(2, percent=True), 2, 0.5)
    assert (check.sandbox, check.workspace, check.link) == ("off", "in-place", (".venv",))
    assert [(g.op, g.limit, g.baseline_pct) for g in check.guards] == [(">=", None, -2), ("==", 0, 0)]
    assert spec.stop == Stop(rounds=1000, target=35, stale=3, cost_usd=5, stuck="pause")
    assert spec.agent == Agent(
        "claude, mine", "a, b:7b", "http://localhost:1/v1", None, (3, 15), "openai gpt-6-luna", 3600, 2
    )


def test_a_command_implies_its_provider():
    assert parse_spec(with_lines("Agent", "command: ./a.sh")).agent.provider == "command"


@pytest.mark.parametrize(
    ("section", "line", "said"),
    [
        ("Stop", "budgte: 4h", "Did you mean `budget`?"),
        ("Stop", "Budgte: 4 hours or so", "Did you mean `budget`?"),
        ("Stop", "max rounds: 4", "Did you mean `rounds`?"),
        ("Stop", "flavour: mint", "The keys of Stop are"),
        ("Stop", "max_rounds_in_a_run: 4", "unknown key"),
        ("Stop", "> rounds: 4", "quotation"),
        ("Stop", "rounds = 4", "no colon"),
        ("Stop", "rounds: 0", "above 0"),
        ("Stop", "rounds: 2.5", "whole number"),
        ("Stop", "target: 12,5", "decimal comma"),
        ("Stop", "target: nan", "finite"),
        ("Stop", "cost: 5 EUR", "dollars"),
        ("Stop", "budget: 1h30", "not a duration"),
        ("Stop", "budget: 4h <!-- or", "same line"),
        ("Stop", "<!-- rounds: 3", "never closed"),
        ("Stop", "```", "never closed"),
        ("Check", "rounds: 4", "`## Stop`"),
        ("Check", "Rounds: 4", "`## Stop`"),
        ("Check", "run: again", "line 4"),
        ("Check", "score: (\\d+", "regex is not valid"),
        ("Check", "score: \\d+", "capture group"),
        ("Check", "score: (a{9999}){9999}", "too large"),
        ("Check", "score: .a |", "jq expression"),
        ("Check", "score: $.[[", "JSONPath expression"),
        ("Check", "score: <how to read it>", "placeholder"),
        ("Check", "test: pytest <your tests>", "placeholder <your tests>"),
        ("Check", "test: `<command>`", "placeholder"),
        ("Check", "test: a\0b", "NUL"),
        ("Check", "guard: a: {value}", "no comparison"),
        ("Check", "guard: a: {value} < a lot", "limit `a lot`"),
        ("Change", "exclude: src/<name>.py", "placeholder"),
        ("Agent", "provider: command", "needs a `command`"),
        ("Agent", "price: 3", "two amounts"),
        ("Agent", "api-key: x", "unknown key"),
        ("Agent", "## Stopp", "`## Stop`"),
    ],
)
def test_faults_name_their_line_and_a_remedy(section, line, said):
    with pytest.raises(SpecError) as raised:
        parse_spec(with_lines(section, line))
    assert raised.value.message.startswith("improve.md:7: ")
    assert raised.value.remedy
    assert said in str(raised.value)


@pytest.mark.parametrize("lines", ["test: pytest\n  -k fast", "test:\n- make\n- make check"])
def test_half_a_command_is_never_taken_in_silence(lines):
    with pytest.raises(SpecError, match=r"improve.md:[89]: "):
        parse_spec(with_lines("Check", lines))


def test_an_empty_file_is_called_empty():
    with pytest.raises(SpecError, match="1: the file is empty"):
        parse_spec("\n")


@pytest.mark.parametrize("key", ["scope", "run", "goal"])
def test_required_keys(key):
    with pytest.raises(SpecError, match=f"`{key}` is missing"):
        parse_spec(re.sub(f"(?m)^{key}: .*", "", TEXT))


def test_run_is_not_always_required():
    without = TEXT.replace("run: python bench.py", "")
    assert parse_spec(without, require_run=False).check.run is None
    assert parse_spec(without.replace("goal: lower", "goal: pass")).check.goal == "pass"


@pytest.mark.parametrize(
    ("data", "said"),
    [(b"x" * (2**20 + 1), ":1: the file is over 1 MiB"), (b"a\nb\n\xe9", ":3: .*UTF-8")],
    ids="ab",
)
def test_unreadable_files(tmp_path, data, said):
    (tmp_path / "improve.md").write_bytes(data)
    with pytest.raises(SpecError, match=said):
        load_spec(tmp_path / "improve.md")


def test_units():
    durations = {"300": 300, "90s": 90, "5m": 300, "5 Min": 300, "1.5h": 5400, "1h30m": 5400, "2 hours": 7200}
    assert {text: parse_duration(text) for text in durations} == durations
    assert parse_duration("1 hour and 30 minutes") == 5400
    assert {parse_dollars(text) for text in ("5", "$5", "5 USD", "$ 5.00", "5$")} == {5}
    for bad in ("", "0", "-5m", "1,5h", "soon", "1:30", "5 months"):
        with pytest.raises(ValueError, match="`"):
            parse_duration(bad)


def test_the_reference_covers_every_key_and_its_files_parse():
    page = (ROOT / "docs/improve-md.md").read_text()
    assert [key.name for key in KEYS if f"| `{key.name}`" not in page] == []
    examples = re.findall(r"(?s)````markdown\n(.*?)````", page)
    assert examples
    assert all(parse_spec(text).check.run for text in examples)


def test_validate(repo):
    example = str(ROOT / "improve.md.example")
    document = repo.json("validate", example)
    assert document["change"]["scope"] == ["src/parser/", "src/lexer.py"]
    assert (document["check"]["timeout_s"], document["stop"]["budget_s"]) == (300, 14400)
    assert "no such file" in repo.cli("validate", code=2).stderr
    repo.write({"improve.md": with_lines("Instructions", "Go.\n## Stop\nrounds: 3")})
    repo.write({"improve.md": repo.read("improve.md").replace("run: x", "run: x\u00a0y")})
    shown = repo.cli("validate")
    assert "no-break space" in shown.stderr
    assert re.search(r"run +x", shown.stdout)
    assert all(note in shown.stderr for note in ("no `test`", "stale: 20", "`## Stop` comes after"))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("guard: mb: {value} =< 5", "`=<` is no comparison"),
        ("guard: mb: {value} => 5", "`=>` is no comparison"),
        ("guard: mb: {value} <> 5", "`<>` is no comparison"),
        ("guard: 1 < mb: {value} < 5", "two guards"),
        ("test: >\n  make\n  check", "is YAML"),
    ],
)
def test_a_slip_that_would_disable_a_check_is_refused(line, words):
    with pytest.raises(SpecError, match=f"improve.md:6: .*{words}"):
        parse_spec(f"## Change\nscope: a\n## Check\nrun: b\ngoal: lower\n{line}\n")


def test_an_arrow_may_be_part_of_a_guards_extractor():
    text = "## Change\nscope: a\n## Check\nrun: b\ngoal: lower\nguard: mb => {value} <= 5\n"
    assert parse_spec(text).check.guards[0].extractor == "mb => {value}"
