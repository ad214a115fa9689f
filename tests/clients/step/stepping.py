"""The tiny project, worked on in step mode."""

import shlex

from autoimprove.system.store import Store
from tests.support import scripted
from tests.support.repo import wait_for

BRANCH = "autoimprove/tiny"


def project(repo, stop="rounds: 20", check="", test="", **settings):
    """The checkout is the subject, so one run of one shell command gives each verdict."""
    check = f"runs: 1\nprofile: off\n{check}"
    return scripted.light_project(repo, [], stop=stop, check=check, test=test, **settings)


def opened(repo, **settings):
    project(repo, **settings).cli("start", "--yes")
    return repo


def attempt(repo, cost=None, *flags, code=0, env=None, **options):
    if cost is not None:
        repo.write({"lib.py": scripted.lib(cost, **options)})
    return repo.json("try", "-m", f"Cost {cost}", *flags, code=code, env=env)


def branch(repo):
    return repo.git("branch", "--show-current")


def recover(repo, notes, holding, code=0):
    """Run, as printed, the recovery command of the note that mentions `holding`."""
    (note,) = [each for each in notes if holding in each]
    repo.cli(*shlex.split(note.rpartition(": autoimprove ")[2]), code=code)


class Gate:
    """A `test` command that waits while the gate is shut."""

    def __init__(self, repo):
        self._repo = repo
        self._shut, self._reached = repo.path.parent / "shut", repo.path.parent / "reached"
        waiting = f"while [ -e {self._shut} ]; do touch {self._reached}; sleep 0.05; done"
        self.command = f"{waiting}; grep -q 'def double' lib.py"

    def hold(self, cost):
        """Leave a `try` of this cost waiting in the background."""
        self._shut.touch()
        answer = attempt(self._repo, cost, "--wait", "0")
        wait_for(self._reached.exists)
        return answer

    def open(self):
        self._shut.unlink()

    def wait(self):
        wait_for(lambda: not Store(self._repo.path).is_locked())

    def holder(self):
        return int(self._repo.read(".autoimprove/lock"))
