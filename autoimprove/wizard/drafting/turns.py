"""One turn of a drafting agent, in a workspace that holds the last draft."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace

from autoimprove.agent.candidate import unstorable
from autoimprove.agent.provider import Proposal, Provider, ProviderError
from autoimprove.agent.tool_socket import serving
from autoimprove.agent.workspace import AgentWorkspace, Assignment
from autoimprove.execute.isolated import IsolatedCheckout
from autoimprove.readiness import needs
from autoimprove.readiness.problem import Problem
from autoimprove.spec.model import Spec
from autoimprove.system import raw_files
from autoimprove.system.checkout_config import is_tool_cache
from autoimprove.system.checkout_removal import temporary_name
from autoimprove.text import one_line, some
from autoimprove.wizard.drafting.draft import Files, commit_of
from autoimprove.wizard.drafting.rules import STEP, FileRules
from autoimprove.wizard.drafting.tools import DraftTools
from autoimprove.wizard.guide import Guide

# Somebody is waiting to confirm, so an outage is not sat out as it is at night.
RETRY_WAITS_S = (2.0, 10.0, 30.0)


@dataclass(frozen=True)
class Turn:
    files: Files
    problems: list[Problem]
    # What the agent made that git ignores. It is no fault, but it may explain one.
    ignored: list[str]


def take_turn(
    guide: Guide, provider: Provider, head: str, last: Files, brief: str, assignment: Assignment
) -> Turn:
    project, rules = guide.project, FileRules(guide.project, head, guide.spec_name)
    commit = commit_of(project, head, last)
    config = needs.trial_config(project, Spec(""), commit)
    assignment = replace(
        assignment, task="setup", files=list(last), may_edit=lambda path: not rules.refusal(path)
    )
    checkout = IsolatedCheckout(project, config, temporary_name())

    def propose() -> Proposal:
        tools = DraftTools(guide, head, lambda: _collect(guide, checkout, rules, last).files)
        with closing(tools), serving(tools) as socket, tools.open(assignment.timeout_s):
            workspace = AgentWorkspace(checkout, replace(assignment, toolbox=tools, tool_socket=socket))
            return provider.propose(brief, workspace)

    try:
        checkout.load(commit)
        proposal = _patiently(guide, propose)
        turn = _collect(guide, checkout, rules, last)
    finally:
        checkout.delete()
    if proposal.error and turn.files == last:
        text = f"The turn failed: {proposal.error}.\n{proposal.output[-600:]}".strip()
        return replace(turn, problems=[Problem(STEP, text, "Write the draft."), *turn.problems])
    return turn


def _patiently(guide: Guide, propose: Callable[[], Proposal]) -> Proposal:
    for seconds in RETRY_WAITS_S:
        try:
            return propose()
        except ProviderError as error:
            if error.kind != "transient":
                raise
            guide.dialog.warn(f"{one_line(error.message)}. Trying again in {seconds:g}s.")
            time.sleep(seconds)
    return propose()


def _collect(guide: Guide, checkout: IsolatedCheckout, rules: FileRules, last: Files) -> Turn:
    """The draft as it now stands. What it may not hold is left behind with the workspace."""
    project = guide.project
    if not checkout.root.is_dir():
        return Turn(last, [Problem(STEP, "The workspace was deleted.", "Write the draft in it.")], [])

    def listed(*options: str) -> list[str]:
        paths = checkout.git.fields("ls-files", "-z", "--exclude-standard", *options)
        own = (
            path
            for path in paths
            if not is_tool_cache(path) and path.rstrip("/") not in checkout.config.links
        )
        return [project.from_root(path) for path in own]

    changed = listed("--modified", "--others")
    # improve.md counts even where git ignores it.
    wanted = [path for path in dict.fromkeys([guide.spec_name, *last, *changed]) if not rules.refusal(path)]
    paths = [project.to_root(path) + "/" * path.endswith("/") for path in wanted]
    if fault := unstorable(checkout.root, paths, project):
        return Turn(last, [Problem(STEP, f"The turn was undone, since {fault}.", "Leave that out.")], [])
    found = {path: raw_files.read(checkout.root, project.to_root(path)) for path in wanted}
    files = {path: file for path, file in found.items() if file}
    ignored = [path for path in listed("--others", "--ignored", "--directory") if path != guide.spec_name]
    return Turn(files, rules.problems(changed), ignored)


def ignored_note(ignored: list[str]) -> list[Problem]:
    text = f"Git ignores {some(ignored, 10)}, so the draft was tried without."
    return [Problem(STEP, text, "If it needs one, choose a name that is not ignored.")] if ignored else []
