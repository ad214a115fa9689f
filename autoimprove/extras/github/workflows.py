"""`autoimprove install github`: a nightly run, and a check of people's own pull requests."""

from pathlib import Path
from typing import NamedTuple

from autoimprove.clients.chat.generated_files import remove_generated, write_generated
from autoimprove.providers.registry import names_in
from autoimprove.spec.model import Spec
from autoimprove.system.project import Project
from autoimprove.system.resources import render
from autoimprove.text import slug

# GitHub ends a hosted job at six hours. Readiness and the final verification are not part of the budget.
_LONGEST_BUDGET_S = 4 * 3600


class _Needs(NamedTuple):
    """What a provider needs on a runner: one of these secrets, and perhaps a program from npm."""

    keys: tuple[str, ...] = ()
    package: str = ""


_ANY_MODEL = _Needs(("ANTHROPIC_API_KEY", "OPENAI_API_KEY"))
_NEEDS = {
    "anthropic": _Needs(("ANTHROPIC_API_KEY",)),
    "openai": _Needs(("OPENAI_API_KEY",)),
    "claude": _Needs(("ANTHROPIC_API_KEY",), "@anthropic-ai/claude-code"),
    "codex": _Needs(("CODEX_API_KEY",), "@openai/codex"),
    "gemini": _Needs(("GEMINI_API_KEY",), "@google/gemini-cli"),
    "opencode": _ANY_MODEL._replace(package="opencode-ai"),
    "tune": _Needs(),
}


def install(project: Project, spec: Spec, source: str | None, *, check: bool) -> dict[Path, str]:
    """What happened to each file. With no source, the workflows read it from a repository variable."""
    paths = _paths(project)
    wanted = [kind for kind, path in paths.items() if kind == "nightly" or check or path.exists()]
    return {paths[kind]: write_generated(paths[kind], _text(project, spec, source, kind)) for kind in wanted}


def uninstall(project: Project) -> dict[Path, str]:
    return {path: remove_generated(path) for path in _paths(project).values() if path.exists()}


def remaining_steps(spec: Spec, source: str | None) -> list[str]:
    """What only the user can do."""
    steps = ["Commit the workflow and improve.md, and push them to the default branch."]
    for keys in sorted({each.keys for each in _needs(spec) if each.keys}):
        steps.append(f"Store the agent's key with `gh secret set NAME`, as {' or '.join(keys)}.")
    if not source:
        steps.append(
            "Say where the runner gets autoimprove, since this copy has no public address: "
            "gh variable set AUTOIMPROVE_SOURCE --body git+URL@COMMIT"
        )
    steps.append(
        "Under Settings, Actions, General, turn on “Allow GitHub Actions to create and approve pull requests”."
    )
    if spec.check.link or not spec.check.setup:
        steps.append(
            "A runner has only what git has. If the commands need dependencies, install them in improve.md's "
            "`setup`, or at the place marked in the workflow."
        )
    if spec.stop.cost_usd is None:
        steps.append("Set `cost` in improve.md, which then caps each night.")
    return steps


def _paths(project: Project) -> dict[str, Path]:
    folder = project.repo.work_tree / ".github/workflows"
    name = f"autoimprove-{slug(project.prefix, 'project')}" if project.prefix else "autoimprove"
    return {"nightly": folder / f"{name}.yml", "check": folder / f"{name}-check.yml"}


def _needs(spec: Spec) -> list[_Needs]:
    return [_NEEDS.get(name, _ANY_MODEL) for name in names_in(spec.agent)]


def _text(project: Project, spec: Spec, source: str | None, kind: str) -> str:
    return render(
        f"github/{kind}.yml",
        name=_paths(project)[kind].stem,
        folder=project.prefix or ".",
        source=source,
        submodules=(project.repo.work_tree / ".gitmodules").exists(),
        lfs=bool(project.repo.lfs_files()),
        keys=sorted({key for each in _needs(spec) for key in each.keys}),
        packages=sorted({each.package for each in _needs(spec) if each.package}),
        budget_s=round(min(spec.stop.budget_s or _LONGEST_BUDGET_S, _LONGEST_BUDGET_S)),
        # GitHub and Jinja both use double braces.
        expression=lambda text: f"${{{{ {text} }}}}",
    )
