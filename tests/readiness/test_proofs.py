"""That the score and the tests can see the scope. Each fault has an honest set-up beside it that looks alike."""

import json
import shutil
import subprocess

import pytest

from autoimprove.readiness import mutants
from autoimprove.readiness.proofs import _next_step
from tests.readiness.support import kinds, proofs
from tests.support.scripted import lib

WORK = lib(100, extra="\n\ndef total(n):\n    return sum(double(i) for i in range(n))\n")
TIMED = "import time, lib\n{before}\nt = time.process_time()\n{timed}\nprint('SCORE:', time.process_time() - t, 's')\n"
INSTALLED = {"installed.py": lib(100), "copy.py": "import installed\nprint('SCORE:', installed.COST)\n"}


def test_a_score_and_tests_that_never_use_the_scope_both_stop_the_run(repo):
    found = proofs(repo, INSTALLED, run="python3 -S copy.py", test="python3 -S copy.py")
    assert kinds(found.found) == ["score_blind", "tests_blind"]


def test_failing_tests_do_not_pass_for_a_same_that_notices(repo):
    found = proofs(repo, {}, test="touch built.local; python3 -S check.py", same="echo 1")
    assert kinds(found.found) == ["same_blind"]


def test_a_linter_does_not_hide_tests_that_run_a_copy(repo):
    suite = "import unittest, installed\nclass T(unittest.TestCase):\n    def test_a(self): pass\n"
    lint = "python3 -S -m py_compile lib.py"
    files = {**INSTALLED, "test_lib.py": suite}
    assert kinds(proofs(repo, files, test=f"{lint} && python3 -S -m unittest").found) == ["tests_blind"]
    only_linted = proofs(repo, test=lint)
    assert (only_linted.found, kinds(only_linted.advice)) == ([], ["tests_weak"])


def test_tests_that_skip_without_the_code_do_notice(repo):
    suite = """\
        import unittest
        class T(unittest.TestCase):
            def test_a(self):
                try: import lib
                except Exception: self.skipTest("it is optional")
    """
    assert proofs(repo, {"test_lib.py": suite}, test="python3 -S -m unittest").found == []


def test_a_noisy_score_of_a_prompt_is_only_advice(repo):
    run = "cat prompt.txt > /dev/null; echo SCORE: $RANDOM$RANDOM"
    found = proofs(repo, {"prompt.txt": "Be brief."}, scope="prompt.txt", run=run)
    assert (found.found, kinds(found.advice)) == ([], ["score_unmoved", "tests_unmoved"])


def test_the_canary_gets_past_filters_that_take_only_their_own_type(repo):
    repo.git("config", "filter.json.clean", "python3 -S -m json.tool --compact")
    repo.git("config", "filter.json.smudge", "cat")
    repo.git("config", "filter.json.required", "true")
    files = {
        ".gitattributes": "*.ipynb filter=json\n*.json filter=json\n",
        "a.ipynb": '{"cells":[{"source":"COST=1"}]}\n',
        "b.json": "{}\n",
        "bench.py": "import json\nexec(json.load(open('a.ipynb'))['cells'][0]['source'])\nprint('SCORE:', COST)\n",
    }
    found = proofs(repo, files, scope="a.ipynb, b.json", test=None)
    assert (found.found, found.advice) == ([], [])


@pytest.mark.parametrize(
    ("before", "timed", "expected"),
    [
        ("", "lib.total(300_000)", []),
        ("", "lib.total(1); sum(range(9_000_000))", ["small_share"]),
        ("lib.total(20_000)", "sum(range(900_000))", ["not_slower"]),
    ],
    ids=["the scope", "mostly something else", "a rival"],
)
def test_a_time_has_to_be_the_scopes(repo, before, timed, expected):
    files = {"lib.py": WORK, "bench.py": TIMED.format(before=before, timed=timed)}
    assert kinds(proofs(repo, files, run="python3 bench.py", draft=True).found) == expected


@pytest.mark.parametrize(
    ("timed", "expected"),
    [("lib.total(300_000)", []), ("lib.total(100_000); sum(range(30_000_000))", ["small_share"])],
)
def test_time_in_a_copy_that_the_build_made_is_the_scopes(repo, timed, expected):
    # The profile goes by the wall clock, and on a busy machine CPU time would be a small part of that.
    bench = TIMED.format(before="", timed=timed).replace("process_time", "perf_counter")
    bench = bench.replace("time, lib", "time\nfrom out import lib")
    commands = {"build": "mkdir -p out; cp lib.py out/", "run": "python3 bench.py", "test": None}
    found = proofs(repo, {"lib.py": WORK, "bench.py": bench}, **commands)
    assert (found.found, kinds(found.advice)) == ([], expected)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_a_build_that_is_timed_in_place_of_its_program(repo):
    files = {
        "sum.c": "int sum(int n) { return n + n; }\n",
        "main.c": "int sum(int);\nint main(void) { return sum(0); }\n",
    }
    found = proofs(
        repo,
        files,
        scope="sum.c",
        test=None,
        build="cc -o b.local *.c",
        run="test -e b.local && sleep 0.1",
        score="wall-time",
    )
    assert (found.found, kinds(found.advice)) == ([], ["not_slower"])


def test_c_that_nothing_compiles_is_closed_and_a_draft_must_build_it(repo):
    found = proofs(repo, {"fast.c": "int fast;\n"}, scope="lib.py, *.c")
    assert kinds(found.advice) == ["fallback"] and found.tried.subject.scope.files == ("lib.py",)
    assert kinds(proofs(repo, scope="lib.py, *.c", draft=True).found) == ["fallback"]
    assert proofs(repo, scope="lib.py, *.c", build="grep -q fast fast.c", draft=True).found == []


def test_c_that_is_built_but_never_loaded_is_a_fallback_too(repo):
    files = {
        "lib.py": WORK,
        "fast.c": "int total(int n) { return n; }\n",
        "bench.py": TIMED.format(before="", timed="lib.total(300_000)"),
    }
    found = proofs(repo, files, scope="lib.py, fast.c", build="cat fast.c > fast.local")
    assert kinds(found.advice) == ["fallback"]


def test_checks_that_only_load_the_code_are_no_good_in_a_draft(repo):
    loads = "python3 -S -c 'import lib; print(1)'"
    found = proofs(repo, {}, test=loads, same=loads, draft=True)
    assert kinds(found.found) == ["same_weak", "tests_weak"]
    assert proofs(repo, same=loads.replace("(1)", "(lib.double(1))"), draft=True).found == []


def test_a_rival_is_found_where_delays_end_sooner_than_planned(repo, monkeypatch):
    slowed = mutants.slowed
    monkeypatch.setattr(mutants, "slowed", lambda texts, seconds: slowed(texts, seconds / 3))
    bench = "import random, lib\nlib.double(1)\nprint('SCORE:', 20 + random.random(), 'ms')\n"
    assert kinds(proofs(repo, {"bench.py": bench}, test=None).advice) == ["not_slower"]


def test_checks_that_hang_on_spoiled_code_have_noticed_it(repo):
    """If they were given all of `timeout`, this would take hours."""
    waits = "python3 -S -c 'import lib, time; lib.double(1) or time.sleep(9999)'"
    found = proofs(repo, {}, test=f"{waits} || sleep 9999", same=waits, timeout="2h", draft=True)
    assert found.found == []


@pytest.mark.parametrize("added_s", [-0.3, 0, 0.1, 0.45, 1, 3.9])
def test_the_next_delay_does_not_overshoot_into_a_timeout(added_s):
    step = _next_step(added_s, wanted_s=4)
    assert step >= 2 and added_s * step <= 8


OUR_SEED = "__import__('os').environ.get('AUTOIMPROVE_SEED', seed)"
SEEDED = "import random\nrandom.seed({})\nCOST, MEMORY = random.random(), 1\ndouble = lambda x: 2 * x\n"


@pytest.mark.parametrize(
    ("files", "scope", "doubts"),
    [
        ({}, "lib.py, bench.py", ["scorer_in_scope"]),
        ({"lib.py": SEEDED.format(0)}, "lib.py", ["one_seed"]),
        (
            {"lib.py": f"seed = 0\n{SEEDED.format(OUR_SEED)}"},
            "lib.py",
            [],
        ),
        ({"tool.py": f"print('SCORE: 1')\n{SEEDED.format(0)}"}, "lib.py, tool.py", []),
    ],
    ids=["scorer", "one seed", "our seed", "a file that the benchmark does not use"],
)
def test_doubts(repo, files, scope, doubts):
    found = proofs(repo, files, scope=scope)
    assert (found.found, list(found.tried.subject.setup.caveats)) == ([], doubts)


# For each language: a program with awkward functions, how to run it if CI can, and how many functions can be delayed.
PROGRAMS = {
    "a.py": (
        'def f():\n    "Doc."\nclass A:\n    async def g(self): return 1\nassert f.__doc__\n',
        "python3 a.py",
        2,
    ),
    "a.js": (
        "function f(a = g(1)) { if (a) { return 1 } }\nconst g = (x) => { for (;;) { break } }\n"
        "class A {\n  static h() {\n    switch (1) { }\n  }\n}\nf()\n",
        "node a.js",
        3,
    ),
    "a.c": (
        "#define EACH(n) for (;n;) { \\\n n--; }\nstruct s { int a; };\n"
        "static int\nf(int (*g)(void))\n{\n  if (g) { return 1; }\n  else if (!g) { }\n  return 0;\n}\n"
        "int main(void) { return f(0); }\n",
        "cc -Wall -Werror a.c && ./a.out",
        2,
    ),
    "a.rs": (
        "const fn c() -> u8 { 1 }\ntrait T { fn t(&self); }\nfn f<A: Copy>(a: [A; 2]) -> A { a[0] }\n"
        "fn main() { f([c(), 2]); }\n",
        None,
        2,
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_slowed_code_still_works(tmp_path, name):
    text, command, functions = PROGRAMS[name]
    slowed = mutants.slowed({name: text}, 1e-6)[name]
    assert slowed.count("while _spin") + slowed.count("spin_ <") + slowed.count("for spin") == functions
    if command:
        (tmp_path / name).write_text(slowed)
        done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


def test_a_broken_notebook_is_still_a_notebook():
    assert json.loads(mutants.broken("a.ipynb", "token"))["nbformat"] == 4
