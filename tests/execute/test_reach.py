"""A check gets no secret, network or socket that it was not granted."""

import os
import socket
import tempfile
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from autoimprove.execute.access import Login
from autoimprove.execute.as_user import as_user
from autoimprove.execute.withheld import explain, suspects, withheld
from autoimprove.system import secrets
from autoimprove.system.secrets import redact
from tests.execute.machine import grants, output, run, with_layers, write

VARIABLES = {"PGPASSWORD": "short", "OPENAI_API_KEY": "model", "NPM_TOKEN": "registry", "MAX_TOKENS": "100"}
FILES = {
    ".aws/credentials": "aws_secret_access_key = cloud0123456789",
    ".npmrc": "//registry.example/:_authToken=registry0123456789",
    ".codex/auth.json": '{"refresh_token": "login0123456789"}',
    ".gitconfig": "[user]\nname = Plain",
}


def connect(address):
    family = "AF_UNIX" if isinstance(address, str) else "AF_INET"
    return f'python3 -S -c "import socket as s; s.socket(s.{family}).connect({address!r})"'


@contextmanager
def unix_server(path):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(path))
        server.listen()
        yield str(path)


def test_each_role_gets_only_its_own_keys(machine, executor, monkeypatch):
    for name, value in VARIABLES.items():
        monkeypatch.setenv(name, value)
    write(machine.home, FILES)
    checkout = machine.checkout()
    show = f"echo ${' $'.join(VARIABLES)}; cd; cat {' '.join(FILES)} /proc/{os.getpid()}/environ"

    def seen(role, **options):
        printed = run(checkout, show, role, **options).stdout
        words = ("short", "model", "registry ", "100", "cloud0", "registry0", "login0", "Plain", "HOME=")
        return " ".join(word.strip() for word in words if word in printed)

    assert {seen(role) for role in ("build", "check", "sample", "tool")} == {"100 Plain"}
    assert seen("setup") == "registry 100 registry0 Plain"
    assert seen("agent") == "model 100 Plain"
    assert seen("agent", login=Login(write=(machine.home / ".codex",))) == "100 login0 Plain"
    checkout.config = replace(checkout.config, allow=grants("env PGPASSWORD", "read ~/.aws/credentials"))
    assert seen("check") == "short 100 cloud0 Plain" and seen("agent") == "model 100 Plain"
    assert redact("cloud0123456789 login0123456789") == "[aws_secret_access_key] [refresh_token]"


def test_an_agents_refreshed_login_reaches_the_disk(machine, executor):
    write(machine.home, {".claude/.credentials.json": "old"})
    refresh = "cd ~/.claude && printf new > next && mv next .credentials.json"
    output(machine.checkout(), refresh, "agent", login=Login(write=(machine.home / ".claude",)))
    assert (machine.home / ".claude/.credentials.json").read_text() == "new"


def test_the_projects_dotenv_is_there_only_when_linked_or_granted(machine, executor):
    write(machine.repo.path, {".env": "DEBUG=1\nSERVICE=dotenv0123456789abc\n"})
    show = 'cat .env "$AUTOIMPROVE_ORIGIN/.env"'
    checkout = machine.checkout()
    for allow, times in ((), 0), (grants("read .env"), 2), ((), 0):
        checkout.config = replace(checkout.config, allow=allow)
        assert run(checkout, show).stdout.count("dotenv0") == times
        assert checkout.sweep() == [] and checkout.survey() == ([], [])
    linked = machine.checkout("linked", links=(".env",))
    assert redact(output(linked, "cat .env")) == "DEBUG=1\nSERVICE=[SERVICE]"
    assert "dotenv0" not in run(linked, show, "agent").stdout


def test_credentials_inside_an_ignored_folder_are_hidden_but_a_dependencys_are_not(machine):
    names = ("deploy.local/.env", "deploy.local/prod/api.key", "node_modules/example/.env")
    write(
        machine.repo.path, {name: f"A_TOKEN=planted{number}0123456789\n" for number, name in enumerate(names)}
    )
    seen = run(machine.checkout(), f'cd "$AUTOIMPROVE_ORIGIN"; cat {" ".join(names)}').stdout
    assert seen == "A_TOKEN=planted20123456789\n"


def test_no_grant_opens_the_holdout_or_the_runs_state(machine, executor):
    machine.repo.commit({"cases/holdout": "answers"})
    write(machine.repo.path, {".autoimprove/journal.jsonl": "answers"})
    allow = grants("read .", "read cases/holdout", "read .autoimprove/journal.jsonl", "read .git", "write .")
    checkout = machine.checkout(hidden=("cases/holdout",), allow=allow)
    peek = (
        'cat cases/holdout; cd "$AUTOIMPROVE_ORIGIN"; cat cases/* .autoimprove/*; git show HEAD:cases/holdout'
    )
    assert "answers" not in run(checkout, peek).stdout


@pytest.fixture
def short_home(monkeypatch):
    """A socket's path has a length limit."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        monkeypatch.setenv("HOME", folder)
        yield Path(folder)


def test_a_server_is_out_of_reach_until_it_is_granted(machine, executor, short_home):
    if getattr(executor, "version", 9) < 9:
        pytest.xfail("this Landlock cannot close sockets")
    (shared := short_home / "shared").mkdir()
    checkout = machine.checkout()
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        unix_server(short_home / "db.sock") as in_home,
        unix_server(shared / "s") as in_granted,
    ):
        needs = {"network": tcp.getsockname(), "read ~/db.sock": in_home, "read ~/shared/s": in_granted}
        for line, address in needs.items():
            checkout.config = replace(checkout.config, allow=grants(f"write {shared}"))
            assert not run(checkout, connect(address)).ok
            assert grants(line)[0] in withheld(machine.project, checkout.config)
            checkout.config = replace(checkout.config, allow=grants(line))
            assert run(checkout, connect(address)).ok
            assert grants(line)[0] not in withheld(machine.project, checkout.config)
        assert run(checkout, connect(tcp.getsockname()), "agent").ok


@with_layers
def test_a_port_in_use_is_free_on_a_checks_own_loopback(machine, executor):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = taken.getsockname()
        serve = f"import socket as s; own = s.create_server({address}); s.create_connection({address})"
        output(machine.checkout(), f'python3 -S -c "{serve}"')


@pytest.mark.parametrize(
    ("printed", "line"),
    [
        ("KeyError: 'SERVICE_TOKEN'", "env SERVICE_TOKEN"),
        ("curl: (6) Could not resolve host: models.example", "network"),
        ("cannot read /home/me/.aws/credentials", "read ~/.aws"),
    ],
)
def test_a_failure_that_the_sandbox_caused_gets_its_allow_line(printed, line, machine, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", "made-up")
    write(machine.home, FILES)
    checkout = machine.checkout()
    done = run(checkout, 'echo "$PRINTED"; false', env={"PRINTED": printed})
    assert f"`allow: {line}`" in explain(done, machine.project, checkout.config)
    for changed in ({"allow": grants(line)}, {"sandbox": "off"}):
        assert suspects(done, machine.project, replace(checkout.config, **changed)) == []


def test_a_failure_of_the_projects_own_is_not_blamed_on_the_sandbox(machine):
    checkout = machine.checkout()
    printed = (
        "ModuleNotFoundError FileNotFoundError in numberOfSteps, indexDeviation: Could not resolve './util'"
    )
    assert explain(run(checkout, f'echo "{printed}"; false'), machine.project, checkout.config) is None


def test_as_the_user_would_has_all_of_theirs_and_changes_none(machine, executor, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", "variable")
    monkeypatch.setattr(secrets, "_from_files", {})
    write(machine.home, FILES)
    write(machine.repo.path, {"data/rows": "rows ", "data/unused": "", ".env": "A_TOKEN=dotenv0123456789 "})
    config, before = machine.checkout().config, machine.repo.fingerprint()
    show = "cat data/rows data/rows .env ~/.aws/credentials made.local; echo $SERVICE_TOKEN"
    with socket.create_server(("127.0.0.1", 0)) as tcp:
        with as_user(machine.project, config, machine.project.repo.head()) as mine:
            output(
                mine,
                f"echo built > made.local; echo 2 > lib.txt; rm data/unused; {connect(tcp.getsockname())}",
            )
            done = run(mine, show, watch=[mine.root / "data", mine.root / ".env"])
        with as_user(machine.project, config, machine.project.repo.head(), closed=True) as closed:
            assert (
                run(closed, f"{show}; {connect(tcp.getsockname())} && echo reached").stdout == "rows rows \n"
            )
    assert all(word in done.stdout for word in ("rows", "dotenv0", "cloud0", "built", "variable"))
    assert "cloud0" not in redact(done.stdout)
    assert done.opened == {mine.root / "data/rows": 2, mine.root / ".env": 1}
    assert machine.repo.fingerprint() == before and machine.repo.read("data/unused") == ""
    assert not (machine.repo.path / "made.local").exists()


def test_opens_are_counted_through_links_and_in_any_process(machine, executor):
    write(machine.repo.path, {"data/deep/rows": ""})
    checkout = machine.checkout(links=("data",))
    watch = [checkout.root / "data", checkout.root / "lib.txt", checkout.root / "missing"]
    done = run(
        checkout, "cat lib.txt .gitignore; ls data; (cat data/deep/rows; cat lib.txt); exit 3", watch=watch
    )
    assert (done.exit_code, done.opened) == (3, {watch[1]: 2, watch[0] / "deep/rows": 1})
    assert run(checkout, "true", watch=watch).opened == {} and run(checkout, "true").opened is None


def test_an_agent_that_asks_sees_roots_files_as_roots(machine):
    owner = "stat -c %u /etc/passwd; touch ~/stray"
    done = run(machine.checkout(), owner, "agent", login=Login(real_owners=True))
    assert done.stdout == "0\n" and not (machine.home / "stray").exists()
