"""The report in headless Chromium."""

import shutil
import subprocess
from dataclasses import replace
from itertools import product
from pathlib import Path

import mistune
import pytest

from autoimprove.journal.experiment import Experiment
from autoimprove.journal.verdict import CaseChanges, Recheck
from autoimprove.ui.report.page import as_html
from tests.support.scripted import cost, improve_md, lib, light_project
from tests.ui.runs import BENCHMARKS, GAIN, Journal, served

pytestmark = pytest.mark.browser
AXE = Path(__file__).parents[2] / ".cache/browser/node_modules/axe-core/axe.min.js"
PHONE = {
    "viewport": {"width": 360, "height": 700},
    "has_touch": True,
    "is_mobile": True,
    "color_scheme": "dark",
}
# Only what is asserted crosses over to Python, since the whole result is large.
AUDIT = """axe.run({resultTypes: ["violations"], rules: {"target-size": {enabled: true}}}).then(
    found => [found.violations.map(each => [each.id, each.nodes[0].html]), found.passes.length])"""
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert program, "these tests need Chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture(scope="module")
def tabs(browser):
    """A desktop's and a phone's. Opening one costs more than most tests do, so they are shared."""
    return browser.new_page(), browser.new_page(**PHONE)


@pytest.fixture
def screens(tabs):
    """Neither may log an error, such as a request that the page's policy refused."""
    errors = []
    listeners = {
        "pageerror": lambda error: errors.append(str(error)),
        "console": lambda message: message.type == "error" and errors.append(message.text),
    }
    for tab, event in product(tabs, listeners):
        tab.on(event, listeners[event])
    yield tabs
    for tab in tabs:
        tab.goto("about:blank")
    for tab, event in product(tabs, listeners):
        tab.remove_listener(event, listeners[event])
    assert not errors


@pytest.fixture
def page(screens):
    return screens[0]


@pytest.fixture
def phone(screens):
    return screens[1]


def open_report(page, repo, *flags):
    page.goto(Path(repo.json("report", *flags)["path"]).as_uri())


def violations(page):
    """Of accessibility, and of the rule that nothing scrolls sideways."""
    assert AXE.exists(), "`make test-browser` installs axe-core"
    page.evaluate(AXE.read_text())
    found, passed = page.evaluate(AUDIT)
    assert (
        passed > 20 and page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
    )
    return found


def ids(page):
    return [int(text) for text in page.locator(".row .id").all_text_contents()]


def test_filtering_and_sorting_keep_details_with_their_row(page, finished, repo):
    open_report(page, repo)
    page.click("#open-1")
    page.select_option("#order", "gain")
    assert ids(page) == [4, 1, 2, 3]
    assert "The lexer ran twice." in page.inner_text("tr:has(#open-1) + .details")
    page.click("#only-kept")
    assert ids(page) == [4, 1]
    page.fill("#search", "flagged")
    assert ids(page) == [4] and not page.locator(".details").count()
    page.fill("#search", "LEXER twice")
    assert ids(page) == [1] and page.locator(".details").count() == 1


def test_by_keyboard_alone(page, finished, repo):
    open_report(page, repo)
    for key in ("Tab", "Enter", *["Tab"] * 6, "ArrowDown", "Enter"):
        page.keyboard.press(key)
    assert "+unrolled = True" in page.inner_text(".details")
    for key in ("Space", "ArrowDown", "Space"):
        page.keyboard.press(key)
    assert "AssertionError: 3" in page.inner_text(".details")
    page.keyboard.type("/unroll")
    assert ids(page) == [2]


def test_the_chart_and_the_flags_open_their_experiment(page, finished, repo):
    open_report(page, repo)
    page.click("#only-discarded")
    page.click('.mark[data-id="1"]')
    assert "90.25" in page.inner_text(".details")
    page.click(".notice a")
    page.wait_for_selector("#open-4[aria-expanded=true]")


def test_hostile_text_is_shown_and_fits_a_phone(phone, journal, repo):
    journal.hostile()
    open_report(phone, repo)
    phone.click("#open-1")
    assert "<img src=x onerror" in phone.inner_text(".details .diff")
    assert phone.evaluate("window.pwned") is None and not phone.locator("img").count()
    assert phone.evaluate("document.documentElement.scrollWidth") == 360


def test_light_and_dark_follow_the_system(page, finished, repo):
    open_report(page, repo)
    red = {}
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        red[scheme] = page.evaluate("parseInt(getComputedStyle(document.body).backgroundColor.slice(4))")
    assert red["dark"] < 50 < 200 < red["light"]


def test_a_long_run_builds_only_the_rows_it_shows(page, journal, tmp_path):
    for id in range(1, 5001):
        journal.state.add(Experiment(id, f"Idea {id}", "discarded", score=100.0 + id % 7))
    (tmp_path / "long.html").write_text(as_html(tmp_path, journal.state, {}))
    page.goto((tmp_path / "long.html").as_uri() + "#e4950")
    assert ids(page) == list(range(4901, 5001)) and page.locator(".details").count() == 1
    page.click("#earlier")
    assert ids(page) == list(range(4801, 5001))
    page.fill("#search", "idea")
    page.get_by_role("button", name="Show more").first.click()
    assert ids(page) == [*range(1, 201), 4950]  # What is open stays.


def opened(page):
    return [int(text) for text in page.locator(".row:has([aria-expanded=true]) .id").all_text_contents()]


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_the_charts_points_take_keys(page, finished, repo):
    open_report(page, repo)
    page.focus("#chart")
    for key, said in [
        ("ArrowRight", "#2 discarded · 93"),
        ("ArrowUp", "#4 kept"),
        ("ArrowRight", "#4 kept"),
        ("ArrowLeft", "#3 test failed"),
        ("ArrowDown", "#1 kept"),
        ("End", "#4 kept"),
    ]:
        press(page, key)
        assert page.get_attribute("#chart", "aria-valuetext").startswith(said)
        assert page.inner_text("#progress .readout").startswith(said)
    press(page, "Enter")
    assert opened(page) == [4] and page.evaluate("document.activeElement.id") == "open-4"


def test_a_tap_takes_the_nearest_point_and_back_returns_to_the_chart(phone, finished, repo):
    open_report(phone, repo)
    phone.locator("#chart").scroll_into_view_if_needed()
    for id, across, down in [(2, 14, 25), (4, -12, -28), (3, 20, 15)]:
        mark = phone.locator(f'#chart .mark[data-id="{id}"]')
        box = mark.bounding_box()
        phone.touchscreen.tap(box["x"] + across, box["y"] + down)
        phone.wait_for_selector(f"#open-{id}[aria-expanded=true]")
        phone.go_back()
        assert opened(phone) == [] and mark.bounding_box()["y"] == pytest.approx(box["y"], abs=1)


def test_the_link_holds_the_filter_the_search_and_what_is_open(page, finished, repo):
    open_report(page, repo)
    page.click(".file summary")
    page.click("#only-kept")
    page.select_option("#order", "newest")
    page.locator("#search").press_sequentially("c & é")
    page.fill("#search", "lexer")
    page.click("#open-1")
    link = page.url
    page.reload()
    assert (ids(page), opened(page), page.input_value("#search")) == ([1], [1], "lexer")
    assert "+skip = 1" in page.inner_text(".file")
    page.go_back()
    assert (ids(page), opened(page)) == ([1], [])
    page.go_back()
    assert (ids(page), page.input_value("#search")) == ([4, 1], "")
    page.goto("about:blank")
    page.goto(link)
    assert opened(page) == [1] and page.get_attribute("#only-kept", "aria-pressed") == "true"
    page.goto(link.partition("#")[0] + "#e99&status=x&order=%&file=y&pick=z")
    assert (ids(page), opened(page)) == ([1, 2, 3, 4], [])


def test_the_whole_change_has_line_numbers(page, journal, repo):
    journal.add("Add", "kept", 90.0, files={"a.py": "--- a/one\n++ two\n", "b.py": "three\n"})
    open_report(page, repo)
    page.click("#all-files")
    lines = page.locator(".file .diff > .good")
    assert lines.all_text_contents() == ["+--- a/one", "+++ two", "+three"]
    assert [each.get_attribute("data-line") for each in lines.all()] == ["1", "2", "1"]
    page.click("#all-files")
    assert not lines.first.is_visible()


def test_it_passes_an_accessibility_check(screens, finished, repo):
    for page in screens:
        open_report(page, repo)
        for each in ("#all-files", "#open-1", "#open-3"):
            page.click(each)
        assert violations(page) == []


@pytest.mark.parametrize(("order", "reading"), [("oldest", 80), ("newest", 51)])
def test_a_long_served_run_updates_without_losing_the_readers_place(page, journal, repo, order, reading):
    long_file = "".join(f"line {each}\n" for each in range(200))
    journal.add("Idea 1", "kept", 90.0, files={"z.py": "first\n"})
    for id in range(2, 151):
        journal.add(f"Idea {id}", "discarded", 95.0, files={"z.py": long_file} if id == reading else None)
    with served(repo) as url:
        page.goto(f"{url}#status=discarded&q=idea&order={order}&file=z.py")
        page.click(f"#open-{reading}")
        diff = page.locator(".details pre")
        diff.focus()
        diff.evaluate("each => { each.scrollTop = 300; each.scrollIntoView({block: 'center'}) }")
        place, link = diff.bounding_box()["y"], page.url
        journal.add("Idea that fails", "error")
        journal.add("Idea 152", "discarded", 95.0)
        journal.add("Idea 153", "kept", 70.0, files={"a.py": "new\n", "z.py": "last\n"}, flags=("Odd",))
        journal.finish()
        page.wait_for_selector("text=Verified gain")
        assert 152 in ids(page) and not {151, 153} & set(ids(page))
        assert (opened(page), page.url, page.input_value("#search")) == ([reading], link, "idea")
        assert diff.evaluate("each => [each === document.activeElement, each.scrollTop]") == [True, 300]
        assert diff.bounding_box()["y"] == pytest.approx(place, abs=1)
        assert page.locator(".file[open] .diff .good").all_text_contents() == ["+last"]
        page.goto("about:blank")


def test_the_charts_cursor_outlasts_an_update(page, journal, repo):
    journal.typical()
    with served(repo) as url:
        page.goto(url)
        page.focus("#chart")
        press(page, "ArrowRight")
        journal.add("Late idea", "kept", 70.0)
        page.wait_for_selector("#open-5")
        assert page.inner_text("#progress .readout").startswith("#2 ")
        press(page, "End", "Enter")
        assert opened(page) == [5]
        page.goto("about:blank")


def test_the_pictures_are_accessible_and_a_member_of_the_front_can_be_picked(screens, repo):
    bench = "import lib\nprint('METRIC memory=%d' % lib.MEMORY)\n"
    bench += "def work(): return sum(n * n for n in range(3 * 10**5))\nwork()\n"
    bench += "for n in range(40): print(f'CASE q{n}={int(n < lib.COST)}')\n"
    first_step = """; echo '{"follow_up": "More"}' > "$AUTOIMPROVE_RESULT" """
    steps = [cost(20, memory=12), cost(18, memory=4) + first_step, cost(19, memory=5), cost(30, memory=20)]
    files, check = {"bench.py": bench, "lib.py": lib(10)}, "also: METRIC memory lower\nprofile: auto"
    light_project(repo, steps, files=files, goal="higher", run="python3 bench.py", test="", check=check).cli(
        "--yes"
    )
    for page in screens:
        open_report(page, repo)
        assert all(page.is_visible(each) for each in ("#tree", "#front", "#cases", "#profile"))
        page.click("button[data-pick='2']")
        offered = page.inner_text("#front-section")
        assert "apply --through 2" in offered and "--through 4" not in offered
        assert violations(page) == []


def is_on_the_first_screen(page, text):
    box = page.locator("#result").get_by_text(text).first.bounding_box()
    return box["y"] + box["height"] <= page.viewport_size["height"]


def test_the_cost_and_the_reason_for_stopping_are_beside_the_headline(screens, repo):
    journal = Journal(repo, setup={"caveats": {"one_seed": "The seed is fixed. " * 20}, "allow": ["network"]})
    journal.eventful()
    for holds in (True, False):
        journal.finish("cost", benchmarks=BENCHMARKS, holdout=replace(GAIN, holds=holds))
        for page in screens:
            open_report(page, repo)
            assert is_on_the_first_screen(page, "at least $1.25")
            assert is_on_the_first_screen(page, "it reached the cost limit")
    for page in screens:
        assert all(
            page.is_visible(each) for each in ("#benchmarks", "#withdrawn", "#nights", "#seconds", "#grants")
        )
        assert violations(page) == []


def test_one_experiments_diff_shows_a_rename_and_marks_untested_lines(page, journal, repo):
    module = "".join(f"line {each}\n" for each in range(40))
    repo.commit({"old.py": module})
    repo.git("mv", "old.py", "new name.py")
    journal.add(
        "Move", "kept", 90.0, files={"new name.py": module + "run\nnever\n"}, untested={"new name.py": [42]}
    )
    open_report(page, repo)
    page.click("#open-1")
    assert "rename to new name.py" in page.inner_text(".details .diff")
    assert page.locator(".details .diff > :is(.good, .bad)").all_text_contents() == ["+run", "+neveruntested"]


def test_every_case_is_listed_once_with_its_text_before_and_after(phone, repo):
    names = [f"q{each}" for each in range(100)]
    journal = Journal(repo, case_values=dict.fromkeys(names, 0.5), case_texts={"q74": "<b>said</b> five"})
    values = dict.fromkeys(names[:75], 0.9) | {"q75": 0.0}
    texts = {"failing": {"q74": "said four", "q99": "no answer"}, "case_texts": {"q75": "crashed"}}
    journal.add(
        "Fix", "kept", 90.0, cases=CaseChanges(tuple(names[:75]), ("q75",)), case_values=values, **texts
    )
    open_report(phone, repo)
    phone.click("#cases summary")
    phone.click("#open-1")
    for place, amount in (("#cases", 76), (".details", 77)):
        phone.wait_for_selector(f"{place} .cases li")
        rows = [" ".join(each.split()) for each in phone.locator(f"{place} .cases li").all_inner_texts()]
        assert len(rows) == amount
        assert rows[74:76] == [
            "fixed q74 Before 0.5: <b>said</b> five After 0.9: said four",
            "broken q75 Before 0.5 After 0: crashed",
        ]
    assert violations(phone) == []


def commands(page, within="main"):
    texts = page.locator(f"{within} code").all_text_contents()
    return list(
        dict.fromkeys(
            each for each in texts if each.startswith(("autoimprove", "git switch")) and " " in each
        )
    )


def shell(repo, command):
    done = subprocess.run(command, shell=True, cwd=repo.path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_commands_on_a_page_are_about_its_own_goal_and_its_branch_as_it_is(page, repo):
    steps = [cost(70, memory=20), cost(85, memory=8), cost(60, memory=40)]
    other = improve_md(
        "echo 50 > size.txt",
        scope="size.txt",
        run="cat size.txt",
        test="",
        check="sandbox: off",
        stop="rounds: 1",
    )
    files = {"size.txt": "100\n", "other.md": other.replace("tiny", "other")}
    scores = "sed -n 's/^COST =/SCORE:/p; s/^MEMORY = /METRIC memory=/p' lib.py"
    light_project(repo, steps, files=files, run=scores, test="", check="also: METRIC memory lower").cli(
        "--yes"
    )
    repo.cli("run", "other.md", "--yes")

    def reload():
        open_report(page, repo, "--name", "tiny")

    reload()
    assert commands(page, "#applying") == ["autoimprove apply --name tiny"]
    shell(repo, commands(page, "[data-picked='2']")[-1])
    assert (repo.read("lib.py"), repo.read("size.txt")) == (lib(85, memory=8), "100\n")
    reload()
    assert "main has #2 from the front" in page.inner_text("#applying")
    assert not [each for each in commands(page) if " apply" in each]
    repo.git("revert", "--no-edit", "HEAD")
    reload()
    assert "It was reverted on main." in page.text_content("[data-picked='2']")
    shell(repo, *commands(page, "#applying"))
    assert repo.read("lib.py") == lib(60, memory=40)
    open_report(page, repo)
    assert commands(page, "#steps") == ["autoimprove apply --name other", "autoimprove other.md --again"]


def test_the_front_offers_no_member_that_failed(page, repo):
    journal = Journal(repo, objectives={"METRIC mb lower": 10.0})
    for title, status, score, mb in (("Fast", "kept", 70.0, 20), ("Small", "discarded", 85.0, 5)):
        added = journal.add(
            title, status, score, files={"code.py": title}, objectives={"METRIC mb lower": mb}
        )
    repo.git("reset", "-q", "--hard", journal.state.base_commit)
    journal.finish()
    open_report(page, repo)
    assert "autoimprove apply --through 2" in commands(page)
    journal.record(Recheck(added.commit, "verify", "the tests fail"))
    open_report(page, repo)
    assert commands(page, "#front-section") == ["autoimprove verify 1", "autoimprove apply --through 1"]


def test_an_open_files_diff_stays_still_as_changes_arrive_above_it(page, journal, repo):
    lines = "".join(f"line {each}\n" for each in range(200))
    journal.add("First", "kept", 90.0, files={"z.py": lines})
    with served(repo) as url:
        page.goto(f"{url}#file=z.py")
        line = page.locator(".file .diff").get_by_text("+line 100", exact=True)
        line.evaluate("each => each.scrollIntoView({block: 'center'})")
        place = line.bounding_box()["y"]
        above = "".join(f"new {each}\n" for each in range(30))
        journal.add("Second", "kept", 80.0, files={"a.py": "a\n", "z.py": above + lines})
        page.wait_for_selector("#open-2")
        assert line.get_attribute("data-line") == "131"
        assert line.bounding_box()["y"] == pytest.approx(place, abs=1)
        page.goto("about:blank")


def test_the_pull_requests_text_reads_without_our_words(page, repo):
    settings = {
        "run": "./bench",
        "score": "took: {value}",
        "guards": ["mb: {value} < 64"],
        "test": "make test",
    }
    journal = Journal(repo, setup={"settings": settings})
    journal.add("Cache", "kept", 90.0, provider="command", files={"a.py": "a\n"})
    journal.add("Inline", "kept", 80.0, provider="retry", files={"b.py": "b\n"})
    journal.finish(benchmarks=BENCHMARKS)
    page.set_content(mistune.html(repo.cli("report", "--format", "md").stdout))
    text = page.text_content("body")
    assert "took: …" in text and not any(each in text for each in ("{value}", "retry", "(command", "|", "\\"))
    assert page.locator("table tr").count() == 5
