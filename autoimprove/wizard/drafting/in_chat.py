"""A draft that the user's own agent wrote in their checkout. The rules, proofs and confirmation are the same."""

from autoimprove.errors import NotReady, SpecError
from autoimprove.readiness.problem import Problem
from autoimprove.spec.model import Agent
from autoimprove.spec.parser import load_spec
from autoimprove.spec.scope import Scope
from autoimprove.system import raw_files
from autoimprove.system.files import write_atomically
from autoimprove.wizard.agent_settings import cap_for
from autoimprove.wizard.drafting import confirmation
from autoimprove.wizard.drafting.proving import Proved, Prover, forget_proof
from autoimprove.wizard.drafting.rules import STEP, FileRules
from autoimprove.wizard.guide import Guide


def check_draft(guide: Guide) -> list[Problem]:
    forget_proof(guide)
    found = _prove(guide, Agent())
    return [] if isinstance(found, Proved) else found


def accept_draft(guide: Guide, agent: Agent) -> None:
    found = _prove(guide, agent)
    if not isinstance(found, Proved):
        listed = "".join(f"\n  {problem.step}: {problem.text}" for problem in found)
        raise NotReady(
            f"The draft is not proved.{listed}", "Mend it until `autoimprove check --draft` passes."
        )
    if not confirmation.ask(guide, found, 0.0):
        raise NotReady("Not confirmed, so nothing was committed.", "Change the draft, or delete its files.")
    write_atomically(guide.spec_path.resolve(), found.text)
    guide.written.extend(found.files)
    confirmation.adopt(guide, found)


def _prove(guide: Guide, agent: Agent) -> Proved | list[Problem]:
    project, name = guide.project, guide.spec_name
    head = project.repo.head()
    committed = set(project.files(head))
    if name in committed:
        # Otherwise this would run the commands of any repository that one clones, with no confirmation.
        return [Problem(STEP, f"{name} is committed, so it is no draft.", "Leave out --draft.")]
    if not guide.spec_path.is_file():
        return [Problem("improve.md", f"There is no {name}.", "Write it.")]
    try:
        scope = Scope(load_spec(guide.spec_path), spec_path=name, files=project.files())
    except SpecError as error:
        return [Problem("improve.md", error.message, error.remedy)]
    # Only the files that improve.md names: the user may have untracked ones of their own.
    new = [
        path
        for path in project.files()
        if path not in committed
        and (scope.is_test_file(path) or scope.is_holdout(path) or path in scope.scripts)
    ]
    rules = FileRules(project, head, name)
    if refused := [f"{path} ({why})" for path in new if (why := rules.refusal(path))]:
        return [Problem(STEP, f"A draft may not add {', '.join(refused)}.", "Delete it, or move it.")]
    found = {path: raw_files.read(project.repo.work_tree, project.to_root(path)) for path in (name, *new)}
    files = {path: file for path, file in found.items() if file}
    return Prover(guide, head, agent, cap_for(guide.usable_provider(agent)), in_checkout=True).prove(files)
