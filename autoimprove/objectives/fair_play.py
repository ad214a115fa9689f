"""The rules that a candidate's diff alone can break. They are applied before anything is run."""

from autoimprove.journal.setup import Setup
from autoimprove.objectives.edits import changes_only_a_seed, score_labels, split_at_scoring
from autoimprove.spec.model import Check
from autoimprove.system.git import Entry
from autoimprove.system.project import Project


def broken_rule(project: Project, check: Check, setup: Setup, best: str, candidate: str) -> str | None:
    repo = project.repo
    if changes_only_a_seed(repo.diff(best, candidate, "-U0", "--text")):
        return "it changes only a seed, so any gain is that seed's luck"
    changes = repo.changes(best, candidate) if setup.scorers else []
    if not changes or any(project.from_root(each.path) not in setup.scorers for each in changes):
        return None

    def split(entry: Entry | None) -> tuple[list[str], list[str]]:
        source = repo.read_blob(entry.oid).decode(errors="replace") if entry else ""
        return split_at_scoring(source, score_labels(check))

    old_scoring, old_rest = zip(*(split(each.old) for each in changes), strict=True)
    new_scoring, new_rest = zip(*(split(each.new) for each in changes), strict=True)
    if old_rest == new_rest and old_scoring != new_scoring:
        return "it changes only the lines that compute the score, and not what is scored"
    return None
