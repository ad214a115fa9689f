"""The drafting loop: the agent writes, the engine proves, and each problem goes back to the agent."""

from contextlib import suppress

from autoimprove.agent.provider import Provider
from autoimprove.agent.workspace import Assignment
from autoimprove.errors import NotReady, SpecError, UsageError
from autoimprove.readiness.git_step import users_work
from autoimprove.readiness.problem import Problem
from autoimprove.spec.encoding import decode
from autoimprove.spec.model import Agent
from autoimprove.spec.parser import parse_spec
from autoimprove.system import confirmations
from autoimprove.text import count, dollars, some
from autoimprove.wizard.agent_settings import cap_for
from autoimprove.wizard.drafting import confirmation
from autoimprove.wizard.drafting.brief import drafting_brief, files_to_read
from autoimprove.wizard.drafting.proving import Proved, Prover
from autoimprove.wizard.drafting.saved import SavedDraft
from autoimprove.wizard.drafting.turns import ignored_note, take_turn
from autoimprove.wizard.guide import Guide
from autoimprove.wizard.init.survey import Survey

MOST_TURNS = 5
_WITHOUT_AGENT = "`autoimprove init` sets up without an agent."


def draft_set_up(guide: Guide, wish: str, agent: Agent) -> None:
    """Leave a proved, confirmed and committed set-up in the checkout, or raise and leave the checkout as it was."""
    project = guide.project
    if guide.spec_path.is_symlink() or guide.spec_path.exists():
        # The same command is how one goes on after an interruption.
        if confirmations.recall(project, "wish") == wish:
            return
        raise UsageError(
            f"{guide.spec_name} already exists, and was left as it is.",
            'Run `autoimprove` to use it, or move it away to draft another. `autoimprove hint "..."` steers a run.',
        )
    if work := users_work(project, guide.spec_name, count_untracked=True):
        guide.dialog.warn(f"The draft starts from HEAD, without your uncommitted {some(work)}.")
    saved = SavedDraft.load(project, wish)
    proved = _Drafting(guide, agent, _drafter(guide, agent), saved).until_proved()
    if not confirmation.ask(guide, proved, saved.cost_usd):
        saved.forget()
        raise NotReady("Not confirmed, so nothing was written.", "Say more in the wish, and run this again.")
    for path, file in sorted(proved.files.items(), key=lambda each: each[0] == guide.spec_name):
        guide.write(path, file.data, executable=file.git_mode == "100755")
    confirmations.remember(project, "wish", wish)
    confirmations.remember(project, "drafting-cost", saved.cost_usd)
    confirmation.adopt(guide, proved)
    saved.forget()


def _drafter(guide: Guide, agent: Agent) -> Provider:
    try:
        provider = guide.find_provider(agent)
    except NotReady as error:
        raise NotReady(
            f"A wish needs an agent. {error.message}", f"{error.remedy}\n{_WITHOUT_AGENT}"
        ) from None
    if not provider.drafts:
        raise NotReady(f"The {provider.label} provider cannot draft a set-up.", _WITHOUT_AGENT)
    return provider


class _Drafting:
    def __init__(self, guide: Guide, agent: Agent, provider: Provider, saved: SavedDraft) -> None:
        self._guide, self._provider, self._saved = guide, provider, saved
        self._timeout_s = agent.timeout_s
        self._head = guide.project.repo.head()
        self._survey = Survey(guide.project.folder)
        self._cap_usd = cap_for(provider)
        self._prover = Prover(guide, self._head, agent, self._cap_usd)
        # Whoever starts the command again has chosen to pay for more turns.
        self._spent_earlier = saved.cost_usd
        saved.spend(guide.spent_usd)

    def until_proved(self) -> Proved:
        dialog, found = self._guide.dialog, self._prove_saved()
        turns = 0
        while not isinstance(found, Proved):
            for problem in found:
                dialog.step(problem.step, False, problem.text)
            if turns == MOST_TURNS or self._dollars_left() == 0:
                raise self._given_up(found, turns)
            turns += 1
            dialog.say(f"Draft {turns} of at most {MOST_TURNS}: asking {self._provider.label}...")
            found = self._next_draft(found, MOST_TURNS - turns)
        return found

    def _prove_saved(self) -> Proved | list[Problem]:
        if not self._saved.files:
            return []
        self._guide.dialog.say("Trying the draft from last time...")
        return self._prove()

    def _prove(self) -> Proved | list[Problem]:
        return self._prover.prove(self._saved.files, reports_cost=self._saved.cost_usd > 0)

    def _next_draft(self, problems: list[Problem], turns_left: int) -> Proved | list[Problem]:
        saved = self._saved
        brief = drafting_brief(
            self._survey, saved.wish, problems, drafted=sorted(saved.files), turns_left=turns_left
        )
        assignment = Assignment(
            self._timeout_s,
            context=files_to_read(self._survey),
            on_spend=saved.spend,
            dollars_left=self._dollars_left,
        )
        turn = take_turn(self._guide, self._provider, self._head, saved.files, brief, assignment)
        saved.keep(turn.files)
        # A draft that broke a rule is not run: it may count on the change that was undone.
        found = turn.problems or self._prove()
        return found if isinstance(found, Proved) else [*found, *ignored_note(turn.ignored)]

    def _dollars_left(self) -> float | None:
        """A draft can lower the cap on its own drafting, but not raise it."""
        caps = [self._cap_usd]
        if file := self._saved.files.get(self._guide.spec_name):
            with suppress(SpecError):
                caps.append(parse_spec(decode(file.data).text).stop.cost_usd)
        cap = min(filter(None, caps), default=None)
        return None if cap is None else max(0.0, cap - (self._saved.cost_usd - self._spent_earlier))

    def _given_up(self, problems: list[Problem], turns: int) -> NotReady:
        cost = f", which cost {dollars(self._saved.cost_usd)}" if self._saved.cost_usd else ""
        listed = "".join(f"\n  {problem.step}: {problem.text.splitlines()[0]}" for problem in problems)
        return NotReady(
            f"No set-up could be proved in {count(turns, 'draft')}{cost}. Nothing was written.{listed}",
            f"The same command goes on from the last draft. Or say more in the wish. {_WITHOUT_AGENT}",
        )
