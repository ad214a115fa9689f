"""Each example, run by the installed command with a scripted agent that makes a real gain."""

import json
import re
import shlex
import shutil
import textwrap
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"

COUNTER = """\
    from collections import Counter
    from itertools import groupby

    def top_words(text, limit):
        counts = Counter()
        for chunk, times in Counter(text.split()).items():
            for is_word, chars in groupby(chunk, str.isalpha):
                if is_word:
                    counts["".join(chars).lower()] += times
        return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))[:limit]
    """
STEMS = """\
    import re

    def terms(text):
        return {word[:4] for word in re.findall(r"\\w{4,}", text.lower())}
    """
SHORT_PROMPT = """\
    Sort a bike-share customer's message into one category: billing, damage, account, safety, other.
    If anyone is injured, choose safety and say to call 112. Never promise a refund.
    Rides can be disputed within 14 days.
    Never ask for a password or card number. Reply kindly, in their language, in under 80 words.
    Answer in JSON only: {"category": "...", "reply": "..."}
    Message: {message}
    """
# These gains are large, so a few pairs will do. Choosing how to pair, and tracing, have tests of their own.
FEW_RUNS = "runs: 6\npairing: in-turn\n"
UNTRACED = "coverage: off\nprofile: off\n"


def write(path, text, mode=">"):
    return f"printf %s {shlex.quote(textwrap.dedent(text))} {mode} {path}"


@pytest.fixture
def example(repo):
    def start(name, *edits, check=""):
        """A copy of the example, whose agent makes one of the edits in each experiment."""
        shutil.copytree(EXAMPLES / name, repo.path, dirs_exist_ok=True)
        repo.write({"improve.md": repo.read("improve.md").replace("## Check\n", f"## Check\n{check}")})
        if edits:
            agent = "## Agent\nprovider: command\ncommand: bash edit-$AUTOIMPROVE_EXPERIMENT.sh\n\n"
            spec = repo.read("improve.md").replace("## Instructions", agent + "## Instructions")
            repo.write({"improve.md": spec})
        for number, edit in enumerate(edits, 1):
            (repo.path / f"edit-{number}.sh").write_text(edit)
        repo.commit()
        return repo

    return start


def run(repo, rounds, code=0):
    summary = repo.json("run", "--yes", "--rounds", str(rounds), code=code)
    return summary, [experiment["status"] for experiment in repo.json("log")]


def is_verified(summary):
    return summary["verified"]["holds"] and not summary["unverified"]


def test_perf(example):
    ascii_only = COUNTER.replace("str.isalpha", "lambda char: char.isascii() and char.isalpha()")
    edits = write("wordcount.py", ascii_only), write("wordcount.py", COUNTER)
    summary, statuses = run(example("perf", *edits, check=FEW_RUNS + UNTRACED), 2)
    assert statuses == ["test_failed", "kept"] and is_verified(summary)


def test_automl(example):
    summary, statuses = run(example("automl", check=UNTRACED), 4)
    assert "kept" in statuses and is_verified(summary) and summary["holdout"]["holds"]
    assert summary["best_score"] > summary["baseline_score"] + 0.005


def test_sql(example):
    inner_join = """\
        SELECT c.id, name, sum(cents) AS paid FROM customers c
        JOIN orders ON customer_id = c.id AND status = 'paid' GROUP BY c.id ORDER BY c.id;
        """
    index = "CREATE INDEX by_customer ON orders (customer_id, status, cents);"
    spares = "".join(f"CREATE INDEX spare{n} ON orders (placed, status, cents);" for n in range(3))
    repo = example(
        "sql",
        write("queries/spending.sql", inner_join),
        write("migrations/001_shop.sql", index, ">>"),
        write("migrations/002_indexes.sql", index + spares),
        write("migrations/002_indexes.sql", index),
        check=FEW_RUNS,
    )
    summary, statuses = run(repo, 4)
    assert statuses == ["test_failed", "rejected", "guard_failed", "kept"] and is_verified(summary)
    assert re.search(r"(?m)^-queries/spending on .*NULL\)", repo.json("log")[0]["output"])
    gains = {each["name"]: each["gain_pct"] for each in summary["benchmarks"]}
    assert len(gains) == 3 and gains["queries/spending"] > 50


def test_training(example):
    boasting = "echo 'print(\"METRIC accuracy=1\")' >> train.py"
    longer = "sed -i 's/^HIDDEN = 2/HIDDEN = 8/; s/^EPOCHS = 2/EPOCHS = 6/; s/= 0.01/= 0.2/' train.py"
    repo = example("training", boasting, longer, check=FEW_RUNS + UNTRACED)
    summary, statuses = run(repo, 2)
    assert statuses == ["discarded", "kept"] and is_verified(summary) and summary["holdout"]["holds"]
    hidden, _ = json.loads(repo.read(".autoimprove/artifacts/model.json"))
    assert len(hidden) == 8


def test_rag(example):
    summary, statuses = run(example("rag", write("retriever.py", STEMS, ">>")), 1)
    assert statuses == ["kept"] and is_verified(summary) and summary["holdout"]["gain_pct"] > 100


def test_prompt_size(example):
    summary, statuses = run(example("prompt-size", write("prompt.txt", SHORT_PROMPT)), 1)
    assert statuses == ["kept"] and is_verified(summary) and summary["holdout"]["gain_pct"] > 50


def test_a_prompt_that_lost_an_unseen_rule_does_not_hold(example):
    careless = SHORT_PROMPT.replace("Never ask for a password or card number. ", "")
    summary, statuses = run(example("prompt-size", write("prompt.txt", careless)), 1, code=4)
    assert statuses == ["kept"] and not summary["holdout"]["holds"]
