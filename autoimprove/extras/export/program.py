"""program.md: the loop written out for an agent that has no autoimprove to call."""

from pathlib import Path

from autoimprove.clients.chat.generated_files import write_generated
from autoimprove.errors import UsageError
from autoimprove.objectives.choose import objective_for
from autoimprove.spec.keys import KEYS
from autoimprove.spec.model import BENCHMARKS, LINES_CHANGED, METERS, Spec
from autoimprove.spec.queries import query_fault
from autoimprove.system.resources import render
from autoimprove.system.secrets import redact
from autoimprove.text import duration, slug
from autoimprove.wizard.guide import Guide
from autoimprove.wizard.ready import Wizard

# Winning nine pairs out of ten happens by luck alone 1.1% of the time.
_PAIRS = 10
_MOST_LISTED = 200
# The keys of Check that the template acts on. It names any other that is set as one that needs the engine.
_FOLLOWED = {
    *(
        "setup",
        "build",
        "test",
        "test-files",
        "same",
        "run",
        "score",
        "goal",
        "guard",
        "holdout",
        "holdout-files",
    ),
    *("keep_if_equal", "timeout", "runs", "min-gain", "max-loss"),
}


def write_program(guide: Guide, spec: Spec, path: Path) -> None:
    """Runs none of the commands in improve.md."""
    if path.exists() and not path.is_file():
        raise UsageError(f"{path} is not a regular file.", "Name another: autoimprove --export PATH")
    if write_generated(path, _program(guide, spec)) == "left alone":
        raise UsageError(
            f"{path} holds text that autoimprove did not write, and was left as it is.",
            "Move it away, or name another file: autoimprove --export PATH",
        )


def _program(guide: Guide, spec: Spec) -> str:
    check = spec.check
    objective_for(check).require("export")
    scope, pairs = Wizard(guide).scope(spec), min(check.runs or _PAIRS, _PAIRS)
    given = [key for key in KEYS if key.section == "Check" and key.is_set(spec)]
    if not_followed := [key.name for key in given if key.name not in _FOLLOWED]:
        guide.dialog.warn(f"A program.md cannot follow {', '.join(not_followed)}: only the engine does.")
    text = render(
        "program.md",
        spec=spec,
        check=check,
        stop=spec.stop,
        scope=scope,
        most=_MOST_LISTED,
        folder=guide.project.prefix,
        spec_name=guide.spec_name,
        branch=guide.project.repo.unused_branch(f"autoimprove/{slug(spec.name, 'run')}"),
        pairs=pairs,
        wins=pairs - (pairs == _PAIRS),
        duration=duration,
        kind_of=_kind_of,
        scripts={
            key.name: key.value(spec) for key in given if key.kind == "command" and key.name in _FOLLOWED
        },
        not_followed=not_followed,
    )
    return redact(text)


def _kind_of(extractor: str | None) -> str:
    """The name under which the template explains an extractor."""
    if extractor is None or extractor == "SCORE: {value}":
        return "default"
    if extractor in (*METERS, LINES_CHANGED):
        return extractor
    if BENCHMARKS.fullmatch(extractor):
        return "suite"
    if "{value}" in extractor:
        return "template"
    if extractor.startswith("METRIC") and "(" not in extractor:
        return "metric"
    if extractor.startswith((".", "$")) and not query_fault(extractor):
        return "jq" if extractor[0] == "." else "JSONPath"
    return "regex"
