import signal
import sys

import pytest

from tests.execute.machine import needs_bubblewrap
from tests.support.forked import ForkedRepo
from tests.support.repo import Repo, wait_for
from tests.support.scripted import (
    BENCH,
    CHECK,
    LIGHT_RUN,
    LIGHT_TEST,
    cost,
    improve_md,
    lib,
    light_project,
    project,
    put,
    run,
    statuses,
    write_agent,
)


@pytest.mark.slow
def test_a_subfolder_of_a_linked_worktree_on_a_detached_head_with_hostile_settings(tmp_path):
    main = ForkedRepo.create(tmp_path / "dépôt principal")
    folder = "paquets/mon projet é"
    steps = [cost(90), f"{cost(80)}; echo x >> ../../top.txt", f"{cost(70)}; touch 'src/[id] ü.py'"]
    spec = improve_md(write_agent(main, steps), scope="lib.py, src/", stop="rounds: 3")
    files = {"improve.md": spec, "lib.py": lib(100), "bench.py": BENCH, "check.py": CHECK, "src/i.py": ""}
    main.commit({"top.txt": "top", **{f"{folder}/{name}": text for name, text in files.items()}})
    main.git("worktree", "add", "-q", "--detach", str(tmp_path / "lié"))
    for hook in ("pre-commit", "post-commit", "post-checkout", "reference-transaction", "post-index-change"):
        main.write({f".git/hooks/{hook}": f"#!/bin/sh\ntouch '{tmp_path}/hook-ran'\nexit 1\n"})
        (main.path / ".git/hooks" / hook).chmod(0o755)
    for setting in ("commit.gpgsign true", "gpg.program false", "--unset user.name", "--unset user.email"):
        main.git("config", *setting.split())
    inside = ForkedRepo(tmp_path / "lié" / folder)
    before = main.fingerprint(), Repo(tmp_path / "lié").fingerprint()

    _, log = run(inside)

    assert statuses(log) == ["kept", "rejected", "kept"]
    assert "../../top.txt" in log[1]["reason"]
    assert log[2]["files_changed"] == ["lib.py", "src/[id] ü.py"]
    assert (main.fingerprint(), Repo(tmp_path / "lié").fingerprint()) == before
    assert not (tmp_path / "hook-ran").exists()


def test_setup_runs_again_only_when_a_manifest_changes(repo):
    steps = [cost(190), f"{cost(100)}; echo 50 > requirements.txt", "echo broken > requirements.txt"]
    setup = (
        f"setup: grep -v broken requirements.txt > installed.local && echo ran >> {repo.path.parent}/setups"
    )
    light_project(
        repo,
        steps,
        scope="lib.py, requirements.txt",
        files={"requirements.txt": "60\n"},
        run="echo SCORE: $(( $(sed -n 's/^COST =//p' lib.py) + $(cat installed.local) ))",
        check=setup,
    )
    _, log = run(repo)
    assert [(each["status"], each["score"]) for each in log] == [
        ("discarded", 250),
        ("kept", 150),
        ("error", None),
    ]
    assert "setup exited" in log[2]["reason"]
    # Two measuring checkouts, two more to verify and the agent's; then the new manifest, in two of them.
    assert repo.read("../setups").count("ran") == 7


def test_a_build_by_make_sees_every_edit(repo):
    files = {"Makefile": "built.local: lib.py\n\tcp lib.py built.local\n"}
    values = [90, 95, 80]
    light_project(
        repo,
        list(map(cost, values)),
        files=files,
        test="make -s",
        run="sed -n 's/COST =/SCORE:/p' built.local",
    )
    summary, log = run(repo)
    assert [each["score"] for each in log] == values and summary["verified"]["holds"]


@pytest.mark.parametrize("workspace", ["isolated", "in-place"])
def test_wall_time_never_counts_the_build_that_follows_an_edit(repo, workspace):
    build = (
        "cmp -s lib.py built.local && echo METRIC built=0 || { cp lib.py built.local; echo METRIC built=1; }"
    )
    check = f"guard: wall-time < 600\nguard: METRIC built == 0\nworkspace: {workspace}\ncache: built.local"
    _, log = run(light_project(repo, [cost(90)], test="", run=f"{build}; {LIGHT_RUN}", check=check))
    assert statuses(log) == ["kept"]


def test_ignored_dependencies_are_found_and_linked(repo):
    files = {".gitignore": "node_modules/\ncorpus/\n", "node_modules/a.js": "", "corpus/a.txt": ""}
    files["node_modules/@own/other"] = ""
    own_package = f"cd node_modules/@own/root && {LIGHT_RUN}"
    test = f"cat node_modules/a.js node_modules/@own/other corpus/a.txt && {LIGHT_TEST}"
    steps = [f"git clean -qfdx; {cost(90)}", f"ls corpus/a.txt && {{ {cost(80)}; }}"]
    light_project(repo, steps, files=files, test=test, run=own_package)
    # As npm workspaces make it. It must lead to the workspace, even with no sandbox to mount it there.
    (repo.path / "node_modules/@own/root").symlink_to("../..")
    said = repo.cli("--yes").output
    assert "node_modules" in said and "corpus" in said
    assert statuses(repo.json("log")) == ["kept", "kept"]


def test_files_that_the_commands_always_rewrite_are_no_cheat(repo):
    light_project(repo, [cost(90)], files={"last.txt": ""}, run=f"{LIGHT_RUN} | tee last.txt out.txt")
    _, log = run(repo)
    assert (log[0]["status"], log[0]["files_changed"]) == ("kept", ["lib.py"])


def editable_project(repo, bench_prefix=""):
    step = put("src/pkg/__init__.py", "COST = 90\n")
    bench = f"{bench_prefix}import pkg\nprint('SCORE:', pkg.COST)\n"
    files = {
        "src/pkg/__init__.py": "COST = 100\n",
        "bench.py": bench,
        "check.py": f"{bench_prefix}import pkg\n",
    }
    return project(repo, [step], scope="src/", files=files, check="coverage: off")


def test_an_editable_install_is_repaired(repo, tmp_path):
    import venv

    venv.create(tmp_path / "venv", symlinks=True)
    site = next((tmp_path / "venv").glob("lib/python*/site-packages"))
    (site / "editable.pth").write_text(f"{repo.path / 'src'}\n")
    editable_project(repo)
    # The tests find the workspace's package and leave a file behind, which says nothing about `run`.
    spec = repo.read("improve.md").replace("python3 check.py", "PYTHONPATH=src python3 check.py > junit.xml")
    repo.commit({"improve.md": spec.replace("python3", f"{tmp_path}/venv/bin/python")})
    assert "repaired with PYTHONPATH" in repo.cli("--yes").output
    assert repo.json("status")["best_score"] == 90


@needs_bubblewrap
def test_a_path_into_the_checkout_is_repaired_by_a_bind_mount(repo):
    editable_project(repo, f"import sys\nsys.path.insert(0, {str(repo.path / 'src')!r})\n")
    before = repo.fingerprint()
    assert "repaired with a bind mount" in repo.cli("--yes").output
    assert (repo.json("status")["best_score"], repo.fingerprint()) == (90, before)


def test_another_users_repository_is_not_called_a_missing_one(repo):
    said = project(repo, ["true"]).cli("--yes", code=3, env={"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}).stderr
    assert "--add safe.directory" in said and "git init" not in said


@pytest.fixture
def served(repo):
    """The project, scored through a server that reads the user's checkout."""
    import subprocess

    server = [sys.executable, "-u", "-m", "http.server", "--bind", "127.0.0.1", "0"]
    with subprocess.Popen(
        server, cwd=repo.path, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as child:
        port = child.stdout.readline().split("port ")[1].split()[0]
        # urllib takes several times as long to import as all the rest.
        fetch = (
            f"import socket\nserver = socket.create_connection(('127.0.0.1', {port}))\n"
            "server.sendall(b'GET /lib.py HTTP/1.0\\r\\n\\r\\n')\n"
            "exec(server.makefile().read().split('\\n\\n', 1)[1])\n"
        )
        yield lambda steps, **settings: project(
            repo, steps, files={"bench.py": fetch + "print('SCORE:', COST)"}, **settings
        )
        child.kill()


def test_a_running_server_blocks_and_in_place_is_offered(served):
    error = served([cost(90)]).cli("--yes", code=3).stderr
    assert "already running" in error and "workspace: in-place" in error


def pausing(repo, score):
    """A step whose code hangs the first time that it runs."""
    pause = f"import os, time\nflag = {str(repo.path.parent / 'paused')!r}\n"
    return cost(
        score, extra=pause + "if not os.path.exists(flag):\n    open(flag, 'w')\n    time.sleep(600)\n"
    )


def kill_when_paused(repo):
    child = repo.spawn("--yes")
    wait_for((repo.path.parent / "paused").exists)
    child.end(signal.SIGKILL)


def test_in_place_measures_the_checkout_and_gives_it_back_even_after_a_crash(served, repo):
    served(
        [f"{cost(90)}; touch new.py", pausing(repo, 80)],
        scope="lib.py, new.py",
        test="python3 -B check.py",
        check="workspace: in-place",
    )
    before = repo.fingerprint()
    kill_when_paused(repo)
    assert repo.fingerprint() != before
    summary, log = run(repo)
    assert (statuses(log), summary["verified"]["holds"], repo.fingerprint()) == (
        ["kept", "kept"],
        True,
        before,
    )


@pytest.mark.parametrize("committed", [True, False])
def test_in_place_leaves_what_the_user_wrote_after_a_crash(repo, committed):
    steps = [f"{pausing(repo, 80)}; touch new.py"]
    light_project(repo, steps, scope="lib.py, new.py", test="python3 check.py", check="workspace: in-place")
    kill_when_paused(repo)
    mine = lib(100, extra="# mine\n")
    repo.write({"lib.py": mine})
    if committed:
        repo.git("-c", "user.name=U", "-c", "user.email=u@example.invalid", "commit", "-m", "Mine", "lib.py")
    said = repo.cli("clean", code=3).stderr
    assert (repo.read("lib.py"), (repo.path / "new.py").exists()) == (mine, False)
    assert "git diff" in said
    repo.cli("clean")


def test_in_place_never_overwrites_the_users_edit(repo):
    light_project(repo, [cost(90)], check="workspace: in-place").write({"lib.py": lib(100, extra="# mine\n")})
    assert "your edits to lib.py" in repo.cli("--yes", "--allow-dirty", code=3).stderr
    assert repo.read("lib.py").endswith("# mine\n")


def test_clean_removes_workspaces_and_keeps_results(repo, isolated):
    light_project(repo, [cost(90), "exit 0"], stop="rounds: 9").cli("start", "--yes")
    repo.write({"lib.py": lib(90)}).cli("try", "-m", "Cheaper")
    assert repo.json("clean")["removed"] > 0
    assert list(isolated.glob("autoimprove/workspaces/*")) == []
    assert repo.json("status")["best_score"] == 90


def test_a_file_from_before_its_attributes_is_no_edit(repo):
    (repo.path / "run.bat").write_bytes(b"a\r\nb\r\n")
    light_project(repo, [f"touch run.bat; {cost(90)}", f"echo c >> run.bat; {cost(80)}"])
    repo.write({".gitattributes": "*.bat text eol=crlf\n"}).git("add", ".gitattributes")
    repo.git("commit", "-qm", "Attributes")
    assert statuses(run(repo, "--allow-dirty")[1]) == ["kept", "rejected"]
