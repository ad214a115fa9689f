"""For each type of project, a first draft with this project's own paths and commands."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from autoimprove.wizard.init import docker, k8s, kinds
from autoimprove.wizard.init.draft import Draft
from autoimprove.wizard.init.layout import brief_entries, own_files
from autoimprove.wizard.init.stack import Stack
from autoimprove.wizard.init.stacks.python import script_command
from autoimprove.wizard.init.survey import Survey

_EVAL_SCRIPT = r"^(scripts/|evals?/)?(run_)?eval(uate|s|uation)?\.(py|[cm]?js|sh)$"
_BUILD_SETTINGS = (
    r"^((GNU)?makefile|justfile|pytest\.ini|tox\.ini|pyproject\.toml|setup\.cfg|package\.json|tsconfig\.json|"
    r"Cargo\.toml|CMakeLists\.txt|build\.gradle(\.kts)?|pom\.xml|\w+\.config\.[cm]?[jt]s)$"
)


def first_draft(kind: str, survey: Survey, stack: Stack) -> Draft:
    base = Draft(
        scope=stack.sources or ("src/",),
        test=stack.test,
        test_files=stack.test_files if stack.test else (),
        setup=stack.setup,
        build=stack.prepare,
        link=stack.link,
    )
    return _RECIPES[kind](base, survey, stack) if kind in _RECIPES else base


def _ml(draft: Draft, survey: Survey, stack: Stack) -> Draft:
    script = own_files(survey, r"(^|/)(pre)?train[^/]*\.py$", "train.py")[0]
    models = survey.named(r"^(src/)?(\w+/)?models?\.py$")
    draft = replace(draft, scope=(script, *models), run=script_command(survey, script))
    # Training is too slow to run just to see what it prints.
    printed = re.search(
        r"""(?:print|info|log)\(.*?\b((?:val(?:id|idation)?|eval|test)[_ ](bpb|loss|ppl|acc(?:uracy)?|f1|auc))"""
        r"""(?=[:= ]+(?:\{|%|["'],))""",
        survey.text(script),
    )
    if survey.has(script) and not printed:
        return draft
    label, metric = printed.groups() if printed else ("val_loss", "loss")
    lower = metric in ("bpb", "loss", "ppl")
    return replace(draft, score=rf"{label}[:=\s]+([\d.]+)", goal="lower" if lower else "higher")


def _evaluated(scope_pattern: str, draft: Draft, survey: Survey, stack: Stack) -> Draft:
    """A type that needs labelled cases: the project's own eval script, or none yet."""
    scripts = survey.named(_EVAL_SCRIPT)
    # A grader such as evals/rag.py has the words of the code that it grades.
    grading = {*scripts, *survey.named(r"^evals?(_\d+)?/")}
    files = [path for path in own_files(survey, scope_pattern) if path not in grading]
    files = [path for path in files if not kinds.is_documentation(survey, path)]
    run = script_command(survey, scripts[0]) if scripts else None
    return replace(draft, scope=brief_entries(files) or draft.scope, run=run)


def _frontend(draft: Draft, survey: Survey, stack: Stack) -> Draft:
    script = str(survey.package_json("scripts").get("build", ""))
    output = ".next/static" if "next " in script else "build" if "react-scripts" in script else "dist"
    # Hashed bundles of earlier builds would be counted too.
    clear = f"rm -rf {output} && {stack.build or 'npm run build'} >&2"
    bundles = rf"find {output} -type f \( -name '*.js' -o -name '*.mjs' -o -name '*.css' \)"
    return replace(
        draft,
        scope=(*draft.scope, *survey.named(r"^(vite|webpack|rollup|next|astro)\.config\.\w+$")),
        run=f'{clear} && echo "gzip_bytes: $({bundles} -exec gzip -9nc {{}} + | wc -c)"',
        score=r"gzip_bytes: +(\d+)",
        goal="lower",
        guards=(r"gzip_bytes: +(\d+) > 0",),
    )


def _ci(draft: Draft, survey: Survey, stack: Stack) -> Draft:
    steps = [step for step in (stack.build, stack.test) if step] or ["make"]
    return replace(
        draft,
        scope=tuple(survey.named(_BUILD_SETTINGS)) or draft.scope,
        context=brief_entries(survey.named(kinds.WORKFLOW)),
        build=None,
        run=" && ".join(steps).replace("go test ", "go test -count=1 "),
        score="wall-time",
        goal="lower",
        guards=(r"(\d+) pass(?:ed|ing) >= baseline",) if stack.test and "go test" not in stack.test else (),
    )


_RECIPES: dict[str, Callable[[Draft, Survey, Stack], Draft]] = {
    "perf": lambda draft, survey, stack: replace(draft, run=stack.bench),
    "ml": _ml,
    "automl": partial(_evaluated, r"(^|/)(train|model|features?|pipeline|preprocess)[^/]*\.py$"),
    "rag": partial(_evaluated, r"(^|[/_])(rag|retriev|chunk|embed|rerank|search)[^/]*\.(py|[jt]s)$"),
    "prompt": partial(_evaluated, kinds.PROMPT),
    "skill": partial(_evaluated, kinds.SKILL),
    "image": partial(_evaluated, rf"{kinds.PROMPT}|(^|/)(generate|pipeline)[^/]*\.py$"),
    "frontend": _frontend,
    "ci": _ci,
    "docker": lambda draft, survey, stack: docker.recipe(survey),
    "k8s": lambda draft, survey, stack: k8s.recipe(survey),
}
