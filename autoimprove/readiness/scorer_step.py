"""Readiness: a file in scope that prints the score could print any score."""

import re

from autoimprove.spec.model import Spec
from autoimprove.spec.scope import Scope
from autoimprove.text import some
from autoimprove.wizard.guide import Guide

_PRINTS = re.compile(r"print|echo|console\.|write|log|puts|cout|fmt\.|json\.dump", re.I)
_TRAINS = r"torch|tensorflow|keras|sklearn|jax|xgboost|lightgbm|epoch|\.fit\(|learning_rate|\btrain"


def scorers_in_scope(guide: Guide, spec: Spec, scope: Scope, commit: str) -> list[str]:
    """Those that hold the score's label on a line that prints, or else are the only scripts that `run` starts."""
    check, project = spec.check, guide.project
    if not check.scored or check.metered:
        return []
    words = re.findall(r"[A-Za-z_]\w+", re.sub(r"\\.|\{value\}|\(\?P<\w+>|^METRIC", " ", check.score or ""))
    labels = [max(words, key=len)] if words else ["SCORE:", "METRIC ", "CASE "]
    started = [path for path in scope.scripts if path.rpartition("/")[2] in (check.run or "")]
    fixed = [path for path in scope.scripts if scope.refusal(path)]

    def printing(paths: list[str]) -> list[str]:
        patterns = [part for label in labels for part in ("-e", label)]
        found = (
            project.repo.maybe(
                "grep", "-z", "-I", "-F", *patterns, commit, "--", *map(project.to_root, paths[:2000])
            )
            if paths
            else ""
        )
        rows = (row.partition(":")[2].partition("\0") for row in (found or "").split("\n"))
        return list(dict.fromkeys(project.from_root(path) for path, _, line in rows if _PRINTS.search(line)))

    if printing([path for path in fixed if path in started]):
        return []
    return printing(list(scope.files)) or (started if not set(started) & set(fixed) else [])


def caveat(paths: list[str]) -> str:
    return (
        f"{some(paths, 3)} computes the score and is in scope, so a change may have altered how it is scored."
    )


def trains_a_model(guide: Guide, paths: list[str], commit: str) -> bool:
    project = guide.project
    return bool(
        project.repo.maybe("grep", "-l", "-i", "-E", _TRAINS, commit, "--", *map(project.to_root, paths))
    )
