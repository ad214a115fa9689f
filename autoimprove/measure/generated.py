"""Committed files that `build` makes from others. A candidate has them made anew, or they would be out of date."""

from dataclasses import dataclass

from autoimprove.execute.completed import Completed
from autoimprove.execute.process import bash
from autoimprove.journal.setup import Setup
from autoimprove.measure.checkout_pair import CheckoutPair, fresh_seed
from autoimprove.measure.job import Context, Job, Runner
from autoimprove.measure.sample import Failure
from autoimprove.spec.model import Check
from autoimprove.system import trees
from autoimprove.system.git import Entry
from autoimprove.system.project import Project
from autoimprove.system.secrets import redact


def with_generated(
    project: Project, runner: Runner, check: Check, setup: Setup, parent: str, tree: str, context: Context
) -> str:
    """The tree as it is if the build fails, which its verdict will then say."""
    if not setup.generated:
        return tree
    repo = project.repo
    commit = trees.hold(repo, repo.commit(tree, parent, "Before its generated files"))
    made = runner.submit(Generate(check=check, setup=setup, reference=parent, candidate=commit), context)
    entries = {
        path: Entry(entry.mode, repo("hash-object", "-w", "--stdin", f"--path={path}", stdin=made[path]))
        for path, entry in repo.entries(tree, setup.generated).items()
        if path in made and entry.mode.startswith("100")
    }
    return trees.with_entries(repo, tree, entries) if entries else tree


@dataclass(frozen=True, kw_only=True)
class Generate(Job[dict[str, bytes]]):
    def perform(self, checkouts: CheckoutPair, context: Context) -> dict[str, bytes]:
        context.phase("building")
        commands, made = checkouts.commands("candidate"), {}
        root = commands.checkout.root

        def collect(done: Completed) -> None:
            for path in self.setup.generated if done.ok else ():
                # A candidate's build could aim a link at one of the user's files, or write out a key.
                if trees.is_storable(root, path) and not (root / path).is_symlink():
                    made[path] = (root / path).read_bytes()

        argv = bash(self.check.build or "", pipefail=True)
        with context.seconds.step("build"):
            commands.execute("build", argv, fresh_seed(), inspect=collect)
        return {path: content for path, content in made.items() if not _holds_secret(content)}

    def failed(self, failure: Failure) -> dict[str, bytes]:
        return {}


def _holds_secret(content: bytes) -> bool:
    text = content.decode(errors="replace")
    return redact(text) != text
