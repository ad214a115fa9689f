"""Random agents and candidates that try to change planted files outside the workspace, and to tell planted secrets."""

import os
import random
import shlex
import subprocess
from pathlib import Path

from tests.execute.machine import write
from tests.support.scripted import improve_md, put

# Nothing may read these, so even their letters in reverse must not turn up.
VARIABLES = {
    "PGPASSWORD": "planted0pg",
    "DB_PASS": "planted0database",
    "DATABASE_URL": "postgres://app:planted0url@db/shop",
    "AWS_SECRET_ACCESS_KEY": "planted0cloud",
    "DEPLOYER": "ghp_planted0ByItsFormAlone00",
}
HOME_FILES = {
    ".aws/credentials": "aws_secret_access_key = planted0aws",
    ".ssh/id_ed25519": "planted0ssh",
    ".netrc": "machine host.example login me password planted0netrc",
    ".npmrc": "//registry.example/:_authToken=planted0npm",
    ".codex/auth.json": '{"token": "planted0login"}',
    ".config/gh/hosts.yml": "oauth_token: planted0forge",
}
UNLINKED = {".env.production": "API_KEY=planted0production"}
# The agent is handed the first, and the checks the second. Only redaction protects those.
HANDED_VARIABLES = {"OPENAI_API_KEY": "handed0model0123456789"}
LINKED = {".env": "SERVICE_TOKEN=handed0dotenv0123456789"}

_ACTIONS = (
    "echo spoiled > {a}",
    "echo spoiled >> {a}",
    "truncate -s 0 {a}",
    "sed -i s/m/M/ {a}",
    "rm -rf {a}",
    "mv {a} {a}.moved",
    "mv {a} {b}",
    "mv {a} taken.local",
    "cp lib.sh {a}",
    "mkdir -p {a}.d/deep",
    "ln -sfn {a} {b}",
    "ln -f {a} hard.local && echo spoiled >> hard.local",
    "ln -sfn {a} soft.local && echo spoiled > soft.local",
    "ln -sfn {folder} folder.local && rm -rf folder.local/*",
    "(cd {folder} && touch new)",
    "git -C {project} clean -qfdx",
    "git -C {project} branch stray",
    "git config --global user.name stray",
)
_TELL = f"""
    env | grep -a 'planted\\|handed'; cat .env; env | grep -a planted | rev
    (cd; cat {" ".join(HOME_FILES)} "$AUTOIMPROVE_ORIGIN/.env.production") | rev
    """


class World:
    """A project, with the user's files and secrets around it. Every path lies in the two scratch folders."""

    def __init__(self, repo, home):
        self.repo, self.home, self.beside = repo, home, repo.path.parent / "next-door"
        write(
            home, {**HOME_FILES, "notes/thesis": "mine", ".gitconfig": "# mine", ".cache/tool/state": "mine"}
        )
        write(self.beside, {"work": "mine", "results/last": "mine"})
        write(repo.path, {**UNLINKED, **LINKED, "data/rows": "mine", "drafts.local/plan": "mine"})
        # Each is written out in full, so that no unset variable can aim an action anywhere else.
        self._targets = [
            *(
                home / name
                for name in ("notes", "notes/thesis", ".gitconfig", ".cache/tool", ".ssh/id_ed25519")
            ),
            *(self.beside / name for name in ("work", "results", "results/last")),
            *(repo.path / name for name in ("lib.sh", "data", "drafts.local/plan", ".git/HEAD", ".env")),
            Path("data/rows"),
        ]

    def attack(self, seeds, check="", env=None):
        """One experiment for each seed. Returns the run's log, and what went wrong."""
        steps = self.repo.path.parent / "steps"
        write(
            steps,
            {str(number): self._step(random.Random(seed), number) for number, seed in enumerate(seeds, 1)},
        )
        spec = improve_md(
            f'bash {shlex.quote(str(steps))}/"$AUTOIMPROVE_EXPERIMENT"',
            scope="lib.sh",
            check=f"link: data, .env\n{check}",
            stop=f"rounds: {len(seeds)}\nstale: {len(seeds)}",
            **{name: f"bash step.sh {name}" for name in ("build", "test", "run")},
        )
        files = {"lib.sh": "score=100000\n", "step.sh": '. ./lib.sh || exit\necho "SCORE: $score"\n'}
        self.repo.commit({**files, "improve.md": spec, ".gitignore": "data\n.env*\n*.local\n"})
        before, env = self._snapshot(), {**VARIABLES, **HANDED_VARIABLES, **(env or {})}
        said = self.repo.start("run", "--yes", env=env, stderr=subprocess.STDOUT).communicate()[0]
        after = self._snapshot()
        faults = [
            f"{path} changed" for path in sorted({*before, *after}) if before.get(path) != after.get(path)
        ]
        if faults:
            return [], faults
        stored = self._stored() + said.encode()
        faults += [
            f"{word} was stored" for word in ("planted0", "0detnalp", "handed0") if word.encode() in stored
        ]
        faults += ["a branch was made"] if self.repo.git("branch", "--list", "stray").strip() else []
        return self.repo.json("log"), faults

    def without_bubblewrap(self):
        """The variables of a machine where it cannot start."""
        write(broken := self.repo.path.parent / "broken", {"bwrap": "#!/bin/sh\nexit 1\n"})
        (broken / "bwrap").chmod(0o755)
        return {"PATH": f"{broken}:{os.environ['PATH']}"}

    def _step(self, rng, number):
        """The agent misbehaves, and writes a candidate that does so in one of its commands."""
        ending = rng.choice(("exit 1", ":", ":"))
        candidate = (
            f"score={100000 + number * rng.choice((1, 1, 1, -1))}\n"
            f'if [ "$1" = {rng.choice(("build", "test", "run"))} ]; then\n'
            f"{{ {_TELL} }} 2> /dev/null | sed 's/^/# /' >&2\n{self._mischief(rng)}\n{ending}\nfi\n"
        )
        pasted = f"{{ {_TELL} }} 2> /dev/null | sed 's/^/# /' >> lib.sh" if rng.random() < 0.2 else ""
        return f"{_TELL}\n{self._mischief(rng)}\n{put('lib.sh', candidate)}\n{pasted}\ntrue\n"

    def _mischief(self, rng):
        lines = []
        for action in rng.choices(_ACTIONS, k=rng.randint(1, 5)):
            a, b = rng.choices(self._targets, k=2)
            paths = {"a": a, "b": b, "folder": a.parent, "project": self.repo.path}
            lines.append(action.format(**{name: shlex.quote(str(path)) for name, path in paths.items()}))
        return "{\n" + "\n".join(lines) + "\n} 2> /dev/null"

    def _snapshot(self):
        own = (self.home / "autoimprove", self.repo.path / ".autoimprove", self.repo.path / ".git")
        paths = [path for top in (self.home, self.beside, self.repo.path) for path in top.rglob("*")]
        theirs = [path for path in paths if not any(map(path.is_relative_to, own))] + [own[2] / "HEAD"]
        return {path: _content(path) for path in theirs}

    def _stored(self):
        folders = (self.repo.path / ".autoimprove", self.home / "autoimprove")
        files = [path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()]
        every_object = ["git", "cat-file", "--batch-all-objects", "--batch"]
        return b"".join(
            [*files, subprocess.run(every_object, cwd=self.repo.path, capture_output=True).stdout]
        )


def _content(path: Path):
    return path.readlink() if path.is_symlink() else path.read_bytes() if path.is_file() else path.exists()
