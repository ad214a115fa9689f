import pytest

from autoimprove.merge.wording import Conventions
from autoimprove.system.git import Repository
from tests.merge.stand_in_gh import GitHub
from tests.support.parts import rewrite_journal

pytestmark = pytest.mark.slow
BRANCH = "autoimprove-pr/tiny"


@pytest.fixture
def github(ran):
    return GitHub(ran)


def pr(repo, github, *flags, code=0):
    return repo.json("pr", "--yes", *flags, env=github.env, code=code)


def add_a_commit_of_a_maintainers(repo, *how):
    repo.git("fetch", "-q", "origin", BRANCH)
    repo.git("switch", "-q", "--detach", "FETCH_HEAD")
    repo.write({"notes.txt": "reviewed\n"}).git("commit", "-qa", *how)
    repo.git("push", "-qf", "origin", f"HEAD:{BRANCH}")
    repo.git("switch", "-q", "main")


def test_one_pull_request_is_opened_and_then_kept_true_of_main(ran, github):
    assert ran.json("pr", env=github.env, code=3)["question"]["id"] == "push"
    assert github.git("branch", "--format=%(refname:short)") == "main"
    before = ran.fingerprint()
    first = pr(ran, github)
    assert (first["action"], first["changes"], ran.fingerprint()) == ("opened", [1, 3, 4], before)
    assert github.git("rev-parse", f"{BRANCH}^{{tree}}") == ran.git("rev-parse", "autoimprove/tiny^{tree}")
    assert github.git("log", "--format=%s", f"main..{BRANCH}").splitlines()[-1] == "Set cost_a to 90"
    (opened,) = github.pulls
    assert (opened["base"], opened["title"]) == ("main", "Set cost_b to 80, and 2 more changes")
    for part in (
        "Verified gain: **8.8% better**",
        "`python3 -S check.py` passed",
        f"verify {first['commit'][:10]}",
    ):
        assert part in opened["body"]
    assert pr(ran, github)["commit"] == first["commit"] == github.git("rev-parse", BRANCH)

    ran.git("cherry-pick", "autoimprove/tiny~2")
    head = ran.commit({"notes.txt": "moved\n"})
    ran.git("push", "-q", "origin", "main")
    again = pr(ran, github)
    assert (again["action"], again["changes"]) == ("updated", [3, 4])
    assert github.git("rev-parse", f"{BRANCH}~2") == head
    (updated,) = github.pulls
    assert (
        f"checked again on today's base, {head[:10]}" in updated["body"]
        and "1 change that this" in updated["body"]
    )

    github.end("MERGED")
    github.git("update-ref", "refs/heads/main", again["commit"])
    assert "git pull" in pr(ran, github, code=3)["remedy"]
    ran.git("merge", "-q", again["commit"])
    assert pr(ran, github)["action"] == "nothing"


@pytest.mark.parametrize("how", [("-m", "Review"), ("--amend", "--no-edit")])
def test_it_never_forces_a_push_over_anothers_commit(ran, github, how):
    pr(ran, github)
    add_a_commit_of_a_maintainers(ran, *how)
    theirs = github.git("rev-parse", BRANCH)
    assert "autoimprove did not make" in pr(ran, github, "--force", code=3)["error"]
    github.end("CLOSED")
    assert pr(ran, github, "--force")["branch"] == f"{BRANCH}.2"
    assert github.git("rev-parse", BRANCH) == theirs
    github.git("branch", "-D", BRANCH)
    assert (pr(ran, github)["branch"], len(github.pulls)) == (f"{BRANCH}.2", 2)


def test_what_was_declined_is_not_offered_again(ran, github):
    pr(ran, github)
    github.end("CLOSED")
    github.git("branch", "-D", BRANCH)
    ran.git("gc", "-q", "--prune=now")
    assert pr(ran, github)["action"] == "declined" and len(github.pulls) == 1


def test_a_pull_request_is_closed_once_a_later_night_has_none_of_its_changes_left(ran, github):
    pr(ran, github)
    ran.commit(
        {"parts/a.py": "cost_a = 1\n", "parts/b.py": "cost_b = 1\n", "parts/new.py": "cost_new = -9\n"}
    )
    ran.cli("run", "--again", "--yes", "--rounds", "1")
    assert pr(ran, github)["action"] == "nothing"  # Until those commits are pushed, it is still of use.
    ran.git("push", "-q", "origin", "main")
    assert pr(ran, github)["action"] == "closed" and github.pulls[0]["state"] == "CLOSED"


def test_without_gh_it_pushes_and_prints_and_says_what_else_is_published(ran, github):
    ran.git("commit", "-q", "--allow-empty", "-m", "Not pushed yet")
    said = ran.cli("pr", "--yes").output
    assert "lacks 1 commit of yours" in said and "### Before and after" in said
    assert github.git("rev-list", "--count", BRANCH) == "5"


def test_each_refusal_comes_before_the_push(ran, github):
    assert "no remote named other" in pr(ran, github, "--remote", "other", code=3)["error"]
    assert "not logged in" in ran.json("pr", "--yes", env={"PATH": github.env["PATH"]}, code=3)["error"]
    ran.commit({"check.py": "import parts.b\nassert parts.b.cost_b == 100\n"})
    assert "fail together with your newer commits" in pr(ran, github, code=4)["error"]
    ran.commit({"parts/b.py": "cost_b = 1\n"})
    assert "conflict with your branch in parts/b.py" in pr(ran, github, code=3)["error"]
    assert github.git("branch", "--format=%(refname:short)") == "main"


def test_an_unverified_gain_needs_force_and_is_called_so(ran, github):
    def doubted(record):
        if record["type"] == "calibrated":
            record["setup"]["caveats"] = {"one_seed": "The seed is fixed."}

    rewrite_journal(ran, doubted)
    assert "The seed is fixed." in pr(ran, github, code=4)["error"] and not github.pulls
    assert "Unverified gain" in pr(ran, github, "--force")["description"]


def test_commits_follow_the_projects_conventions(ran, github):
    for subject in ("feat(lexer): read tabs", "fix: close the file"):
        ran.git("commit", "-qs", "--allow-empty", "-m", subject)
    assert pr(ran, github)["title"].startswith("perf: set cost_b")
    shown = github.git("log", "-1", "--format=%s%n%(trailers:key=Signed-off-by)", BRANCH)
    assert shown == "perf: add new\nSigned-off-by: Test <test@example.invalid>"
    assert pr(ran, github)["action"] == "updated"


@pytest.mark.parametrize(
    ("log", "title", "subject"),
    [
        (["Add a lexer", "Note: read this", "fix: one of three"], "Cache it.", "Cache it."),
        (["feat: Add a lexer", "fix!: Close it"], "Cache it.", "perf: Cache it"),
        (["feat: add a lexer"], "JSON is parsed once", "perf: JSON is parsed once"),
        (["feat: add a lexer"], "refactor(lex): inline", "refactor(lex): inline"),
    ],
)
def test_a_convention_is_what_most_commits_do(repo, log, title, subject):
    for each in log:
        repo.git("commit", "-q", "--allow-empty", "-m", each)
    style = Conventions.of(Repository.containing(repo.path), "HEAD", "perf")
    assert (style.subject(title), style.signs_off) == (subject, False)
