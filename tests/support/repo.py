"""A real git repository, and the installed command run inside it."""

import json
import os
import subprocess
import textwrap
import time
from pathlib import Path


class Repo:
    def __init__(self, path):
        self.path = Path(path)

    @classmethod
    def create(cls, path):
        path.mkdir(parents=True)
        repo = cls(path)
        repo.git("init", "-q", "--template=")
        for folder in ("hooks", "info"):
            (path / ".git" / folder).mkdir()
        (path / ".git/info/exclude").touch()
        (path / ".git/HEAD").write_text("ref: refs/heads/main\n")
        with (path / ".git/config").open("a") as config:
            config.write("[user]\n\tname = Test\n\temail = test@example.invalid\n")
        return repo

    def git(self, *args):
        done = subprocess.run(["git", *args], cwd=self.path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        for name, text in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(text))
        return self

    def read(self, name):
        return (self.path / name).read_text()

    def commit(self, files=None, message="Change"):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "-m", message)
        return self.git("rev-parse", "HEAD")

    def start(self, *args, env=None, **options):
        """Start `autoimprove ARGS` without waiting for it."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            ["autoimprove", *args],
            cwd=self.path,
            env={**os.environ, **(env or {})},
            text=True,
            **{**streams, **options},
        )

    def cli(self, *args, code=0, env=None, stdin=None, timeout_s=240):
        """Run `autoimprove ARGS`, and check its exit code and that it printed no traceback."""
        child = self.start(*args, env=env, stdin=subprocess.PIPE)
        try:
            out, err = child.communicate(stdin or "", timeout=timeout_s)
        finally:
            child.kill()
        assert 'Traceback (most recent call last):\n  File "' + str(Path(__file__).parents[2]) not in err, err
        assert child.returncode == code, f"exit {child.returncode}\n{out}\n{err}"
        done = subprocess.CompletedProcess(args, child.returncode, out, err)
        done.output = out + err
        return done

    def json(self, *args, **options):
        return json.loads(self.cli(*args, "--json", **options).stdout)

    def fingerprint(self):
        """Everything of the user's that a run must leave alone."""
        files = {
            str(path.relative_to(self.path)): path.read_bytes()
            for path in self.path.rglob("*")
            if path.is_file() and not {".git", ".autoimprove"} & set(path.relative_to(self.path).parts)
        }
        views = (
            "rev-parse HEAD",
            "branch --show-current",
            "stash list",
            "config --local -l",
            "ls-files -s -v",
        )
        return files, [self.git(*view.split()) for view in views]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.02)
    return result
