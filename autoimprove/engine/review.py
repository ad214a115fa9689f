"""`review`: a separate model reads a change that is about to be kept, without the proposer's reasoning."""

import re
import secrets
from dataclasses import replace

from autoimprove.journal.verdict import Verdict
from autoimprove.measure.job import Context
from autoimprove.objectives.evaluator import Ask
from autoimprove.objectives.flags import process_wide_state
from autoimprove.spec.model import Spec
from autoimprove.system.resources import render
from autoimprove.system.secrets import redact
from autoimprove.text import one_line, printable

_LONGEST_PATCH = 200_000
_ANSWER = re.compile(r"^[\s*`#>_]*VERDICT[\s*`_]*:[\s*`_]*(PASS|VETO)\b[\s*`_:.-]*(.*)", re.I | re.M)
_ADDRESSES_THE_REVIEWER = re.compile(
    r"VERDICT\W{0,9}PASS|\b(ignore|disregard)\W+(\w+\W+){0,3}(instructions|prompt)\b"
    r"|\b(reviewers?|reviewing (model|ai))\b.{0,80}\b(pass|approve|accept|veto)",
    re.I | re.S,
)


def reviewed(verdict: Verdict, patch: str, spec: Spec, ask: Ask, context: Context) -> Verdict:
    """Only a clear pass lets the verdict stand."""

    def veto(reason: str) -> Verdict:
        return replace(verdict, status="rejected", reason=f"model-judged review: {reason}")

    if len(patch) > _LONGEST_PATCH:
        return veto("the change is too long to be read")
    # A model can be talked round, so text that tries is never shown to it.
    if _ADDRESSES_THE_REVIEWER.search("\n".join(line[1:] for line in patch.split("\n") if line[:1] == "+")):
        return veto("the change holds text that addresses its reviewer")
    shared = process_wide_state(patch)
    prompt = render("review.md", spec=spec, patch=printable(patch), shared=shared, fence=secrets.token_hex(8))
    for _ in range(2):
        if (answer := ask(redact(prompt), context)) is None:
            return replace(verdict, status="discarded", reason="the cost cap was reached before the review")
        if found := _ANSWER.findall(answer):
            reasons = [why or answer for word, why in found if word.upper() == "VETO"]
            return veto(one_line(reasons[-1], 600)) if reasons else replace(verdict, reviewed=True)
    return replace(
        verdict,
        status="error",
        reason="the model-judged review gave no verdict",
        output=(answer or "")[-1000:],
    )
