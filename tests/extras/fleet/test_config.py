from pathlib import Path

import pytest

from autoimprove.errors import UsageError
from autoimprove.extras.fleet.config import load_fleet

TYPICAL = """\
projects:
  - path: ~/code/parser
    time_limit_minutes: 90
    benchmarks:
      - python bench.py
      - true
  - path: other/parser
token_threshold:
  api_budget_usd: 7.50
  context_remaining_pct: 20
"""


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "fleet.yaml").write_bytes(text.encode(encoding))
        return load_fleet(tmp_path / "fleet.yaml")

    return load


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TYPICAL, "utf-8"),
        (TYPICAL.replace("\n", "\r\n"), "utf-8-sig"),
        (TYPICAL, "utf-16"),
        (f"---\n{TYPICAL}---\n", "utf-8"),
        (TYPICAL.replace("7.50", "$7.50").replace("90", "1h30m"), "utf-8"),
        (TYPICAL.replace("~", "$HOME").replace("time_limit_minutes", "Time-Limit-Minutes"), "utf-8"),
        (TYPICAL.replace("- path: other", "- other"), "utf-8"),
    ],
)
def test_ways_of_typing_it_read_alike(load, tmp_path, text, encoding):
    fleet = load(text, encoding)
    assert [(each.name, each.folder, each.benchmarks, each.time_limit_s) for each in fleet.projects] == [
        ("parser", Path.home() / "code/parser", ("python bench.py", "true"), 5400),
        ("parser-2", tmp_path / "other/parser", (), None),
    ]
    assert (fleet.daily_cap_usd, fleet.sets_context_threshold, fleet.autostart) == (7.5, True, False)


def test_projects_can_share_settings(load):
    fleet = load("projects:\n- &a {path: a, time_limit_minutes: 010}\n- {<<: *a, path: b}\n")
    assert [(each.name, each.time_limit_s) for each in fleet.projects] == [("a", 600), ("b", 600)]


@pytest.mark.parametrize(
    ("old", "new", "line", "said"),
    [
        ("projects", "project", 1, "Did you mean `projects`?"),
        ("api_budget_usd", "api_budget", 9, "Did you mean `api_budget_usd`?"),
        ("time_limit_minutes", "colour", 3, "The keys here are path"),
        ("  api_budget_usd", "api_budget_usd: 1\nx:\n  y", 9, "under `token_threshold`"),
        ("7.50", "7,50", 9, "decimal comma"),
        ("7.50", "-1", 9, "below 0"),
        ("7.50", ".nan", 9, "not an amount"),
        ("7.50", "", 9, "has no value"),
        ("90", "0", 3, "above 0"),
        ("90", "1:30", 3, "not a number"),
        ("- true", "- echo a: b", 6, "single quotes"),
        ("- true", "- ! grep x y", 6, "single quotes"),
        ("- true", "- 'unclosed", 6, "not valid YAML"),
        ("projects:", "```yaml\nprojects:", 1, "backticks"),
        ("path: ~", "path:\u00a0~", 3, "no-break spaces"),
        ("    time", "\ttime", 3, "spaces, not tabs"),
        ("  - path: other", "    path: other", 7, "given twice"),
        ("path: other/parser", "path: ~/code/parser/", 7, "already listed on line 2"),
        ("path: other/parser", "benchmarks: []", 7, "no `path`"),
        ("path: other", "path:other", 7, "space after the colon"),
        ("token_threshold:", "autostart: maybe\ntoken_threshold:", 8, "not one of true, false"),
        ("token_threshold:", "---\ntoken_threshold:", 9, "second YAML document"),
        ("- true", "- tr\x01ue", 6, "control character"),
        (TYPICAL, "# Nothing yet\n", 1, "no project is listed"),
    ],
)
def test_a_mistake_names_its_line_and_remedy(load, tmp_path, old, new, line, said):
    with pytest.raises(UsageError) as raised:
        load(TYPICAL.replace(old, new))
    assert raised.value.message.startswith(f"{tmp_path}/fleet.yaml:{line}: ")
    assert said in str(raised.value) and raised.value.remedy


def test_a_missing_file_is_answered_with_an_example_that_loads(load):
    with pytest.raises(UsageError, match=r"There is no .*autoimprove/fleet\.yaml") as raised:
        load_fleet(None)
    assert load(raised.value.remedy.partition("\n\n")[2]).daily_cap_usd == 10
