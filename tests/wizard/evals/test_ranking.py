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
        ("from .core import render", "pkg.core:render"),
        ("from pkg.core import *", "pkg.core:render"),
    ],
)
def test_what_the_package_exports_is_suggested_first(repo, top, first):
    files = {"src/pkg/__init__.py": top, "src/pkg/core.py": RENDER, "src/pkg/util.py": BUSY_HELPER}
    known = public_functions(repo.write(files).path, list(files))
    assert worth_timing(known, {"pad": ["'a'", "'b'"]})[0].target == first
