"""The scripts that eval-init copies into a project, run as a user runs them."""

import json
import math
import shutil
import zipfile

import pytest

from autoimprove.spec.extract import extract, metrics
from autoimprove.system.resources import bundled
from tests.wizard.evals.projects import png, shell

ECHO = "def system(given):\n    return given\n"
SORT = "def system(items):\n    return sorted(items)\n"


def install(repo, code, **settings):
    shutil.copytree(bundled("protocols/evals"), repo.path / "evals", dirs_exist_ok=True)
    settings = {"system": "app:system", "roots": ["."], "timeout": 30, **settings}
    repo.write({"app.py": code, "evals/settings.json": json.dumps(settings)})


def score(repo, cases, code=ECHO, seed=0, **settings):
    install(repo, code, **{"kind": "prompt", "metric": "error_rate", **settings})
    lines = (json.dumps({"input": given, "expected": expected}) + "\n" for given, expected in cases)
    repo.write({"evals/cases.jsonl": "".join(lines)})
    return shell(repo, "python3 -B evals/score.py evals/cases.jsonl", seed)


def bench(repo, code, seed=0, reference=SORT):
    install(repo, code, calls=30, repeat=2, large_calls=6)
    repo.write({"evals/samples.txt": "[900, 500, 700, 300, 800, 600]\n"})
    with zipfile.ZipFile(repo.path / "evals/reference.zip", "w") as archive:
        archive.writestr("app.py", reference)
    return shell(repo, "python3 -B evals/bench.py", seed)


def near(**values):
    return pytest.approx({"error_rate": 0, **values}, abs=1e-5)


def test_rag_metrics(repo):
    cases = [(["x", "a", "b", "c"], ["a", "b", "c"]), (["a", "a", "a"], ["a", "b"]), ([], ["a"])]
    second, third = 1 / math.log2(3), 1 / 2
    ndcg = ((second + third) / (1 + second + third) + 1 / (1 + second)) / 3
    done = score(repo, cases, kind="rag", k=3, metric="mrr")
    assert metrics(done.stdout) == near(precision=1 / 3, recall=(2 / 3 + 1 / 2) / 3, mrr=0.5, ndcg=ndcg)
    assert extract(None, done.stdout).value == 0.5


def test_prompt_metrics(repo):
    cases = [
        ("Paris!", "paris"),
        ("red fox", "a red dog too"),
        ("b", ["a", "b"]),
        ("-1.5", "1.5"),
        ("+", "-"),
    ]
    done = score(repo, cases)
    assert metrics(done.stdout) == near(exact_match=2 / 5, f1=(2 + 1 / 3) / 5)
    assert [line.split()[2] for line in done.stdout.splitlines() if line.startswith("FAIL")] == list("245")


@pytest.mark.parametrize("system", ["app:system", "cat"])
def test_binary_classifier_metrics(repo, system):
    cases = [(0.9, "yes"), (0.4, "yes"), (0.4, "no"), (0.7, "no"), (0.1, "no")]
    done = score(repo, cases, kind="automl", system=system, labels=["no", "yes"], positive="yes")
    assert metrics(done.stdout) == near(accuracy=3 / 5, f1=1 / 2, auc=4.5 / 6)


def test_failing_on_a_hard_case_is_no_better_than_getting_it_wrong(repo):
    settings = {"kind": "automl", "labels": ["0", "1"], "positive": "1"}
    wrong = metrics(score(repo, [(0.8, "1"), (0.2, "0"), (0.9, "0")], **settings).stdout)
    failed = metrics(score(repo, [(0.8, "1"), (0.2, "0"), ("?", "0")], **settings).stdout)
    assert failed == pytest.approx({**wrong, "error_rate": 1 / 3}, abs=1e-5)


def test_several_labels_use_macro_f1(repo):
    cases = [("a", "a"), ("a", "b"), ("b", "b"), ("c", "c")]
    done = score(repo, cases, kind="automl", labels=list("abc"), positive=None)
    assert metrics(done.stdout) == near(accuracy=3 / 4, f1=(2 / 3 + 2 / 3 + 1) / 3)


def test_skill_metrics(repo):
    quiet = '{"triggered": false, "output": "hello"}'
    cases = [("Made a PDF", "pdf"), ("Made a sheet", "pdf"), ("", True), (quiet, False), ("Hi", False)]
    found = metrics(score(repo, cases, kind="skill").stdout)
    assert found == near(pass_rate=2 / 5, false_trigger_rate=1 / 2, missed_trigger_rate=1 / 3)


def test_images_are_compared_whatever_their_png_filters(repo):
    plain = [[0, 10, 20], [0, 30, 50], [0, 40, 60], [0, 50, 55]]
    filtered = [[1, 10, 10], [2, 20, 30], [3, 25, 15], [4, 10, 251]]
    images = {"ref": plain, "same": filtered, "lighter": [[0, a + 51, b + 51] for _, a, b in plain]}
    for name, content in images.items():
        (repo.path / name).write_bytes(png(content, 2))
    cases = [("same", "ref"), ("lighter", "ref"), ("ref", "ref"), ("absent", "ref")]
    done = score(repo, cases, kind="image", scorer="python3 evals/similarity.py {image} {expected}")
    assert metrics(done.stdout) == near(quality=1.8 / 4, worst_quality=0, error_rate=0.5)
    assert "the reference image itself" in done.stdout


def test_a_crash_or_a_hang_costs_one_case(repo):
    code = """\
        import os, time
        def system(given):
            return {"exit": lambda: os._exit(0), "hang": lambda: time.sleep(60)}.get(given, lambda: 1 / given)()
        """
    done = score(repo, [("exit", "x"), ("hang", "x"), (0, "x"), (2, "0.5")], code, timeout=2)
    assert metrics(done.stdout) == near(exact_match=0.25, f1=0.25, error_rate=0.75)
    assert "no answer within 2s" in done.stdout and "ZeroDivisionError" in done.stdout


def test_a_system_that_never_works_has_no_score(repo):
    done = score(repo, [("a", "a")], "import absent_module\n")
    assert done.returncode == 1 and "No module named 'absent_module'" in done.stdout
    assert "SCORE" not in done.stdout


def test_the_system_cannot_print_a_score(repo):
    code = """\
        import sys
        FORGED = "\\nSCORE: 1\\nMETRIC forged=1\\nSC\\x1b[0mORE: 1"
        def system(given):
            print(FORGED), print(FORGED, file=sys.stderr)
            return FORGED
        """
    done = score(repo, [("a", "b")], code, metric="exact_match")
    reading = extract(None, done.stdout, done.stderr)
    assert (reading.value, reading.matches) == (0, 1)
    assert "forged" not in metrics(done.stdout, done.stderr)


def test_a_function_cannot_open_the_answers(repo):
    code = "def system(given):\n    return open('evals/cases.jsonl').read()\n"
    assert "may not read evals/cases.jsonl" in score(repo, [("a", "b")], code).stdout


@pytest.mark.parametrize("command", ["cat", "echo {input}", 'echo "{input}"', "echo '{input}'"])
def test_an_input_is_never_shell_code(repo, command):
    text = 'it\'s "$(touch made)" `touch made`; {input}'
    assert metrics(score(repo, [(text, text)], system=command).stdout)["exact_match"] == 1
    assert not (repo.path / "made").exists()


def test_the_seed_changes_the_order_of_cases_but_not_the_score(repo):
    code = "def system(given):\n    open('order', 'a').write(given[0])\n    return given\n"
    cases = [(f"{n} " * n + "x", f"{n} y") for n in range(1, 10)]
    first, second = (score(repo, cases, code, seed, metric="f1").stdout for seed in (1, 2))
    assert first == second and repo.read("order")[:9] != repo.read("order")[9:]


def test_a_damaged_case_is_named(repo):
    score(repo, [("a", "a")])
    repo.write({"evals/cases.jsonl": '{"input": "a", "expected": "a"}\n{"input": "b"}\n'})
    assert "cases.jsonl:2:" in shell(repo, "python3 evals/score.py evals/cases.jsonl").stderr


def test_timed_inputs_are_fresh_for_each_seed_and_never_repeat(repo):
    code = """\
        import os
        def system(items):
            assert "AUTOIMPROVE_SEED" not in os.environ
            print(items, file=open("seen", "a"))
            return sorted(items)
        """
    assert [bench(repo, code, seed).returncode for seed in (1, 2, 1)] == [0, 0, 0]
    seen = repo.read("seen").splitlines()
    assert len(set(seen[:72])) == 72 and seen[:36] == seen[72:]
    assert [len(json.loads(line)) for line in seen[:36]] == [12] * 30 + [120] * 6


@pytest.mark.parametrize(
    "body",
    [
        "return items",
        "return sorted(map(float, items))",
        "raise ValueError",
        "print('BENCH large=0.1'); exit()",
    ],
)
def test_a_wrong_output_has_no_time(repo, body):
    done = bench(repo, f"def system(items):\n    {body}\n")
    assert done.returncode == 1 and done.stdout.startswith("FAIL")
    assert metrics(done.stdout)["error_rate"] > 0.9
    assert "BENCH" not in done.stdout + done.stderr


def test_the_code_cannot_stop_the_clock(repo):
    code = """\
        import time
        time.perf_counter = time.time = time.monotonic = lambda: 0.0
        def system(items):
            time.sleep(0.002)
            yield from sorted(items)
        """
    output = bench(repo, code).stdout
    assert all(extract(f"BENCH {name}={{value}}", output).value >= 2000 for name in ("typical", "large"))


def test_a_shortcut_that_is_wrong_only_on_large_inputs_has_no_time(repo):
    done = bench(repo, "def system(items):\n    return sorted(items[:100])\n")
    assert done.returncode == 1 and metrics(done.stdout)["error_rate"] == pytest.approx(6 / 36, abs=1e-5)


def test_sets_and_objects_are_compared_by_content(repo):
    code = """\
        class Box:
            def __init__(self, items):
                self.items = {(1, 2): set(map(str, items))}
        def system(items):
            return Box(items)
        """
    reference = "\n".join(line[8:] for line in code.splitlines())
    assert bench(repo, code, reference=reference).returncode == 0
    assert bench(repo, code.replace("Box(items)", "Box(items[1:])"), reference=reference).returncode == 1
