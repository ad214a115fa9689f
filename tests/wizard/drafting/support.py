"""A small project with no set-up, a draft for it, and an agent that writes drafts from a list."""

from dataclasses import replace

from autoimprove.agent.provider import Proposal, Provider
from autoimprove.spec.model import Agent
from autoimprove.wizard.guide import make_guide
from autoimprove.wizard.start import set_up

WISH = "make the table smaller"
PROJECT = {
    "README.md": "A table.\n",
    "table.sh": "size() { echo 100; }\n",
    "tests/check.sh": '. ./table.sh || exit\n[ "$(size)" -gt 0 ]\n',
    ".gitignore": "*.log\n",
}
SPEC = """\
# autoimprove: smaller-table

<!-- Measures: the rows of the table. -->

## Change
scope: table.sh

## Check
test: bash -e tests/check.sh
run: bash -e perf/size.sh
goal: lower
{check}

## Stop
budget: 8h
{stop}

## Agent
{agent}

## Instructions
Keep `size`. {instructions}
"""
SIZE = '. ./table.sh\necho "SCORE: $(size)"\n'


def draft(check="", stop="", agent="", instructions="", **files):
    text = SPEC.format(check=check, stop=stop, agent=agent, instructions=instructions)
    return {"improve.md": text, "perf/size.sh": SIZE, **files}


class Drafter(Provider):
    """Each turn is files to write, where None deletes one, or a function of the workspace. The last one repeats."""

    def __init__(self, *turns, cost_usd=0.0, priced=False):
        super().__init__(Agent("command"))
        self.turns, self.cost_usd, self.priced = turns, cost_usd, priced
        self.briefs, self.seen = [], []

    def knows_price(self):
        return self.priced

    def propose(self, brief, workspace):
        turn = self.turns[min(len(self.briefs), len(self.turns) - 1)]
        self.briefs.append(brief)
        files = (path for path in workspace.path.rglob("*") if path.is_file() and ".git" not in path.parts)
        self.seen.append({str(path.relative_to(workspace.path)): path.read_text() for path in files})
        if self.cost_usd:
            workspace.spend(self.cost_usd)
        for name, text in (turn(workspace) if callable(turn) else turn).items():
            path = workspace.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(text)
        return Proposal("Draft")

    def ask(self, prompt, workspace):
        self.briefs.append(prompt)
        return self.turns[0]


def guide_with(repo, drafter, person):
    return replace(make_guide(person, folder=repo.path), find_provider=lambda agent: drafter)


def drafted(repo, drafter, person, wish=WISH):
    set_up(guide_with(repo, drafter, person), wish, Agent("command", command="true"))
