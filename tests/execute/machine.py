"""A user's home folder and project, and commands run there directly in a workspace."""

import os
import shutil
import subprocess
from dataclasses import replace

import pytest

from autoimprove.execute import bubblewrap, landlock
from autoimprove.execute.isolated import IsolatedCheckout
from autoimprove.execute.process import bash
from autoimprove.spec.grants import parse_grant
from autoimprove.system.checkout_config import CheckoutConfig
from autoimprove.system.project import Project


def _bubblewrap(mounter):
    found = bubblewrap.find(os.environ["PATH"])
    if not isinstance(found, bubblewrap.Bubblewrap):
        return None
    usage = subprocess.run([found.program, "--help"], capture_output=True, text=True).stdout
    # Before version 0.11 it mounts no layers itself, and then there is nothing more to test.
    return replace(found, mounter=mounter) if mounter != "bubblewrap" or "--tmp-overlay" in usage else found


EXECUTORS = {
    "our layers": lambda: _bubblewrap("autoimprove"),
    "bubblewrap's layers": lambda: _bubblewrap("bubblewrap"),
    "no layers": lambda: _bubblewrap("nobody"),
    "Landlock": lambda: landlock.find(""),
}
with_layers = pytest.mark.parametrize("executor", ["our layers", "bubblewrap's layers"], indirect=True)
needs_bubblewrap = pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def grants(*texts):
    return tuple(map(parse_grant, texts))


class Machine:
    def __init__(self, repo, home):
        self.repo, self.home = repo, home
        repo.commit({"lib.txt": "1\n", ".gitignore": "data\n.env\n*.local\n"})

    def checkout(self, name="w", **config):
        self.project = Project(self.repo.path)
        checkout = IsolatedCheckout(self.project, CheckoutConfig(**config), name)
        checkout.load(self.project.repo.head())
        return checkout


def run(checkout, command, role="check", **options):
    return checkout.run(bash(command), role=role, **options)


def output(checkout, command, role="check", **options):
    done = run(checkout, command, role, **options)
    assert done.ok, done.tail()
    return done.stdout.strip()
