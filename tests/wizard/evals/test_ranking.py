import pytest

from autoimprove.wizard.evals.functions import public_functions
from autoimprove.wizard.evals.ranking import worth_timing

RENDER = "def render(text):\n    return text.upper()\n"
BUSY_HELPER = "def pad(text):\n    return [[a + b for a in text] for b in text]\n"


@pytest.mark.parametrize(
    ("top", "first"),
    [
        ("", "pkg.util:pad"),
        (RENDER, "pkg:render"),
        (BUSY_HELPER + RENDER.replace("render", "parse"), "pkg:parse"),
        ("from .core import render", "pkg.core:render"),
        ("from pkg.core import *", "pkg.core:render"),
    ],
)
def test_what_the_package_exports_is_suggested_first(repo, top, first):
    files = {"src/pkg/__init__.py": top, "src/pkg/core.py": RENDER, "src/pkg/util.py": BUSY_HELPER}
    known = public_functions(repo.write(files).path, list(files))
    assert worth_timing(known, {"pad": ["'a'", "'b'"]})[0].target == first


@pytest.mark.parametrize(
    ("top", "suggested"),
    [
        ("for name in names():\n    remove(name)", False),
        ("main()", False),
        ("removed = clean_up()", False),
        ("try:\n    main()\nfinally:\n    pass", False),
        ("if __name__ == '__main__':\n    main()", True),
        ("'Words.'\nWORD = re.compile('a')\nlog = logging.getLogger()", True),
    ],
)
def test_a_script_that_does_its_job_when_imported_is_never_suggested(tmp_path, top, suggested):
    (tmp_path / "tidy.py").write_text(f"{top}\n{RENDER}")
    assert bool(worth_timing(public_functions(tmp_path, ["tidy.py"]), {})) is suggested


def test_what_the_projects_own_benchmarks_call_comes_before_all(tmp_path):
    (tmp_path / "text.py").write_text(RENDER + BUSY_HELPER)
    known = public_functions(tmp_path, ["text.py"])
    assert [worth_timing(known, {}, called)[0].name for called in ((), ["render"])] == ["pad", "render"]


@pytest.mark.parametrize(("top", "suggested"), [("", False), ("from ._util import render", True)])
def test_a_private_module_is_suggested_only_for_what_the_package_exports(repo, top, suggested):
    files = {"pkg/__init__.py": top, "pkg/_util.py": RENDER}
    assert bool(worth_timing(public_functions(repo.write(files).path, list(files)), {})) is suggested
