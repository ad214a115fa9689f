"""What a drafting agent is told."""

import shutil
from collections.abc import Sequence

from autoimprove.readiness.problem import Problem
from autoimprove.system.resources import render
from autoimprove.system.secrets import redact
from autoimprove.wizard.init.kinds import WORKFLOW
from autoimprove.wizard.init.stack import stack_of
from autoimprove.wizard.init.survey import Survey

_MOST_LISTED = 150
_MOST_TO_READ = 12
_DESCRIPTIONS = (
    r"^(readme|contributing|agents|claude)(\.\w+)?$|^(package\.json|pyproject\.toml|setup\.py|Cargo\.toml|go\.mod"
    r"|CMakeLists\.txt|meson\.build|(GNU)?makefile|justfile|pom\.xml|build\.gradle(\.kts)?|\.travis\.yml)$"
)
_TOOLS = (
    "python3 uv poetry pdm node npm pnpm yarn bun go cargo cargo-clippy rustfmt cc c++ clang make cmake meson "
    "ninja just java mvn gradle dotnet ruby bundle php hyperfine"
)


def files_to_read(survey: Survey) -> list[str]:
    """Those that say what the project is, and how it is built and tested."""
    return [*survey.named(_DESCRIPTIONS), *survey.named(WORKFLOW)][:_MOST_TO_READ]


def drafting_brief(
    survey: Survey,
    wish: str,
    problems: Sequence[Problem] = (),
    *,
    drafted: Sequence[str] = (),
    turns_left: int | None = None,
) -> str:
    """`drafted` names the files of the last draft. `turns_left` is None in a chat, which has no cap."""
    text = render(
        "drafting/brief.md",
        wish=wish,
        stack=stack_of(survey),
        tools=list(filter(shutil.which, _TOOLS.split())),
        to_read=files_to_read(survey),
        files=survey.files[:_MOST_LISTED],
        unlisted=max(0, len(survey.files) - _MOST_LISTED),
        problems=problems,
        drafted=drafted,
        turns_left=turns_left,
    )
    return redact(text)
