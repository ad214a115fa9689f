"""Readiness: what would leave any gain unverified, however well it is measured."""

import re
from collections.abc import Iterator

from autoimprove.measure.seeds import FIXED_SEED, VARIABLE
from autoimprove.objectives.false_gains.edits import PRINTS, score_labels
from autoimprove.readiness.problem import Problem
from autoimprove.readiness.proofs import looks_like_time
from autoimprove.readiness.subject import Subject
from autoimprove.readiness.try_out import SEED, Tried, score_again
from autoimprove.spec.languages import CODE
from autoimprove.text import some

_TRAINS = re.compile(
    r"torch|tensorflow|keras|sklearn|jax|xgboost|lightgbm|epoch|\.fit\(|learning_rate|\btrain", re.I
)
_DRAWS = re.compile(r"random|\brand\(|manual_seed|PRNGKey|\brng\b", re.I)
_MOST_READ = 2000


def doubts(tried: Tried) -> Iterator[Problem]:
    subject = tried.subject
    if not subject.check.scored or subject.check.metered:
        return
    if scorers := _scorers_in_scope(tried):
        remedy = (
            "`autoimprove eval-init --type ml` writes a protected scorer."
            if trains_a_model(subject, scorers)
            else "Print it from a script outside the scope."
        )
        text = f"{some(scorers, 3)} computes the score and is in scope, so a change could alter how it is scored."
        yield Problem("Eval", text, remedy, "scorer_in_scope", advice=True, items=scorers)
    if seeded := _files_with_one_seed(tried):
        text = (
            f"The score comes from one fixed seed ({some(seeded, 3)}) and ignores {VARIABLE}, "
            "so a gain may be that seed's luck."
        )
        yield Problem("Eval", text, f"Take the seed from {VARIABLE}.", "one_seed", advice=True, items=seeded)


def trains_a_model(subject: Subject, paths: tuple[str, ...]) -> bool:
    return any(map(_TRAINS.search, subject.texts(paths).values()))


def _started(subject: Subject) -> list[str]:
    """The scripts that `run` names."""
    return [path for path in subject.scope.scripts if path.rpartition("/")[2] in (subject.check.run or "")]


def _scorers_in_scope(tried: Tried) -> tuple[str, ...]:
    """Those that hold the score's label on a line that prints, or else are the only scripts that `run` starts."""
    subject = tried.subject
    scope, labels = subject.scope, score_labels(subject.check)

    def printing(paths: list[str]) -> tuple[str, ...]:
        return tuple(
            path
            for path, text in subject.texts(paths[:_MOST_READ]).items()
            if any(PRINTS.search(line) and any(each in line for each in labels) for line in text.splitlines())
        )

    started = _started(subject)
    fixed = [path for path in (*started, *tried.used_by("run")) if scope.refusal(path)]
    if printing(fixed):
        return ()
    # Where a tool's report is read, the label is the tool's, and a line that happens to hold it means nothing.
    sample = tried.trials["run"].sample
    from_a_tool = sample and any(each.tool for each in sample.benchmarks.values())
    found = () if from_a_tool else printing([path for path in scope.files if path in tried.measured])
    return found or (tuple(started) if set(started).isdisjoint(fixed) else ())


def _files_with_one_seed(tried: Tried) -> tuple[str, ...]:
    """Those that draw random numbers, if the score is the same under another seed."""
    subject = tried.subject
    if subject.check.runs == 1 or looks_like_time(tried):
        return ()
    # A test's random inputs are no part of the score.
    sources = [
        path
        for path in (*_started(subject), *subject.scope.files)
        if path.endswith(CODE) and path in tried.measured
    ]
    texts = subject.texts(sources[:_MOST_READ])
    if not (
        seeded := tuple(
            path for path, text in texts.items() if _DRAWS.search(text) and FIXED_SEED.search(text)
        )
    ):
        return ()
    return seeded if score_again(subject, SEED + 1) == tried.score else ()
