"""Runs in every state that a release can leave on disk: how each is made, saved and put back."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

from tests.support.repo import wait_for

# Experiment N writes the Nth size.
AGENT = """\
sizes=(- {sizes})
size=${{sizes[$AUTOIMPROVE_EXPERIMENT]}}
case $size in
    wait) sleep 600 ;;
    slow) [ -z "$HOLD" ] || sleep 600; echo 70 > size ;;
    stray) echo 1 > stray ;;
    crash) exit 1 ;;
    *) echo "$size" > size ;;
esac
echo "{{\\"title\\": \\"Write $size\\", \\"reasoning\\": \\"Why $size\\", \\"cost_usd\\": 0.5}}" > "$AUTOIMPROVE_RESULT"
"""
# As the judge, it prefers the version with the smaller size.
JUDGE = (
    "if [ $AUTOIMPROVE_TASK = propose ]; then bash agent.sh; else s=($(grep -x '[0-9][0-9]*')); "
    "if [ ${s[0]} -lt ${s[1]} ]; then echo WINNER: A; else echo WINNER: B; fi; fi"
)
LOOP = """\
Goal: the size is small
Between iterations run: test $(cat size) -le 50
Scope: size
Agent command: bash agent.sh
"""
EXACT = 'echo "SCORE: $(cat size)"; echo METRIC files=1'
NOISY = 'echo "SCORE: $(( $(cat size) * 100 + RANDOM % 50 ))"; echo "METRIC files=$(( $(cat size) == 7 ? 2 : 1 ))"'


def improve_md(*, scope="size", check="", agent="command: bash agent.sh", **commands):
    fields = {"test": "grep -qx '[0-9]*' size", "run": EXACT, "goal": "lower", **commands}
    lines = "".join(f"{key}: {value}\n" for key, value in fields.items() if value)
    return f"# autoimprove: tiny\n## Change\nscope: {scope}\n## Stop\n## Agent\n{agent}\n## Check\n{lines}{check}\n"


def size_project(repo, sizes, *, holdout=False, check="", **settings):
    """A project whose score is the number in the file `size`."""
    if holdout:
        check = f"holdout: echo $(( $(cat size) + $(cat held) ))\nholdout-files: held\n{check}"
    agent = AGENT.format(sizes=" ".join(map(str, sizes)))
    files = {"size": "100\n", "held": "5\n", "notes": "None yet.\n", "agent.sh": agent}
    repo.commit({**files, "improve.md": improve_md(check=check, **settings)})
    return repo


def finished(repo):
    """A noisy score, every status but `kept_equal`, and an earlier run in the archive."""
    sizes = [90, 150, "broken", 7, "stray", "crash", 90, 80, 50]
    size_project(repo, sizes, holdout=True, run=NOISY, check="guard: METRIC files <= baseline")
    repo.cli("--yes", "--rounds", "1")
    repo.cli("--fresh", "--rounds", "8")


def killed(repo):
    """SIGKILL while the agent works on experiment 3, with a torn last line in the journal."""
    size_project(repo, [90, 150, "slow", 50], run=NOISY)
    with repo.start("--yes", "--rounds", "4", env={"HOLD": "1"}) as child:
        wait_for(lambda: list(repo.path.glob(".autoimprove/experiments/002-*")))
        wait_for(lambda: '"experiment": 3' in repo.read(".autoimprove/live.json"))
        child.kill()
    with (repo.path / ".autoimprove/journal.jsonl").open("a") as journal:
        journal.write('{"format": 1, "type": "spe')


def step_open(repo):
    """Step mode, with an edit that is not judged yet, and uncommitted work of the user's."""
    size_project(repo, [], holdout=True)
    repo.write({"notes": "Mine.\n", "untracked": "Mine too.\n"})
    repo.cli("start", "--yes", "--allow-dirty")
    for size in (90, 150):
        repo.write({"size": f"{size}\n"}).cli("try", "-m", f"Write {size}")
    repo.write({"size": "50\n"})


def step_uncollected(repo):
    """Step mode, with a verdict that was reached in the background and not handed over."""
    size_project(repo, [], test="sleep 0.2")
    repo.cli("start", "--yes")
    assert repo.write({"size": "50\n"}).json("try", "-m", "Write 50", "--wait", "0")["pending"]
    wait_for(lambda: json.loads(repo.read(".autoimprove/try.json"))["settled"])


def named_loop(repo):
    """A named loop that met its cap before it passed."""
    repo.commit(
        {"size": "100\n", "agent.sh": AGENT.format(sizes="90 50"), ".autoimprove-loops/small.md": LOOP}
    )
    repo.cli("loop", "small", "--yes", "--rounds", "1", code=4)


def goal_pass(repo):
    size_project(repo, [90, 50], run="test $(cat size) -le 50", goal="pass")
    repo.cli("--yes", "--rounds", "1", code=4)


def judged(repo):
    size_project(repo, [90, 150, 50], run=None, goal=None, score="judge", agent=f"command: {JUDGE}")
    repo.cli("--yes", "--rounds", "2")


def tuned(repo):
    spec = improve_md(test="true", run="echo SCORE: $(cut -d' ' -f1 size)", agent="provider: tune")
    repo.commit({"size": "54  # tune: 50..54\n", "improve.md": spec})
    repo.cli("--yes", "--rounds", "2")


def in_place(repo):
    """Measured in the user's checkout, one run a verdict, with a change that is no worse."""
    size_project(repo, [90, "090", 50], check="workspace: in-place\nruns: 1\nkeep_if_equal: true")
    repo.cli("--yes", "--rounds", "2")


def by_cases(repo):
    """Cases and a second objective, which came with the second release."""
    cases = 'for n in $(seq 40); do echo "CASE $1$n=$(( n * 3 < $(cat size) ))"; done; echo METRIC size=$(cat size)'
    repo.write({"cases.sh": cases})
    check = "also: METRIC size lower"
    size_project(repo, [70, 100, 40], run="bash cases.sh q", check=check).cli("--yes", "--rounds", "2")


def two_nights(repo):
    """In place, with a second night on a newer HEAD, a hint and a later `verify`. These came with format 2."""
    size_project(repo, [90, 150, 80, 50], check="workspace: in-place").cli("--yes", "--rounds", "2")
    repo.commit({"notes": "Newer.\n"})
    repo.cli("hint", "Go lower")
    repo.cli("--again", "--yes", "--rounds", "1")
    repo.cli("verify")


MAKERS = {
    each.__name__.replace("_", "-"): each
    for each in (
        finished,
        killed,
        step_open,
        step_uncollected,
        named_loop,
        goal_pass,
        judged,
        tuned,
        in_place,
        two_nights,
    )
}


def read_whole(repo):
    """All that the reading commands say of the run."""
    log = repo.json("log")
    # `show` does not read a named loop.
    shown = log if (repo.path / ".autoimprove/journal.jsonl").exists() else []
    diffs = [repo.json("show", str(each["id"]))["diff"] for each in shown]
    return {"status": repo.json("status"), "log": log, "diffs": diffs}


def save(repo, target):
    """Workspaces are left out: they hold this machine's paths, and are made again when missing."""
    uncommitted = repo.git("ls-files", "--modified", "--others", "--exclude-standard").splitlines()
    checkout = {
        "branch": repo.git("branch", "--show-current"),
        "files": {n: repo.read(n) for n in uncommitted},
    }
    export = subprocess.run(["git", "fast-export", "--all"], cwd=repo.path, capture_output=True, check=True)
    files = {
        "repository.fast-export": export.stdout,
        "checkout.json": json.dumps(checkout, indent=1).encode(),
        "as-read.json": json.dumps(read_whole(repo), indent=1).encode(),
    }
    for name, folder in _folders(repo).items():
        for file in folder.rglob("*"):
            if file.is_file() and file.name != ".gitignore":
                files[f"{name}/{file.relative_to(folder)}".replace(_key(repo), "KEY")] = file.read_bytes()
    for name, content in files.items():
        content = content.replace(bytes(repo.path), b"@PROJECT@").replace(_saved(repo), b"@SAVED@")
        for local in (repo.path.parent.parent, Path(sys.prefix), Path.cwd()):
            assert bytes(local) not in content, name
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (target / name).write_bytes(content)


def restore(source, repo):
    export = (source / "repository.fast-export").read_bytes()
    subprocess.run(["git", "fast-import", "--quiet"], input=export, cwd=repo.path, check=True)
    checkout = json.loads((source / "checkout.json").read_text())
    repo.git("checkout", "-q", "-f", checkout["branch"])
    repo.write({**checkout["files"], ".autoimprove/.gitignore": "*\n"})
    for name, folder in _folders(repo).items():
        for file in filter(Path.is_file, (source / name).rglob("*")):
            place = folder / str(file.relative_to(source / name)).replace("KEY", _key(repo))
            place.parent.mkdir(parents=True, exist_ok=True)
            content = file.read_bytes().replace(b"@PROJECT@", bytes(repo.path))
            place.write_bytes(content.replace(b"@SAVED@", _saved(repo)))
    return repo


def _folders(repo):
    return {
        "state": repo.path / ".autoimprove",
        "git-dir": repo.path / ".git/autoimprove",
        "confirmations": Path(os.environ["AUTOIMPROVE_HOME"], "confirmations"),
        "saved": Path(os.environ["AUTOIMPROVE_HOME"], "saved"),
    }


def _saved(repo):
    return bytes(_folders(repo)["saved"] / _key(repo))


def _key(repo):
    """A confirmation's file is named after the project's path."""
    return hashlib.sha256(bytes(repo.path.resolve())).hexdigest()[:16]


def losses(released, today, path=""):
    """Where `today` lacks or contradicts something in `released`. An object may gain keys."""
    if isinstance(released, dict) and isinstance(today, dict):
        pairs = [(key, value, today.get(key, "(missing)")) for key, value in released.items()]
    elif isinstance(released, list) and isinstance(today, list) and len(released) == len(today):
        pairs = zip(range(len(today)), released, today, strict=True)
    else:
        return [] if released == today else [f"{path}: was {released!r}, is {today!r}"]
    return [loss for key, old, new in pairs for loss in losses(old, new, f"{path}/{key}")]
