"""Profiles, and the lines that no check runs."""

import shutil
import sys
import tempfile

import pytest

from autoimprove.measure.line_coverage import missed_in_python
from autoimprove.measure.profiling import profile_command
from tests.measure.support import Sides

PYTHON = {
    "src/lib.py": (
        "import time\ndef burn(seconds):\n    end = time.perf_counter() + seconds\n"
        "    while time.perf_counter() < end: pass\n"
        "def parse(): burn(0.25)\ndef main(): parse()\n"
    ),
    "src/tables.py": "import time\ntime.sleep(0.2)\n",
    "bench.py": "import lib, tables\nlib.main()\nprint(1)\n",
    "bench.sh": "export PYTHONPATH=src\npython3 bench.py\n",
}
NODE = {
    "src/lib.js": (
        "function burn(ms) { const end = Date.now() + ms; let n = 0; while (Date.now() < end) n++; return n }\n"
        "function parse() { return burn(250) }\nexports.main = function main() { return parse() }\n"
    ),
    "src/tables.js": "const end = Date.now() + 200; while (Date.now() < end);\n",
    "bench.js": "require('./src/tables.js'); require('./src/lib.js').main()\n",
}


@pytest.mark.parametrize(
    ("files", "command", "ending"),
    [
        (PYTHON, f"PYTHONPATH=src '{sys.executable}' bench.py", "py"),
        (PYTHON, "sh bench.sh", "py"),
        (NODE, "NODE_OPTIONS=--no-warnings node --no-opt bench.js", "js"),
    ],
    ids=["own path", "own path in a script", "node"],
)
def test_a_profile_has_cumulative_time_and_callers_and_sets_imports_apart(
    repo, monkeypatch, files, command, ending
):
    if ending == "js" and not shutil.which("node"):
        pytest.skip("needs node")
    (temporary := repo.path.parent / "tempé").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    lib, tables = f"src/lib.{ending}", f"src/tables.{ending}"
    profile = profile_command(Sides(repo, files).stage().checkout("candidate"), command, [lib])
    functions = {each.name: each for each in profile.functions}
    assert functions["burn"].callers == (f"parse ({lib})",) and functions["burn"].in_scope
    assert functions["main"].cumulative >= functions["burn"].share > functions["main"].share
    assert {each.place for each in profile.files} == {lib, f"bench.{ending}"}
    assert tables in {each.place for each in profile.imports}
    assert profile.lines[0].place.startswith(lib) and functions["burn"].share <= profile.in_scope < 0.9


def test_untested_lines_are_found_once_and_the_suite_is_spared_where_run_covers_them(repo):
    sides = Sides(
        repo,
        {"src/lib.py": "def cost():\n    return 9\n", "bench.py": "import lib\nprint(lib.cost())\n"},
        run="PYTHONPATH=src python3 bench.py",
        test="echo test >> $LOG",
    )
    sides.stage().test("candidate", 1)
    assert sides.untested(sides.candidate({"src/lib.py": "def cost():\n    return 8\n"})).own == {}
    assert sides.logged() == ["test"]
    commit = sides.candidate({"src/lib.py": "def cost():\n    return 8\ndef never():\n    return 7\n"})
    assert sides.untested(commit).own == sides.untested(commit).own == {"src/lib.py": [4]}
    assert sides.logged() == ["test"]


def test_the_lines_that_could_run_are_those_that_the_projects_python_listed(tmp_path):
    (file := tmp_path / "lib.py").write_text("def weigh(\n    part: int,\n):\n    return part\n")
    (tmp_path / "python-lines").write_text(f"=1,4 {file.resolve()}\n1 {file.resolve()}\n")
    assert missed_in_python(file, tmp_path) == {4}
