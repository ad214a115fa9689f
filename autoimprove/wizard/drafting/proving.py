"""From a draft as the agent left it to one that the engine has proved, or to what is wrong with it."""

from dataclasses import asdict, dataclass, replace

from autoimprove.errors import SpecError
from autoimprove.readiness.answers import Answers
from autoimprove.readiness.check import Memory, check
from autoimprove.readiness.plan import Plan
from autoimprove.readiness.problem import Problem
from autoimprove.spec.encoding import decode
from autoimprove.spec.model import Agent, Spec
from autoimprove.spec.parser import parse_spec
from autoimprove.system import confirmations
from autoimprove.text import with_unit
from autoimprove.wizard.agent_settings import with_agent
from autoimprove.wizard.drafting import rules
from autoimprove.wizard.drafting.draft import Files, commit_of
from autoimprove.wizard.guide import Guide

_LAST_PROOF = "proved-draft"


@dataclass(frozen=True)
class Findings:
    """What the confirmation shows of a proof."""

    score: str
    benchmarks: list[str]
    exact: bool
    detectable_pct: float | None
    scope_files: list[str]
    per_hour: float | None

    @classmethod
    def of(cls, plan: Plan) -> "Findings":
        printed, noise = plan.setup.score, plan.baseline.noise
        return cls(
            score=with_unit(plan.baseline.score, printed.unit),
            benchmarks=list(printed.benchmarks),
            exact=bool(noise and noise.exact),
            detectable_pct=noise.detectable_pct if noise else None,
            scope_files=list(plan.scope_files),
            per_hour=plan.per_hour,
        )


@dataclass(frozen=True)
class Proved:
    # With improve.md as it will be written.
    files: Files
    text: str
    spec: Spec
    commit: str
    findings: Findings


class Prover:
    """It remembers from one draft to the next, so that a step which has not changed is not repeated."""

    def __init__(
        self, guide: Guide, head: str, agent: Agent, cap_usd: float | None, *, in_checkout: bool = False
    ) -> None:
        self._guide, self._head, self._agent, self._cap_usd = guide, head, agent, cap_usd
        self._in_checkout = in_checkout
        self._memory: Memory = {}

    def prove(self, files: Files, *, reports_cost: bool = False) -> Proved | list[Problem]:
        """`reports_cost` lets a draft keep its `cost` where no price is known."""
        project, name = self._guide.project, self._guide.spec_name
        problems = list(rules.file_problems(project, files, in_checkout=self._in_checkout))
        if name not in files:
            return [*problems, Problem("improve.md", f"There is no {name}.", "Write it.")]
        try:
            text = decode(files[name].data).text
            problems += rules.access_problems(project, parse_spec(text, filename=name))
            text = self._finished(text, [path for path in files if path != name], reports_cost)
            spec = parse_spec(text, filename=name)
        except SpecError as error:
            return [*problems, Problem("improve.md", error.message, error.remedy)]
        if problems := [*problems, *rules.holdout_problems(spec, files)]:
            return problems
        files = {**files, name: replace(files[name], data=text.encode())}
        commit = commit_of(project, self._head, files)
        found = self._findings(spec, commit)
        return Proved(files, text, spec, commit, found) if isinstance(found, Findings) else found

    def _findings(self, spec: Spec, commit: str) -> Findings | list[Problem]:
        """A proof takes minutes, and outside a terminal the answer to it comes with a later command."""
        project = self._guide.project
        tree = project.repo.tree_of(commit)
        if earlier := (confirmations.recall(project, _LAST_PROOF) or {}).get(tree):
            return Findings(**earlier)
        found = check(
            project,
            spec,
            Answers.confirming(spec),
            spec_name=self._guide.spec_name,
            commit=commit,
            reporter=self._guide.dialog,
            draft=True,
            memory=self._memory,
        )
        if not isinstance(found, Plan):
            return found
        findings = Findings.of(found)
        confirmations.remember(project, _LAST_PROOF, {tree: asdict(findings)})
        return findings

    def _finished(self, text: str, new: list[str], reports_cost: bool) -> str:
        """With what is not the draft's to decide."""
        unpriced = not (self._cap_usd or reports_cost)
        text = rules.without_keys(
            text, lambda key: key.section == "Agent" or (unpriced and key.name == "cost")
        )
        text = rules.with_files_closed(text, new, self._guide.project.files(self._head))
        return with_agent(text, self._agent, self._cap_usd)


def forget_proof(guide: Guide) -> None:
    confirmations.remember(guide.project, _LAST_PROOF, None)
