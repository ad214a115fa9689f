"""The twelve types of project, and the signs of each."""

import difflib
import re
from dataclasses import dataclass

from autoimprove.errors import UsageError
from autoimprove.text import one_line
from autoimprove.wizard.init.stack import Stack
from autoimprove.wizard.init.survey import CODE, Survey, is_check

KINDS = {
    "perf": "faster code",
    "ml": "a better training run",
    "automl": "a more accurate model on tabular data",
    "rag": "better retrieval",
    "prompt": "a more accurate prompt",
    "skill": "an agent skill that works and triggers rightly",
    "image": "better generated images",
    "docker": "a smaller container image",
    "k8s": "a cheaper Kubernetes deployment",
    "sql": "faster queries",
    "frontend": "a smaller bundle",
    "ci": "a faster build and test run",
}
DOCKERFILE = r"(^|/)(Dockerfile(\.\w+)?|Containerfile|\w+\.Dockerfile)$"
WORKFLOW = r"^\.github/workflows/.*\.ya?ml$|^\.gitlab-ci\.yml$|^\.circleci/config\.yml$|^Jenkinsfile$"
PROMPT = r"(^|/)prompts?/.*\.(txt|md|j2|jinja2?|ya?ml)$|prompt[^/]*\.(txt|md|j2|jinja2?)$|\.prompty?$"
SKILL = r"(^|/)SKILL\.md$"
WORKLOAD = r"^kind: *(Deployment|StatefulSet)\b"
_DOCUMENT = re.compile(r"(?i)(^|/)(docs?/|(readme|change(log|s)|history|licen[sc]e|contributing)[^/]*$)")
_MANIFESTS = ("package.json", "pyproject.toml", "setup.py", "Cargo.toml", "go.mod")


@dataclass(frozen=True)
class _Sign:
    kind: str
    weight: int
    path: str
    text: str | None = None


def _imports(names: str) -> str:
    return rf"^\s*(import|from) +({names})\b"


# Plain code weighs 2 and a benchmark 4, so a stray Dockerfile or workflow never outranks them.
_SIGNS = (
    _Sign("ml", 3, r"\.py$", _imports("torch|tensorflow|keras|jax|flax|lightning|mlx")),
    _Sign("ml", 3, r"(^|/)(pre)?train[^/]*\.py$"),
    _Sign("automl", 7, r"\.py$", _imports("sklearn|xgboost|lightgbm|catboost|autogluon")),
    _Sign(
        "rag", 7, r"\.py$", _imports("chromadb|faiss|llama_index|qdrant_client|pinecone|rank_bm25|lancedb")
    ),
    _Sign("rag", 3, r"(^|[/_])(rag|retriev\w+)[/._]"),
    _Sign("prompt", 4, PROMPT),
    _Sign("prompt", 1, r"\.py$", _imports("openai|anthropic|litellm|dspy")),
    _Sign("skill", 6, r"^(skills/)?([^./][^/]*/)?SKILL\.md$"),
    _Sign("skill", 1, SKILL),
    _Sign("image", 8, r"\.py$", _imports("diffusers") + r"|\.images\.generate\("),
    _Sign("docker", 2, DOCKERFILE),
    _Sign("k8s", 3, r"\.ya?ml$", WORKLOAD),
    _Sign("sql", 3, r"^(?!.*(migrat|schema|seed)).*\.sql$"),
    _Sign(
        "frontend", 5, r"^package\.json$", r'"(vite|next|react-scripts|parcel|astro|@angular/core)"(?=\s*:)'
    ),
    _Sign("frontend", 1, r"^package\.json$", r'"(webpack|rollup|esbuild|react|vue|svelte)"(?=\s*:)'),
    _Sign("ci", 1, WORKFLOW),
)


@dataclass(frozen=True)
class Guess:
    kind: str
    weight: int
    why: tuple[str, ...]


def guess_kinds(survey: Survey, stack: Stack) -> list[Guess]:
    """The types that the project shows signs of, likeliest first. Never empty."""
    found: dict[str, list[tuple[int, str]]] = {kind: [] for kind in KINDS}
    if stack.bench:
        found["perf"].append((2, "it has a benchmark"))
    if stack.sources and survey.named(CODE):
        found["perf"].append((2, f"it has code in {stack.sources[0]}"))
    elif stack.test:  # Or a workflow would win, and the time of the tests is a score only for those who ask.
        found["perf"].append((2, "it has tests"))
    for sign in _SIGNS:
        if why := _seen(survey, sign):
            found[sign.kind].append((sign.weight, why))
    guesses = [
        Guess(kind, sum(weight for weight, _ in signs), tuple(dict.fromkeys(why for _, why in signs)))
        for kind, signs in found.items()
        if signs
    ]
    return sorted(guesses, key=lambda guess: -guess.weight) or [Guess("perf", 0, ("nothing else fits",))]


def known_kind(typed: str) -> str:
    if typed.lower() in KINDS:
        return typed.lower()
    close = difflib.get_close_matches(typed.lower(), KINDS, n=1)
    hint = f"Did you mean {close[0]}? " if close else ""
    raise UsageError(f"There is no type named {typed}.", f"{hint}The types are {', '.join(KINDS)}.")


def is_documentation(survey: Survey, path: str) -> bool:
    """Whether it is prose about code, as is all the prose in a package that happens to be named `prompts`."""
    folder = re.match(r"(.*/)?prompts?/", path)
    in_package = folder is not None and any(survey.has(folder[0] + name) for name in _MANIFESTS)
    return not re.search(CODE, path) and (in_package or bool(_DOCUMENT.search(path)))


def _seen(survey: Survey, sign: _Sign) -> str | None:
    paths = [
        path for path in survey.named(sign.path) if not (is_check(path) or is_documentation(survey, path))
    ]
    # Examples and tool settings say little about what the project itself is.
    paths = [
        path for path in paths if sign.weight == 1 or not path.startswith(("example", "doc/", "docs/", "."))
    ]
    if sign.text is None:
        return f"it has {paths[0]}" if paths else None
    mentions = survey.mentioning(sign.text, paths).items()
    return next((f"{path} has `{one_line(text, 40)}`" for path, text in mentions), None)
