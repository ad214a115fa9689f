"""The kinds of eval."""

from dataclasses import dataclass

NO_MORE_ERRORS = "METRIC error_rate <= baseline"


@dataclass(frozen=True)
class Kind:
    """An eval that grades answers against a set of cases. protocols/evals/NAME.py does the grading."""

    name: str
    # What the system is given and what it must answer.
    contract: str
    # How a person writes the right answer.
    expected: str
    # Names that the function to call tends to have, likeliest first.
    functions: tuple[str, ...]
    # The score, where the cases allow it.
    metric: str
    guards: tuple[str, ...] = (NO_MORE_ERRORS,)


GRADED = {
    kind.name: kind
    for kind in (
        Kind(
            "rag",
            "takes a query and gives document ids, best first (a command prints one a line)",
            "the relevant ids, with commas between",
            ("retrieve", "search", "query", "rank", "find"),
            "ndcg",
        ),
        Kind(
            "prompt",
            "takes an input and gives the answer as text",
            "the right answer",
            ("answer", "ask", "respond", "complete", "generate", "classify", "extract"),
            "f1",
        ),
        Kind(
            "automl",
            "takes a row and gives a label or a probability (a command gets all rows, as JSON lines)",
            "the right label",
            ("predict_proba", "predict", "classify", "score"),
            "auc",
        ),
        Kind(
            "skill",
            "takes a request and gives the reply, or nothing if the skill does not fire",
            "true if it must fire, false if it must not, or a text that the reply must hold",
            ("respond", "handle", "trigger", "route", "answer"),
            "pass_rate",
            (NO_MORE_ERRORS, "METRIC false_trigger_rate <= baseline"),
        ),
        Kind(
            "image",
            "takes a prompt, makes an image and gives its path",
            "the path of a reference image, or what your scorer needs",
            ("generate", "render", "draw"),
            "quality",
        ),
    )
}
# A model that is trained before each scoring, and then graded as a classifier or a regression.
TRAINED = "ml"
KINDS = ("perf", *GRADED, TRAINED, "command")


@dataclass(frozen=True)
class Grading:
    """Choices that only flags make, since few evals need them."""

    # A function or a command that marks an answer. With a rubric, a command that asks a model.
    grader: str | None = None
    rubric: str | None = None
    concurrency: int = 1
