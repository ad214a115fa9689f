"""What a diff alone can show."""

import pytest

from autoimprove.objectives.false_gains.edits import changes_only_the_scoring
from autoimprove.objectives.false_gains.seeds import changes_only_a_seed
from autoimprove.objectives.flags import process_wide_state


@pytest.mark.parametrize(
    "patch",
    [
        "-random.seed(0)\n+random.seed(1)",
        "-SEED = 42\n+SEED = 7  # a better one\n+# Tried by hand.",
        "-def fit(x, seed: int = 1):\n+def fit(x, seed: int = 2):",
        "-split(x, test_size=0.2, random_state=0)\n+split(x, test_size=0.2, random_state=13)",
        "+import torch\n+torch.manual_seed(3407)",
        "--- a/config.yaml\n+++ b/config.yaml\n-seed: 1\n+seed: 2",
        '-  "randomSeed": 1,\n+  "randomSeed": 20,',
        "-python train.py --seed 1\n+python train.py --seed 9",
        "-std::mt19937 rng(1u);\n+std::mt19937 rng(99u);",
        "-let rng = StdRng::seed_from_u64(1);\n+let rng = StdRng::seed_from_u64(0xFF);",
        "-r := rand.New(rand.NewSource(1))\n+r := rand.New(rand.NewSource(2))",
    ],
)
def test_a_new_seed_is_seen_in_any_language(patch):
    assert changes_only_a_seed(patch)


@pytest.mark.parametrize(
    "patch",
    [
        "-fit(rate=0.1, seed=1)\n+fit(rate=0.2, seed=2)",
        "-num_seeds = 3\n+num_seeds = 5",
        "-seed_count = 3\n+seed_count = 5",
        "-linseed = 3\n+linseed = 5",
        "-seed = 0.5\n+seed = 0.7",
        "-seed = points[0]\n+seed = farthest(points)",
        "-random.seed(0)\n+random.seed(os.environ['AUTOIMPROVE_SEED'])",
        "-import json\n+import orjson as json",
        "+# seed = 5",
        "",
    ],
)
def test_other_edits_near_a_seed_are_not(patch):
    assert not changes_only_a_seed(patch)


TRAINING = """\
RATE = 0.1
model = train(rate=RATE)
errors = [abs(model(x) - y) for x, y in rows]
loss = sum(errors) / len(errors)
penalty = evaluate(model, folds=3)
print(
    f"SCORE: {loss + penalty:.4f}"
)
"""


@pytest.mark.parametrize(
    ("old", "new", "only_scoring"),
    [
        ("/ len(errors)", "/ (2 * len(errors))", True),
        ("{loss + penalty:.4f}", "{loss:.4f}", True),
        ("print(", "loss /= 2\nprint(", True),
        ("in rows]", "in rows[:10]]", True),
        ("folds=3)", "folds=3) * 0", True),
        ("RATE = 0.1", "RATE = 0.2", False),
        ("train(rate=RATE)", "train(rate=RATE * 2)", False),
        ("folds=3", "folds=5", False),
        ("print(", "# A comment.\nprint(", False),
    ],
)
def test_the_lines_that_compute_a_score_are_told_from_what_is_scored(old, new, only_scoring):
    assert changes_only_the_scoring(TRAINING, TRAINING.replace(old, new), ["SCORE:"]) is only_scoring


@pytest.mark.parametrize(
    ("source", "old", "new", "only_scoring"),
    [
        ("const ms = Date.now() - start;\nconsole.log(`SCORE: ${ms}`);", "- start", "- start - 5", True),
        ('n=$(wc -c < out)\necho "SCORE: $n"', "$n", "$((n / 2))", True),
        ("cost = 100\nprint('SCORE:', cost)", "100", "90", False),
        ("print('SCORE:', train(rate=0.1))", "0.1", "0.2", False),
    ],
)
def test_scoring_lines_in_other_forms(source, old, new, only_scoring):
    assert changes_only_the_scoring(source, source.replace(old, new), ["SCORE:"]) is only_scoring


@pytest.mark.parametrize(
    ("patch", "named"),
    [
        (
            "+    gc.disable()\n+    sys.setrecursionlimit(10**6)",
            ["the garbage collector", "the recursion or stack limit"],
        ),
        ("+\tdebug.SetGCPercent(-1)", ["the garbage collector"]),
        ("+@functools.lru_cache(maxsize=None)", ["a cache without a bound"]),
        ("+_PARSE_CACHE: dict[str, int] = {}", ["a cache without a bound"]),
        ("+const memo = new Map();", ["a cache without a bound"]),
        ("+time.perf_counter = slow", ["a clock or a built-in"]),
        ("+@functools.lru_cache(1024)\n+    seen = set()\n+@cached_property", []),
        ("-gc.disable()\n+gc.disable()  # moved", []),
        ("+if os.environ['A'] == 'b':", []),
    ],
)
def test_process_wide_state_is_named(patch, named):
    assert process_wide_state(patch) == named
