"""Nothing outside the workspace changes, and tools that write there still work."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from autoimprove.execute.withheld import explain
from autoimprove.system import layer_store
from autoimprove.system.checkout_removal import remove_workspaces
from tests.execute.machine import grants, needs_bubblewrap, output, run, with_layers, write

ROLES = ("setup", "build", "check", "sample", "agent", "tool")


def test_no_role_changes_anything_outside_its_workspace(machine, executor, tmp_path):
    mine = {"notes": machine.home, "data/rows": machine.repo.path, "next door/work": tmp_path}
    for name, folder in mine.items():
        write(folder, {name: "mine"})
    checkout, before = machine.checkout(links=("data",)), machine.repo.fingerprint()
    harm = f"""
        echo x > ~/notes; echo x > data/rows; touch ~/new data/new '{tmp_path}/new'; rm -rf '{tmp_path}/next door'
        cd "$AUTOIMPROVE_ORIGIN"; echo x > lib.txt; git tag harm; cd -; echo $ROLE > own.local
        """
    for role in ROLES:
        run(checkout, harm, role, env={"ROLE": role})
        assert (checkout.root / "own.local").read_text() == f"{role}\n"
    assert [(folder / name).read_text() for name, folder in mine.items()] == ["mine"] * 3
    assert not any((each / "new").exists() for each in (machine.home, tmp_path, machine.repo.path / "data"))
    assert machine.repo.fingerprint() == before


def test_everyday_tools_have_somewhere_to_write(machine, executor):
    write(machine.home, {".cache/models/weights": "7"})
    several = (
        "import multiprocessing as m; m.Manager().list(); m.Pool(2).map(abs, [1]); import os; os.openpty()"
    )
    command = f"""
        set -e; cache=${{XDG_CACHE_HOME:-~/.cache}}; mkdir -p $cache/uv; echo x > $cache/uv/lock; echo x > $(mktemp)
        python3 -S -c '{several}'; git add -A; git describe --always > /dev/null; cat $cache/models/weights
        """
    assert output(machine.checkout(), command) == "7"
    assert os.listdir(machine.home / ".cache") == ["models"]


@with_layers
def test_each_layer_lasts_as_long_as_its_role_says(machine, executor, tmp_path):
    write(machine.home, {"old/file": "", "gone": ""})
    write(machine.repo.path, {"data/rows": ""})
    marks = f"touch ~/$ROLE.mark '{tmp_path}'/$ROLE.mark data/$ROLE.mark"
    seen = f"cat ~/*.mark && for each in ~ '{tmp_path}' data; do (cd \"$each\"; echo *.mark); done | uniq"
    checkout = machine.checkout(
        links=("data",), setup=f"ROLE=setup; {marks}; rm -r ~/gone ~/old; mkdir ~/old"
    )
    for role in ROLES[1:]:
        output(checkout, f"{marks} && [ -e ~/$ROLE.mark ]", role, env={"ROLE": role})
    assert output(checkout, f"[ ! -e ~/gone -a ! -e ~/old/file ] && {seen}") == "build.mark setup.mark"

    machine.repo.commit({"lib.txt": "2\n"})
    checkout.load(machine.project.repo.head())
    assert output(checkout, seen) == "setup.mark"
    assert not run(machine.checkout("other", links=("data",)), seen).ok


@with_layers
def test_setup_runs_again_if_the_system_cleared_its_layer_away(machine, executor):
    checkout = machine.checkout(setup="echo 7 > ~/tool")
    (link,) = machine.project.area.glob("*/layers")
    store = link.resolve()
    subprocess.run(["chmod", "-R", "u+rwX", store], check=True)
    shutil.rmtree(store)
    checkout.load(checkout.commit)
    assert output(checkout, "cat ~/tool") == "7" and store.parent == layer_store.all_stores()
    remove_workspaces(machine.project)
    assert not store.exists()


@with_layers
def test_only_the_unchanged_code_fills_a_compilers_cache(machine, executor):
    checkout = machine.checkout()
    fill = "mkdir -p ~/.cache/{go-build,answers} && touch ~/.cache/{go-build,answers}/$NAME"
    with checkout.keeping_caches():
        output(checkout, fill, env={"NAME": "unchanged"})
    output(checkout, fill, "sample", env={"NAME": "candidate"})
    assert output(machine.checkout("other"), "cd ~/.cache; echo */*") == "go-build/unchanged"
    assert not (machine.home / ".cache").exists()


@with_layers
def test_a_sample_keeps_nothing_in_the_workspaces_git_folder(machine, executor):
    checkout = machine.checkout()
    output(checkout, "git add -A && touch .git/answer", "sample")
    assert not (checkout.root / ".git/answer").exists()


def test_a_write_grant_lasts_but_never_opens_the_checkout(machine, executor, tmp_path):
    write(tmp_path, {"out/log": "", "project/data/rows": "", "project/cache.local/old": ""})
    allow = grants(f"write {tmp_path}", "write data", "write cache.local", "write .git", "write ~")
    checkout = machine.checkout(links=("data",), allow=allow)
    state = machine.project.home / "confirmed"
    for role in ("check", "agent"):
        run(
            checkout,
            f"echo x | tee -a {tmp_path}/{{out/log,project/{{lib.txt,cache.local/old,.git/HEAD}}}}",
            role,
        )
        run(checkout, f"echo x >> data/rows; touch {state}", role)
    assert machine.repo.read("../out/log") == machine.repo.read("data/rows") == "x\nx\n"
    assert machine.repo.read("lib.txt") == "1\n" and not machine.repo.read("cache.local/old")
    assert machine.repo.read(".git/HEAD") == "ref: refs/heads/main\n" and not state.exists()


@pytest.mark.parametrize("executor", ["no layers", "Landlock"], indirect=True)
def test_a_refused_write_is_explained_with_the_line_that_allows_it(machine, executor):
    write(machine.home, {"logs/old": ""})
    write(machine.repo.path, {"data/rows": ""})
    checkout = machine.checkout(links=("data",))
    for folder in ("~/logs", "data"):
        said = explain(run(checkout, f"date > {folder}/new"), machine.project, checkout.config)
        assert "sandbox" in said and f"`allow: write {folder}`" in said
        checkout.config = replace(checkout.config, allow=grants(f"write {folder}"))
        assert run(checkout, f"date > {folder}/new").ok
    assert explain(run(checkout, "echo 'assert 1 == 2'; false"), machine.project, checkout.config) is None


def test_switching_address_randomisation_off_survives_an_exec(machine, executor):
    assert output(machine.checkout(), "setarch -R bash -c 'env cat /proc/self/personality'") == "00040000"


@pytest.mark.parametrize("executor", ["our layers"], indirect=True)
def test_root_cannot_undo_the_sandbox_but_can_become_another_user(machine, executor):
    checkout = machine.checkout()
    assert not run(checkout, "umount -l ~").ok
    if os.geteuid() == 0 and "4294967295" in Path("/proc/self/uid_map").read_text():
        assert (
            output(checkout, "PATH=/usr/bin:/bin setpriv --reuid 65534 sh -c 'stat -c %u $(mktemp -p /tmp)'")
            == "65534"
        )


@needs_bubblewrap
def test_a_home_with_a_disk_mounted_in_it_keeps_both(machine):
    write(machine.home, {"notes": "mine", ".cache/old": "", "disk/hidden": ""})
    inside = (
        "import pathlib; from autoimprove.execute.isolated import *; from autoimprove.execute.process import bash\n"
        "checkout = IsolatedCheckout(project := Project(pathlib.Path.cwd()), CheckoutConfig(), 'w')\n"
        "checkout.load(project.repo.head())\n"
        "done = checkout.run(bash('cd; touch new .cache/new && cat notes disk/data; rm -f notes disk/data'))\n"
        "print(done.stdout, open(pathlib.Path.home() / 'disk/data').read())"
    )
    mounting = 'mount -t tmpfs none ~/disk && printf 7 > ~/disk/data && exec "$@"'
    for own_users in (["-r"], []) if os.geteuid() == 0 else (["-r"],):
        argv = ["unshare", "-m", *own_users, "sh", "-c", mounting, "sh", sys.executable, "-c", inside]
        done = subprocess.run(argv, cwd=machine.repo.path, capture_output=True, text=True)
        assert done.stdout == "mine7 7\n", done.stderr
    assert (machine.home / "notes").exists() and not list(machine.home.rglob("new"))
