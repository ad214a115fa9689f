import shlex
from dataclasses import replace

import pytest

from autoimprove.agent.provider import ProviderError
from autoimprove.errors import NotReady, UsageError
from autoimprove.readiness.plan import Options
from autoimprove.spec.model import Agent
from autoimprove.spec.parser import load_spec
from autoimprove.wizard.drafting import guided, turns
from autoimprove.wizard.drafting.wishes import pick_wish
from autoimprove.wizard.ready import Wizard
from autoimprove.wizard.start import set_up, split_wish
from tests.wizard.drafting.support import PROJECT, SIZE, WISH, Drafter, draft, drafted, guide_with
from tests.wizard.init.support import Person


@pytest.fixture
def repo(repo):
    repo.commit(PROJECT)
    return repo


def writes(files):
    return "".join(f"printf %s {shlex.quote(text)} > {path}\n" for path, text in files.items())


def test_one_sentence_and_one_answer_give_a_verified_gain(repo, tmp_path):
    holdout = {"perf/other.sh": f"# A secret workload.\n{SIZE}"}
    files = draft("holdout: bash -e perf/other.sh", "cost: $9", "provider: claude", **holdout)
    agent = tmp_path / "agent.sh"
    agent.write_text(
        'brief=$(cat); echo \'{"cost_usd": 2}\' > "$AUTOIMPROVE_RESULT"\n'
        f'if [ "$AUTOIMPROVE_TASK" = setup ]; then\n[[ $brief == *"{WISH}"* ]] || exit 1\n'
        f"mkdir perf\n{writes(files)}"
        "elif [ $AUTOIMPROVE_EXPERIMENT = 1 ] && [[ $brief != *secret* ]] && ! grep -rq 'A secre[t]' .; then\n"
        "sed -i s/100/50/ table.sh\nfi\n"
    )
    command = (WISH, "--command", f"bash {agent}", "--rounds", "1")
    before = repo.fingerprint()
    question = repo.json(*command, code=3)["question"]
    assert question["id"] == "confirm" and repo.fingerprint() == before
    for shown in ("the rows of the table", "100 now", "table.sh", "perf/size.sh", "no key", "8h", "$9.00"):
        assert shown in question["context"]

    summary = repo.json(*command, "--answer", "confirm=yes")
    # The draft was not written again, and it took no id and no round.
    assert (summary["best_score"], summary["cost_usd"], summary["unverified"]) == (50, 4, False)
    assert repo.git("show", "--name-only", "--format=").split() == sorted(files)
    assert repo.git("status", "--porcelain") == ""
    spec = load_spec(repo.path / "improve.md")
    assert (spec.check.test_files, spec.check.holdout_files) == (("perf/size.sh",), ("perf/other.sh",))
    assert spec.agent == Agent("command", command=f"bash {agent}")
    assert repo.json(*command)["best_score"] == 50


def test_nothing_is_asked_or_granted_after_the_one_confirmation(repo, monkeypatch):
    monkeypatch.setenv("SERVICE_API_KEY", "made-up-0123456789abcdef")
    # Written by hand, this would get the questions `allow` and `cache`.
    size = 'touch left.log\n. ./table.sh\necho "SCORE: $(($(size) + ${#SERVICE_API_KEY}))"\n'
    person = Person(True)
    drafted(repo, Drafter(draft(**{"perf/size.sh": size})), person)
    wizard = Wizard(guide_with(repo, None, person))
    assert (wizard.plan(Options()).baseline.score, person.asked) == (100, ["confirm"])
    repo.write({"improve.md": repo.read("improve.md").replace("bash -e perf", "bash -e ./perf")})
    wizard.prove(lambda: wizard.read_spec(Options()), Options())
    assert person.asked[1:] == ["confirm", "allow", "cache"]


def test_each_problem_goes_back_to_the_agent_with_its_draft(repo):
    blind = {**draft(stop="cost: $3"), "perf/size.sh": "echo SCORE: 1\n", "perf/rows.log": ""}
    drafter, person = (
        Drafter({}, {"improve.md": "## Check\nrnu: x\n"}, blind, {"perf/size.sh": SIZE}),
        Person(),
    )
    drafted(repo, drafter, person)
    assert "Problems" not in drafter.briefs[0] and "There is no improve.md" in drafter.briefs[1]
    assert "improve.md:2: unknown key" in drafter.briefs[2]
    assert "**Eval.**" in drafter.briefs[3] and "perf/rows.log" in drafter.briefs[3]
    assert drafter.seen[3]["improve.md"] == blind["improve.md"]
    assert person.asked == ["confirm"] and repo.read("perf/size.sh") == SIZE
    # A cap would stop an agent that reports no cost.
    assert load_spec(repo.path / "improve.md").stop.cost_usd is None


def link(workspace):
    (workspace.path / "rows").symlink_to("/")
    return draft()


QUOTED = "the quick brown fox and other rows"
BROKEN_RULES = [
    (draft(**{"table.sh": "size() { echo 1; }"}), "table.sh (it belongs to the project)"),
    (draft(**{"tests/check.sh": None}), "tests/check.sh (it belongs to the project)"),
    (draft(**{"readme.md": ""}), "readme.md (it belongs to the project)"),
    (draft(**{"tests/conftest.py": ""}), "how the existing tests run"),
    (draft(**{".github/workflows/a.yml": ""}), "a hidden file"),
    (draft(**{"AGENTS.md": ""}), "steer the agent"),
    (draft(**{"mine.txt": ""}), "files of their own at mine.txt"),
    (draft(**{"perf/a.out": "\x7fELF"}), "compiled: perf/a.out"),
    (link, "no symbolic link: rows"),
    (draft("holdout-files: rows", instructions=QUOTED, rows=QUOTED), "quote the holdout"),
    (
        draft("allow: network\nsandbox: off\nworkspace: in-place", "notify: a", "before: a\nafter: a"),
        "`sandbox`, `workspace`, `allow`, `notify`, `before`, `after`",
    ),
    (draft("link: .env, ../keys"), "sets `link: .env`, `link: ../keys`"),
    (draft(agent="allow: env HOME"), "sets `allow`"),
]


@pytest.mark.parametrize(("turn", "said"), BROKEN_RULES, ids=[said for _, said in BROKEN_RULES])
def test_a_draft_that_breaks_a_rule_is_never_run_or_written(repo, monkeypatch, turn, said):
    monkeypatch.setattr(guided, "MOST_TURNS", 1)
    monkeypatch.setattr("autoimprove.wizard.drafting.proving.check", None)
    before = repo.write({"mine.txt": "mine", ".env": "API_KEY=abcdefgh12345678\n"}).fingerprint()
    with pytest.raises(NotReady, match="Nothing was written") as refusal:
        drafted(repo, Drafter(turn), Person())
    assert said in refusal.value.message and repo.fingerprint() == before


def test_an_edit_of_the_code_is_undone_and_the_rest_of_the_draft_stays(repo):
    drafter = Drafter(draft(**{"table.sh": "size() { echo 1; }", "perf/conftest.py": ""}), {}, priced=True)
    drafted(repo, drafter, Person())
    assert drafter.seen[1]["table.sh"] == repo.read("table.sh") == PROJECT["table.sh"]
    assert "perf/conftest.py" in repo.git("ls-files")
    assert load_spec(repo.path / "improve.md").stop.cost_usd == 25


@pytest.mark.parametrize(
    ("drafter", "expected"),
    [
        (Drafter({}), guided.MOST_TURNS),
        (Drafter({}, cost_usd=13, priced=True), 2),
        (Drafter(draft("allow: network", "cost: $1000"), cost_usd=13, priced=True), 2),
        (Drafter(draft("allow: network", "cost: $3"), cost_usd=1), 3),
    ],
)
def test_drafting_stops_at_its_turns_or_its_cost(repo, drafter, expected):
    with pytest.raises(NotReady, match=f"in {expected} drafts"):
        drafted(repo, drafter, Person())
    assert len(drafter.briefs) == expected


def test_what_the_proposals_cost_counts_too(repo):
    guide = replace(guide_with(repo, Drafter({}, cost_usd=13, priced=True), Person()), spent_usd=12)
    with pytest.raises(NotReady, match=r"in 1 draft, which cost \$25"):
        set_up(guide, WISH, Agent("command", command="true"))


def test_a_refused_draft_leaves_nothing_and_is_not_offered_again(repo):
    before, drafter = repo.fingerprint(), Drafter(draft())
    for _ in range(2):
        with pytest.raises(NotReady, match="Not confirmed"):
            drafted(repo, drafter, Person(confirm="no"))
    assert repo.fingerprint() == before and drafter.seen[0] == drafter.seen[1]


def test_a_short_outage_costs_no_turn(repo, monkeypatch):
    def outage(workspace):
        raise ProviderError("overloaded", kind="transient")

    monkeypatch.setattr(turns, "RETRY_WAITS_S", (0,))
    monkeypatch.setattr(guided, "MOST_TURNS", 1)
    with pytest.raises(NotReady, match="sets `allow`"):
        drafted(repo, Drafter(outage, draft("allow: network")), Person())


def test_a_wish_needs_an_agent_and_no_improve_md(repo):
    assert "`autoimprove init` sets up without" in repo.cli(WISH, "--yes", code=3).output
    assert "cannot draft" in repo.cli("init", WISH, "--provider", "tune", code=3).output
    assert "is no wish" in repo.cli("init", "faster", code=2).output
    with pytest.raises(UsageError, match="already exists"):
        drafted(repo.write({"improve.md": "mine"}), Drafter(), Person())


def test_a_wish_has_a_space_and_names_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my goal.md").touch()
    files = ["improve.md", "my goal.md", "no such folder/improve.md"]
    assert [str(split_wish(each)[0]) for each in files] == files
    for wish in ("speed up src/a.py", "make it faster " * 100):
        assert split_wish(wish) == (None, wish.strip())


def test_in_a_chat_the_users_agent_drafts_in_the_checkout(repo):
    assert WISH in repo.json("init", WISH, "--brief")["brief"]
    repo.write({**draft("allow: network"), "mine.txt": "mine"})
    assert "`allow`" in repo.json("check", "--draft", code=3)["problems"][0]["text"]
    assert "proved to run" in repo.write(draft()).cli("check", "--draft").output
    # The proof is not repeated for the confirmation, unless a file has changed.
    said = repo.cli("init", "--draft", code=3).output
    assert "100 now" in said and "proved to run" not in said
    repo.write({"perf/size.sh": "echo SCORE: 1"}).cli("init", "--draft", "--answer", "confirm=yes", code=3)
    repo.write(draft()).cli("init", "--draft", "--answer", "confirm=yes")
    assert repo.git("status", "--porcelain") == "?? mine.txt"
    # A cloned improve.md must not run unconfirmed by this way.
    assert "is committed" in repo.json("check", "--draft", code=3)["problems"][0]["text"]


@pytest.mark.parametrize(
    ("answers", "wish"),
    [
        ([], "make a faster"),
        (["4", "3"], "make c faster"),
        (["my own wish"], "my own wish"),
        (["manual"], None),
    ],
)
def test_with_no_wish_up_to_three_are_proposed(repo, answers, wish):
    reply = "Sure.\n" + "".join(f"- WISH: make {name} faster | it is hot\n" for name in "abcd")
    drafter, person = Drafter(reply), Person(True, wish=list(answers))
    assert pick_wish(guide_with(repo, drafter, person), Agent("command", command="true")) == wish
    assert set(person.asked) == {"wish"}
    assert "A table." in drafter.briefs[0] and "make d" not in person.shown


def test_the_proposals_are_made_from_a_profile(repo):
    hot = "def spin():\n    total = 0\n    for number in range(2_000_000):\n        total += number\n"
    repo.commit({"hot.py": hot, "bench.py": "import hot\nhot.spin()\n"})
    drafter = Drafter("")
    pick_wish(guide_with(repo, drafter, Person(True)), Agent("command"))
    assert "- spin (hot.py" in drafter.briefs[0]
