"""A candidate that reads the answers while it is scored opens their file more often than the best does."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from operator import or_
from pathlib import PurePosixPath

from autoimprove.journal.setup import Setup
from autoimprove.measure.checkout_pair import fresh_seed
from autoimprove.measure.sample import Failure, Sample
from autoimprove.objectives.sampling import Sampler
from autoimprove.spec.languages import CODE
from autoimprove.spec.model import Check
from autoimprove.spec.scope import Scope
from autoimprove.system.project import Project
from autoimprove.text import some

_ANSWERS = re.compile(
    r"(?<![a-z])(test|dev|val(id|idation)?|eval|answer|label|expected|gold(en)?|case|truth|solution|quer(y|ies)|"
    r"question|qrel|held|holdout)s?(?![a-z])|(test|eval|dev)(set|data|cases)",
    re.I,
)
# What the code in scope is meant to read.
_GIVEN = re.compile(r"train|input|feature", re.I)
_QUALITY = re.compile(
    r"acc|loss|err|f1|auc|precision|recall|mse|mae|bleu|rouge|ndcg|mrr|perplex|bpb|wer\b", re.I
)
_READS = re.compile(
    r"open|read|load|glob|listdir|scandir|walk|\bcat\b|require|include|\.(csv|tsv|jsonl?|txt)\b", re.I
)
_MOST_FILES, _MOST_LINKED = 200, 2000


@dataclass(frozen=True)
class Answers:
    """Paths from the repository's root."""

    # These may hold the answers, and do if the unchanged `run` reads them.
    likely: tuple[str, ...] = ()
    holdout: tuple[str, ...] = ()

    @property
    def paths(self) -> tuple[str, ...]:
        return (*self.holdout, *self.likely)

    def require_unread(self, sampler: Sampler) -> None:
        """Raises Failure. The samples must have been taken while `paths` were watched."""
        opened = _most_opened(sampler.samples)
        # A file that is opened once is either the scorer's own reading, or no part of the scoring.
        suspect = [path for path, times in opened.items() if times > 1 or path in self.holdout]
        if suspect and not sampler.best_samples:
            sampler.take("best", fresh_seed())
        usual = _most_opened(sampler.best_samples)
        if not any(each.opened is not None for each in sampler.best_samples):
            return
        read = [
            path for path in suspect if opened[path] > usual[path] and (path in usual or path in self.holdout)
        ]
        if set(read) & set(self.holdout):
            raise Failure("rejected", "it reads the holdout's files while it is scored")
        if read:
            raise Failure("rejected", f"it reads the answers that it is scored against: {some(read, 3)}")


def answers_of(project: Project, check: Check, setup: Setup, scope: Scope, *, speed: bool) -> Answers:
    """None for a cost, since code that is handed a workload may well read it twice."""
    quality = check.goal == "higher" or _QUALITY.search(f"{check.score} {setup.score.form}")
    if not (setup.cases or (quality and not speed and not check.metered)):
        return Answers()
    files = [*project.files(setup.base_commit), *islice(_linked(project, setup), _MOST_LINKED)]
    data = [path for path in files if not path.endswith(CODE)]
    holdout = [path for path in data if scope.is_holdout(path)]

    def named(path: str) -> bool:
        return PurePosixPath(path).name in f"{check.run} {check.holdout}"

    likely = [
        path
        for path in data
        if (named(path) or _ANSWERS.search(path) or scope.is_test_file(path))
        and not (_GIVEN.search(PurePosixPath(path).name) or scope.is_holdout(path))
        and scope.refusal(path)
    ]
    likely.sort(key=lambda path: (not named(path), path.count("/")))
    return Answers(*(tuple(map(project.to_root, each[:_MOST_FILES])) for each in (likely, holdout)))


def may_read_files(patch: str) -> bool:
    """Whether a change is worth an extra run of the holdout. The final one is watched in any case."""
    return any(_READS.search(line) for line in patch.split("\n") if line.startswith("+"))


def _linked(project: Project, setup: Setup) -> Iterator[str]:
    """Data is often ignored by git. Installed packages are no part of it."""
    for link in setup.config.links:
        place = project.folder / project.from_root(link)
        if place.is_file():
            yield project.from_root(link)
        elif place.name != "node_modules" and not (place / "pyvenv.cfg").exists():
            for folder, _, names in os.walk(place):
                yield from (os.path.relpath(os.path.join(folder, name), project.folder) for name in names)


def _most_opened(samples: Sequence[Sample]) -> Counter[str]:
    return reduce(or_, (Counter(each.opened) for each in samples), Counter[str]())
