import html
import re
from dataclasses import replace

import mistune
import pytest

from autoimprove.merge.finalize import Improvement
from autoimprove.text import one_line
from autoimprove.ui.report.description import as_markdown, describe_branch
from autoimprove.ui.report.markdown import as_code, as_shell_block, as_text
from autoimprove.ui.view import View
from tests.ui.runs import GAIN, HOSTILE, Journal

SETTINGS = {
    "test": "make test",
    "run": "./bench --size 9",
    "score": "took {value}",
    "holdout": "./bench --held",
    "guards": ["mb: {value} < 64"],
}
as_page = mistune.create_markdown(escape=False, plugins=["table", "url", "strikethrough"])


def described(journal, **settings):
    setup = replace(journal.state.setup, settings=SETTINGS | settings)
    journal.state.epoch = replace(journal.state.epoch, setup=setup)
    return as_markdown(journal.repo.path, journal.state)


def test_it_says_what_a_maintainer_asks_in_plain_words(finished):
    above_the_fold = described(finished).partition("<details>")[0]
    for part in (
        "## Cache the tokens, and 1 more change",
        "**Cache the tokens** (50% of the gain, +1 −1 lines). The lexer ran twice.",
        "| Benchmark | 100 | 81 | 19.0% better (95% interval 16.5% to 21.5%) |",
        "`make test` passed",
        "`mb < 64`",
        "the number that it prints as `took …`",
        "```sh\n./bench --size 9\n```",
        finished.state.base_commit[:10],
        "a suspicious gain",
    ):
        assert part in above_the_fold
    assert not re.search(r"(?i)experiment|\bkept|discard|baseline|holdout|guard|Unroll", above_the_fold)


@pytest.mark.parametrize(
    "score", ["METRIC took", "METRIC took={value}", "took: {value}", "benchmarks parse*"]
)
def test_nothing_of_ours_shows_even_below_the_fold(repo, score):
    journal = Journal(
        repo, setup={"caveats": {"scorer_in_scope": "bench.py is in scope, and computes the score."}}
    )
    journal.add("Cache", score=99.0, provider="command", reasoning="It ran twice.")
    journal.add("Inline", score=99.0, provider="command")
    journal.add("Bundle near misses #1, #2", "kept", 95.0, bundles=(1, 2), reasoning="Each looked better")
    journal.add("Unroll", "kept", 90.0, provider="retry", seconds={"same": 2.0})
    journal.finish(holdout=replace(GAIN, holds=False), last_holding=3)
    text = described(journal, score=score, guards=["METRIC mb < baseline + 5%"]).replace("&#8288;", "")
    assert "**Cache; Inline**" in text and "It ran twice." in text
    ours = r"\{value|METRIC|command[,)]|retry|(?i:holdout|\bkept|baseline|scope|candidate|experiment|verdict|rounds)"
    assert not re.findall(ours, text)


def test_it_claims_no_check_that_was_not_made(finished):
    text = described(finished, test=None, guards=[], holdout=None)
    assert "No tests were run" in text and "passed" not in text and "held-out" not in text.lower()


def test_a_branch_has_only_its_own_changes_and_gain(finished):
    first = finished.state.kept[0]
    own = replace(GAIN, gain_pct=10.0, after=90.0)
    branch = Improvement(first.title, [1], ["code.py"], own, False, "split/parser/001", first.commit)
    text = describe_branch(finished.store, View.of(finished.state), branch).read_text()
    assert "## Cache the tokens\n" in text and "10.0% better" in text and "1 other change" in text
    assert not re.search("19.0%|Skip long input|suspicious", text)
    idle = replace(branch, gain=replace(own, holds=False), droppable=True)
    text = describe_branch(finished.store, View.of(finished.state), idle).read_text()
    assert "No gain shown on its own" in text and "Verified" not in text


def test_agent_text_is_text(journal):
    page = as_page(described(journal.hostile()))
    prose = re.sub(r"(?s)<code.*?</code>", "", page)
    assert not re.search(r"<(img|a|b|script|/script)\b|<strong>b<|@someone|#12|:smile:", prose)
    title = re.search(r"<li><strong>(.*?)</strong>", page)[1]
    assert html.unescape(html.unescape(title)).replace("\u2060", "") == one_line(HOSTILE, 200)


@pytest.mark.parametrize(
    "text", ["a `b_c` d", "` <b>", "``<b>`` `<i>`", "\\`<b>`", "```\n<b>\n```", "`a|<b>`"]
)
@pytest.mark.parametrize("quote", [as_text, as_code, as_shell_block])
def test_backticks_open_no_way_to_markup(text, quote):
    page = as_page(f"{quote(text)}\n\n*end*")
    assert not re.search("<[bi]>", page) and page.endswith("<p><em>end</em></p>\n")


def test_quoted_code_stays_code():
    assert as_page(as_text("Use `a_b` for *x*")) == "<p>Use <code>a_b</code> for *x*</p>\n"


def test_a_long_run_fits_a_pull_request(journal):
    for _ in range(300):
        journal.add("Long title " * 30, "kept", 90.0, flags=("Long flag " * 50,), reasoning="#1 " * 900)
    text = described(journal)
    assert len(text) < 65536 and re.search(r"And 2\d\d more", text)
