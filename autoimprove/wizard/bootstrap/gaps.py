"""Predicting what an optimiser will break, and reading the tests for signs that they would notice."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from autoimprove.objectives.choose import objective_for
from autoimprove.spec.model import Spec
from autoimprove.system.resources import bundled
from autoimprove.text import count, some
from autoimprove.wizard.init import kinds
from autoimprove.wizard.scope_ranking import symbols

AIMS = {
    "faster": "faster",
    "smaller": "smaller",
    "accuracy": "more accurate",
    "cost": "cheaper",
    "wording": "a better prompt, skill or image",
}
_AIM_WORDS = {
    "cost": r"kubectl|cost|cheap\w*|dollars?|usd|millicores",
    "smaller": r"bytes|size|small\w*|shrink|[km]b|gzip|bundle",
    "accuracy": r"acc|accura\w+|loss|bpb|auc|f1|recall|precision|mrr|ndcg|rmse|perplexity",
    "faster": r"wall.time|fast\w*|speed\w*|latency|[nmu]s|seconds|ops|throughput|bench\w*|hyperfine",
}
_COMMENT = re.compile(r"\s*(#|//|/?\*|import |from \S+ import )")
# One matching line may be chance.
_LINES_FOR_COVERED = 3

Status = Literal["critical", "weak", "covered"]


@dataclass(frozen=True)
class TestGap:
    name: str
    status: Status
    why: str
    # What a test for it would check.
    test: str
    evidence: str


def aim_of(spec: Spec, scope: list[str]) -> str:
    """What the run is after: a key of AIMS."""
    worded = [path for path in scope if re.search(f"{kinds.PROMPT}|{kinds.SKILL}", path, re.IGNORECASE)]
    opening = spec.instructions.strip().partition("\n")[0]
    if 2 * len(worded) > len(scope) or re.search(r"\bthe (prompt|skill|generated images)\b", opening):
        return "wording"
    # The score says the most, and the free text the least.
    for clue in (spec.check.score, spec.check.run, spec.name, opening):
        for aim, words in _AIM_WORDS.items():
            if re.search(rf"(?<![a-z])({words})(?![a-z])", (clue or "").lower()):
                return aim
    if objective_for(spec.check).asks_judge:
        return "wording"
    return "accuracy" if spec.check.goal == "higher" else "faster"


def find_gaps(spec: Spec, aim: str, scope: Mapping[str, str], tests: Mapping[str, str]) -> list[TestGap]:
    """`scope` and `tests` hold each file's text by its path."""
    risks = tomllib.loads(bundled("protocols/bootstrap/risks.toml").read_text(encoding="utf-8"))[aim]
    lines = {
        f"{path}:{place}": line
        for path, text in tests.items()
        for place, line in enumerate(text.splitlines(), 1)
        if not _COMMENT.match(line)
    }
    findings = [_assess(risk, spec, scope, lines) for risk in risks]
    return findings + _unnamed_symbols(scope, tests)


def _assess(risk: dict[str, Any], spec: Spec, scope: Mapping[str, str], lines: dict[str, str]) -> TestGap:
    sign = re.compile(risk["sign"])
    places = [place for place, line in lines.items() if sign.search(line[:1000])]
    evidence = some(places, 2) or "no test shows a sign of it"
    status: Status = "covered" if len(places) >= _LINES_FOR_COVERED else "weak"
    if spec.check.holdout and risk["name"] == "Overfitting":
        status, evidence = "covered", "the holdout in improve.md"
    elif not places and risk.get("critical"):
        exposed = "when" not in risk or any(re.search(risk["when"], text) for text in scope.values())
        status = "critical" if exposed else "weak"
    return TestGap(risk["name"], status, risk["why"], risk["test"], evidence)


def _unnamed_symbols(scope: Mapping[str, str], tests: Mapping[str, str]) -> list[TestGap]:
    # Only what starts a line: methods and inner functions are reached through their owners.
    outer = "\n".join(
        line for text in scope.values() for line in re.findall(r"(?m)^(?:def|class|func|export|pub) .*", text)
    )
    public = [name for name in symbols(outer) if not name.startswith("_") and name != "main"]
    if not public:
        return []
    used = {word for text in tests.values() for word in re.findall(r"\w+", text)}
    unnamed = [name for name in public if name not in used]
    status: Status = "covered" if not unnamed else "weak" if len(unnamed) < len(public) else "critical"
    evidence = f"the tests name {len(public) - len(unnamed)} of {count(len(public), 'public name')}"
    evidence += f"; missing: {some(unnamed, 4)}" if unnamed else ""
    why = "Code that no test calls can be changed at will."
    return [TestGap("Public interface", status, why, some(unnamed, 15) or "each public name", evidence)]
