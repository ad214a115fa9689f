"""Checkouts of a baseline and a candidate, with no run around them."""

from autoimprove.journal.baseline import Baseline
from autoimprove.journal.setup import Setup
from autoimprove.measure.checkout_pair import CheckoutPair
from autoimprove.measure.job import Context
from autoimprove.measure.local_runner import LocalRunner
from autoimprove.measure.untested import untested_lines
from autoimprove.spec.grants import Grant
from autoimprove.spec.model import Check
from autoimprove.stats.evidence import Noise
from autoimprove.system.checkout_config import CheckoutConfig
from autoimprove.system.project import Project


class Sides:
    """Commands may write beside the repository, where `$LOG` is for them to note their executions."""

    def __init__(self, repo, files, *, test_builds=False, sandbox="auto", **check):
        self.repo, self.log = repo, repo.path.parent / "log"
        self.log.touch()
        self.check = Check(**{key: _with_log(value, self.log) for key, value in check.items()})
        self.base = repo.commit({".gitignore": "__pycache__/\n", **files})
        config = CheckoutConfig(sandbox=sandbox, allow=(Grant("write", str(repo.path.parent)),))
        self.setup = Setup(self.base, "improve.md", config, test_builds=test_builds)

    def candidate(self, files):
        self.repo.git("checkout", "-q", "--detach", self.base)
        return self.repo.commit(files)

    def stage(self, candidate=None, name="m001"):
        checkouts = CheckoutPair(Project(self.repo.path), self.check, self.setup, name)
        checkouts.stage(self.base, candidate or self.base)
        return checkouts

    def untested(self, commit):
        project = Project(self.repo.path)
        quick = Baseline(noise=Noise(exact=True, relative=True, scale=0.0, run_s=0.0))
        runner, commits = LocalRunner(project), (self.base, commit)
        return untested_lines(project.repo, runner, self.check, self.setup, commits, quick, Context())

    def logged(self):
        """What was noted since the last call."""
        lines = self.log.read_text().split()
        self.log.write_text("")
        return lines


def _with_log(value, log):
    return value.replace("$LOG", f"'{log}'") if isinstance(value, str) else value
