"""A workspace has what the user's checkout has, and shares no result with another."""

import os
from dataclasses import replace

import pytest

from autoimprove.errors import NotReady
from autoimprove.execute import isolated
from autoimprove.system import private_copy
from autoimprove.system.checkout_config import CheckoutConfig
from autoimprove.system.checkout_extras import symlink_targets
from autoimprove.system.git import Repository
from autoimprove.system.project import Project
from tests.execute.machine import output, run, with_layers, write
from tests.support.repo import Repo


def test_a_submodule_is_filled_wherever_it_can_be_had(machine, tmp_path):
    repo = machine.repo
    Repo.create(tmp_path / "library").commit({"value.txt": "7"})
    repo.git("config", "--global", "protocol.file.allow", "always")
    repo.git("submodule", "add", "-q", "../library", "vendored")
    repo.commit()
    assert output(machine.checkout("from the user's"), "cat vendored/*") == "7"
    repo.git("submodule", "deinit", "-q", "vendored")
    assert output(machine.checkout("cloned"), "cat vendored/*") == "7"

    (tmp_path / "library").rename(tmp_path / "out of reach")
    assert output(machine.checkout("as empty as the user's"), "ls vendored") == ""

    repo.git("submodule", "update", "-q", "--init", "--no-fetch")
    repo.git("update-index", "--cacheinfo", f"160000,{'a1' * 20},vendored")
    repo.git("commit", "-qm", "A commit that nobody has")
    with pytest.raises(NotReady, match="submodule vendored could not be fetched"):
        machine.checkout("behind")


def test_a_workspace_has_the_line_ends_that_the_checkout_has(machine):
    machine.repo.git("config", "core.autocrlf", "true")
    assert (machine.checkout().root / "lib.txt").read_bytes() == b"1\n"


def test_folders_beside_the_repository_and_linked_data_are_where_commands_expect(machine, tmp_path):
    repo, far = machine.repo, f"../../{tmp_path.name}/far"
    write(tmp_path, {"lib/a": "a", "sets/b": "b", "far/c": "c"})
    write(repo.path, {"data/d": "d", ".git/annex/objects/e": "e", ".env": "A_TOKEN=made0up0value"})
    targets = {"b": "../sets/b", "d": "data/d", "e": ".git/annex/objects/e", "own": "lib.txt", "key": ".env"}
    for name, target in {**targets, "up": "..", "dangling": "../nothing"}.items():
        (repo.path / name).symlink_to(target)
    found = symlink_targets(Repository.containing(repo.path), repo.commit())
    assert found == ["../sets/b", "data/d", ".git/annex"]

    checkout = machine.checkout(links=("../lib", far, *found))
    checkout.load(repo.commit({"lib.txt": "2\n"}))
    assert output(checkout, f"cat ../lib/a b {far}/c d e own") == "abcde2"
    run(checkout, "echo x > b; rm -r ../lib/*")
    assert repo.read("../sets/b") + repo.read("../lib/a") == "ba"


def test_a_link_in_a_repository_opens_no_credential_store(machine):
    write(machine.home, {".aws/sso/token": "made-up"})
    link = os.path.relpath(machine.home / ".aws/sso", machine.repo.path)
    assert "made-up" not in run(machine.checkout(links=(link,)), f"cat {link}/token").stdout


def test_only_the_checkout_that_writes_to_a_shared_file_is_blamed(machine):
    machine.repo.commit({"big/rows": "1"})
    writer, reader, sampler = (machine.checkout(name, large=("big/rows",)) for name in ("w", "r", "s"))
    assert (writer.root / "big/rows").samefile(reader.root / "big/rows")
    during = []

    def write_meanwhile(stream, line):
        if not during:
            during.append(run(writer, "echo 2 >> big/rows"))
            (reader.root / "go.local").touch()

    waiting = "echo; until [ -e go.local ]; do sleep 0.01; done; cat big/rows"
    assert output(reader, waiting, on_line=write_meanwhile) == output(sampler, "cat big/rows") == "1"
    assert (writer.sweep(), reader.sweep(), sampler.sweep()) == (["big/rows"], [], [])


def test_clearing_up_never_follows_a_link_that_a_command_made(machine):
    machine.repo.commit({"big/rows": "1"})
    write(machine.repo.path, {"big/mine.local": "mine"})
    checkout = machine.checkout(large=("big/rows",), links=("big/mine.local",))
    for clear_up in (checkout.sweep, checkout.reset):
        run(checkout, f"rm -r big; ln -s '{machine.repo.path}/big' big")
        clear_up()
        assert machine.repo.read("big/rows") + machine.repo.read("big/mine.local") == "1mine"
        assert not (checkout.root / "big").is_symlink()


@pytest.mark.parametrize("where", ["variable", "settings"])
def test_each_checkout_has_a_cargo_build_folder_of_its_own(machine, where, monkeypatch):
    show = "echo $CARGO_TARGET_DIR$CARGO_BUILD_TARGET_DIR"
    checkout = machine.checkout()
    assert output(checkout, show) == ""
    if where == "variable":
        monkeypatch.setenv("CARGO_TARGET_DIR", str(machine.home / "target"))
    else:
        write(machine.home, {".cargo/config.toml": '[build]\ntarget-dir = "/shared"\n'})
    assert output(checkout, show) == f"{checkout.root}/target"


def test_a_task_runner_may_replay_a_test_but_not_a_sample(machine):
    checkout, show = machine.checkout(), "echo $TURBO_FORCE $NX_SKIP_NX_CACHE"
    assert (output(checkout, show), output(checkout, show, "sample")) == ("", "true true")


def test_uv_leaves_a_linked_environment_alone_where_there_is_no_layer(machine, executor):
    write(machine.repo.path, {".venv/pyvenv.cfg": ""})
    checkout = machine.checkout(links=(".venv",))
    assert output(checkout, "echo $UV_NO_SYNC") == ("" if executor.can_layer(machine.repo.path) else "1")
    checkout.config = replace(checkout.config, sandbox="off")
    assert output(checkout, "echo $UV_NO_SYNC") == "1"


@with_layers
def test_uv_installs_each_commit_once_and_offline(machine, executor):
    # Like uv, this installs the project unless the environment already leads to this folder.
    uv = """#!/bin/sh
        grep -qx "$PWD" .venv/project || { echo "$PWD" > .venv/project; echo "$2 $(cat lib.txt)" >> .venv/installs; }
        cat .venv/installs
        """
    write(machine.home, {"bin/uv": uv})
    (machine.home / "bin/uv").chmod(0o755)
    write(machine.repo.path, {".venv/project": "the user's checkout"})
    checkout = machine.checkout(links=(".venv",))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", f"{machine.home}/bin", prepend=os.pathsep)
        assert [output(checkout, "uv run x", role) for role in ("check", "sample")] == ["--offline 1"] * 2
        checkout.load(machine.repo.commit({"lib.txt": "2\n", ".gitignore": ".venv\n"}))
        assert output(checkout, "uv run x") == "--offline 2"
    assert machine.repo.read(".venv/project") == "the user's checkout"


@pytest.mark.parametrize("large_from", [0, 10**9])
def test_a_large_repository_is_surveyed_like_a_small_one(machine, large_from, monkeypatch):
    monkeypatch.setattr(private_copy, "_LARGE_INDEX_BYTES", large_from)
    machine.repo.commit(dict.fromkeys(["touched", "gone", "mode", "[a]", "locked/edited"], "1\n"))
    checkout = machine.checkout()
    assert checkout.survey() == ([], [])
    output(checkout, "touch -d 2001-01-01 touched; rm gone; chmod +x mode; echo 2 | tee lib.txt '[a]' new")
    assert checkout.survey() == (["[a]", "gone", "lib.txt", "mode"], ["new"])
    output(checkout, "echo 2 > locked/edited; chmod 0 locked")
    assert "locked/edited" in checkout.sweep() and checkout.survey() == ([], [])


def test_an_edit_that_was_staged_before_a_crash_is_gone_at_the_next_load(repo):
    commit, project = repo.commit({"value": "100\n"}), Project(repo.path)
    killed = isolated.IsolatedCheckout(project, CheckoutConfig(), "a001")
    killed.load(commit)
    killed.touch()
    (killed.root / "value").write_text("110\n")
    killed.git("update-index", "value")
    resumed = isolated.IsolatedCheckout(project, CheckoutConfig(), "a001")
    resumed.load(commit)
    assert (resumed.root / "value").read_text() == "100\n"
