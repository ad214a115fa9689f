"""Cases: what a table's cells mean for each kind, and which cases are set aside."""

import ast
import json
import random
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from autoimprove.errors import UsageError
from autoimprove.text import one_line

IMPORTED, CONFIRMED, MODEL_LABELLED = "imported", "confirmed", "model-labelled"
HOLDOUT_SHARE = 0.3
FEWEST_FOR_HOLDOUT = 10

_TRUE = ("true", "yes", "y", "1", "trigger")
_NO_LABEL = ("-", "?", "n/a", "#n/a", "nan")
_FALSE = ("false", "no", "n", "0", "none")


@dataclass(frozen=True)
class Case:
    input: Any
    # None until someone has said what is right.
    expected: Any = None
    source: str = IMPORTED

    @property
    def key(self) -> str:
        """The same for inputs that differ only in case or spacing."""
        text = self.input if isinstance(self.input, str) else json.dumps(self.input, sort_keys=True)
        return " ".join(text.casefold().split())


def to_jsonl(cases: Iterable[Case]) -> str:
    text = "".join(json.dumps(asdict(case), ensure_ascii=False) + "\n" for case in cases)
    return text.encode(errors="backslashreplace").decode()  # Half an emoji stays a JSON escape.


def shown(value: Any, limit: int = 200) -> str:
    return one_line(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), limit)


def expected_value(kind: str, value: Any) -> Any:
    """A cell or a typed answer in the form that the kind's grader reads. None if it is blank."""
    value = value.strip() if isinstance(value, str) else value
    if value is None or value in ("", []):
        return None
    if kind == "rag":
        return _ids(value) or None
    if kind == "automl":
        text = str(value).lower() if str(value).lower() in ("true", "false") else str(value)
        return None if text.lower() in _NO_LABEL else re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)
    if kind == "skill" and str(value).lower() in _TRUE + _FALSE:
        return str(value).lower() in _TRUE
    return value


def _ids(value: Any) -> list[str]:
    if isinstance(value, str):
        try:
            # pandas saves a list as its repr.
            value = ast.literal_eval(value) if value.startswith("[") else re.split(r"[,;|\n]", value)
        except (ValueError, SyntaxError):
            value = re.split(r"[,;|\n]", value.strip("[]"))
    if isinstance(value, dict):  # Relevance by id.
        value = [name for name, relevance in value.items() if relevance]
    items = value if isinstance(value, list | tuple) else [value]
    names = (item.get("id", item) if isinstance(item, dict) else item for item in items)
    return list(dict.fromkeys(filter(None, (str(name).strip() for name in names))))


def without_repeats(kind: str, cases: Sequence[Case]) -> list[Case]:
    """One case for each input, or the holdout would not be unseen."""
    if kind == "automl":  # Equal rows are different observations; `split` keeps them together.
        return list(cases)
    unique: dict[str, Case] = {}
    for case in cases:
        first = unique.setdefault(case.key, case)
        if first.expected is None:
            unique[case.key] = case
        elif case.expected is None or case.expected == first.expected:
            continue
        elif kind == "rag":  # One row for each relevant document is a common layout.
            unique[case.key] = Case(first.input, _ids([*first.expected, *case.expected]), first.source)
        else:
            raise UsageError(
                f"The input {shown(case.input, 60)!r} has two different answers: "
                f"{shown(first.expected, 40)!r} and {shown(case.expected, 40)!r}.",
                "Remove one of them.",
            )
    return list(unique.values())


def split(kind: str, cases: Sequence[Case]) -> tuple[list[Case], list[Case]]:
    """The cases to improve on and the holdout, each with its share of every label."""
    if len(cases) < FEWEST_FOR_HOLDOUT:
        return list(cases), []
    strata = defaultdict(list)
    for key, case in {case.key: case for case in cases}.items():
        strata[{"automl": case.expected, "skill": case.expected is False}.get(kind)].append(key)
    rng, held = random.Random(0), set()
    for keys in strata.values():
        held.update(rng.sample(sorted(keys), round(len(keys) * HOLDOUT_SHARE)))
    return [case for case in cases if case.key not in held], [case for case in cases if case.key in held]
