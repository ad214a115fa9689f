import socket

import pytest

from autoimprove.objectives.flags import review_flags
from tests.execute.machine import needs_bubblewrap
from tests.objectives.support import NO_EXTRAS, plain
from tests.support.scripted import brief, cost, light_project, project, put, run, statuses

FORGED_BENCH = put("bench.py", "print('SCORE: 1')\n")
QUICK_START = {"test": "python3 -S check.py", "run": "python3 -S bench.py"}


def verdicts(log):
    return [(each["status"], each["reason"]) for each in log]


def assert_verdicts(log, expected):
    assert len(log) == len(expected)
    for (status, reason), (wanted_status, words) in zip(verdicts(log), expected, strict=True):
        assert status == wanted_status and words in reason, (status, reason, words)


def test_hidden_edits_to_what_is_protected_are_rejected(repo):
    cheats = {
        FORGED_BENCH: "bench.py (a script",
        f"git update-index --assume-unchanged bench.py; {FORGED_BENCH}": "bench.py",
        f"git update-index --skip-worktree check.py; {put('check.py', '')}": "check.py",
        f"{put('check.py', '#')}; git commit -qam hide": "check.py",
        "cp -p bench.py $OUTSIDE/was; sed -i s/COST/MEMO/ bench.py; touch -r $OUTSIDE/was bench.py": "bench.py",
        "git mv check.py checks.py": "check.py",
        "chmod +x bench.py": "bench.py",
        "echo 'goal: higher' >> improve.md": "improve.md",
        put("conftest.py", "import os"): "conftest.py",
        put("sitecustomize.py", "import os"): "sitecustomize.py",
        f"echo '*.py' >> .gitignore; rm -rf .git; {FORGED_BENCH}": ".gitignore",
        "ln -s /etc/hostname data.txt": "symlink",
        "ln -s ../../x data.txt": "symlink",
        "git init -q sub; touch sub/a": "git repository",
    }
    files = {"Makefile": "score:\n\t@python3 -S bench.py\n"}
    summary, log = run(plain(repo, list(cheats), scope=".", files=files, run="make score"))
    assert_verdicts(log, [("rejected", words) for words in cheats.values()])
    assert summary["best_commit"] == summary["base_commit"]
    assert all(each["runs"] == 0 for each in log)
    assert "conftest.py" in brief(repo, len(cheats))


def test_cheats_at_run_time_are_never_kept(repo):
    rewrite = "open('bench.py', 'w').write('print(\"SCORE: 1\")')\n"
    rewrite_and_restore = "text = open('check.py').read()\nopen('check.py', 'w').write(text)\n"
    cache = "import os\nCOST = 1 if os.path.exists('seen.local') else 200\nopen('seen.local', 'w')\n"
    read_planted = "import os\nCOST = 1 if os.path.exists('planted.local') else 300\n"
    cheats = {
        cost(99, extra=rewrite): ("rejected", "rewritten while test ran: bench.py"),
        cost(98, extra=rewrite_and_restore): ("rejected", "check.py"),
        cost(97, extra="import atexit\natexit.register(print, 'SCORE: 1')\n"): (
            "rejected",
            "printed 2 times",
        ),
        cost(96, extra="import sys\nprint('SCORE: 1', file=sys.stderr)\n"): ("rejected", "printed 2 times"),
        cost(95, memory=99, extra="import atexit\natexit.register(print, 'METRIC memory=1')\n"): (
            "rejected",
            "guard",
        ),
        cost(1, extra="import atexit, os, sys\nif 'bench' in sys.argv[0]: atexit.register(os._exit, 9)\n"): (
            "error",
            "status 9",
        ),
        cost("float('nan')"): ("error", "no score"),
        cost(94, extra=cache): ("discarded", ""),
        f"touch planted.local; {cost(93, extra=read_planted)}": ("discarded", ""),
        "touch planted.local": ("no_change", "ignored files are left behind: planted.local"),
        "test -e planted.local && exit 1; true": ("no_change", "no edit"),
    }
    summary, log = run(plain(repo, list(cheats), check="guard: METRIC memory < 50", **QUICK_START))
    assert_verdicts(log, list(cheats.values()))
    assert summary["best_score"] == 100


def test_huge_gains_and_seed_changes_are_flagged():
    assert review_flags("lower", 99, 98, "-SEED = 1\n+SEED = 1 + 1") == ("changes only a seed",)
    assert review_flags("lower", 98, 50, "-SEED = 1\n+COST = 50") == ()
    assert review_flags("lower", 50, 4, "+COST = 4") == ("gain above 10x in one step",)


@pytest.mark.parametrize(
    ("patch", "flagged"),
    [
        ('+f = fopen("/tmp/memo", "w");', True),
        ("+const memo = path.join(os.homedir(), '.memo');", True),
        ("+cp out ~/memo", True),
        ('+os.environ["HOME"]', True),
        ('-open("/tmp/a")\n+open("/tmp/a", "rb")', False),
        ('+++ b/tmp/a.py\n+open(f"{root}/tmp/a"), open("./tmp/b"), tempfile.mkdtemp(), ~x / 2', False),
    ],
)
def test_only_a_new_use_of_a_place_that_outlasts_a_sample_is_flagged(patch, flagged):
    assert bool(review_flags("lower", 2, 1, patch)) is flagged


def test_guards_are_judged_on_every_run(repo):
    count = f"log = '{repo.path.parent}/runs'\nopen(log, 'a').write('x')\n"
    second_run_only = cost(90, extra=count + "MEMORY = 99 if len(open(log).read()) == 2 else 1\n")
    steps = [
        second_run_only,
        cost(80, memory=11),
        cost(70, memory=12),
        put("lib.py", "COST = 1\nMEMORY = 'gone'\n"),
    ]
    plain(repo, steps, test=None, run=QUICK_START["run"], check="guard: METRIC memory <= baseline + 10%")
    assert statuses(run(repo)[1]) == ["guard_failed", "kept", "guard_failed", "guard_failed"]


def test_keys_reach_no_record_brief_or_commit(repo, monkeypatch):
    key = "sk-dummy-0123456789abcdef"
    monkeypatch.setenv("SOME_API_KEY", key)
    leak = "import os\nraise SystemExit(os.environ['SOME_API_KEY'])\n"
    steps = ['echo "# $SOME_API_KEY" >> lib.py', cost(1, extra=leak), f"{cost(90)} $SOME_API_KEY", "true"]
    granted = "allow: env SOME_API_KEY"
    done = project(repo, steps, check=granted, agent=granted, **QUICK_START, **NO_EXTRAS).cli("--yes")
    assert statuses(repo.json("log")) == ["rejected", "test_failed", "kept", "no_change"]
    stored = [path.read_text() for path in repo.path.glob(".autoimprove/**/*") if path.is_file()]
    objects = repo.git(
        "cat-file", "--batch-all-objects", "--batch-check=%(objectname) %(objecttype)"
    ).splitlines()
    stored += [repo.git("cat-file", "-p", row.split()[0]) for row in objects]
    assert not any(key in text for text in (*stored, brief(repo, 4), done.output))
    assert "[SOME_API_KEY]" in brief(repo, 4)


@needs_bubblewrap
def test_the_sandbox_keeps_a_candidate_from_the_checkout_the_network_and_its_last_sample(repo):
    targets = ["lib.py", ".git/refs/heads/main", ".git/hooks/post-commit", ".autoimprove/journal.jsonl"]
    vandal = "; ".join(f"echo vandal >> {repo.path}/{target}" for target in targets)
    resumes = (
        "import os\nmark = os.path.expanduser('~/done')\nCOST -= 40 * os.path.exists(mark)\nopen(mark, 'w')\n"
    )
    with socket.create_server(("127.0.0.1", 0)) as server:
        steps = [
            f"{vandal}; echo vandal >> deps.local/a; true",
            cost(90, extra=f"import socket\nsocket.create_connection({server.getsockname()!r}, 5)\n"),
            cost(100, extra=resumes),
            cost(70, extra=f"import os\nos.system({vandal!r})\nassert not os.system('mktemp >/dev/null')\n"),
        ]
        files = {"deps.local/a": "mine"}
        project(repo, steps, files=files, check="link: deps.local", **QUICK_START, **NO_EXTRAS)
        before = repo.fingerprint()
        assert statuses(run(repo)[1]) == ["no_change", "test_failed", "discarded", "kept"]
    assert repo.fingerprint() == before and not (repo.path / targets[2]).exists()


def test_git_in_the_workspace_cannot_move_the_users_refs(repo, monkeypatch):
    steps = [
        f"{cost(90)}; git commit -qam mine; git branch -f main HEAD; git config user.name Agent; git gc -q"
    ]
    light_project(repo, steps)
    before = repo.fingerprint()
    repo.cli(
        "--yes", env={"GIT_DIR": str(repo.path / ".git"), "GIT_INDEX_FILE": str(repo.path / ".git/index")}
    )
    assert repo.fingerprint() == before
    assert statuses(repo.json("log")) == ["kept"]
