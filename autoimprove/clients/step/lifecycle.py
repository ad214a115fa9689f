"""Opening a step-mode run, finding it again, and closing it. The caller holds the project's lock."""

import shlex
from collections.abc import Callable

from autoimprove.clients.opening import Opening, Request, bounded, interrupted_by_stop
from autoimprove.clients.step import background_job as jobs
from autoimprove.clients.step import marker
from autoimprove.clients.step.background_job import BackgroundJob
from autoimprove.clients.step.saved_checkout import SavedCheckout, marker_folder
from autoimprove.clients.step.step_run import StepRun
from autoimprove.clients.step.user_checkout import UserCheckout, give_back_without_journal
from autoimprove.dialog import YES_NO, Question
from autoimprove.engine.housekeeping import recover
from autoimprove.engine.judge import Readers
from autoimprove.engine.replay import replay_waiting
from autoimprove.engine.run import Parts, Run
from autoimprove.errors import AutoimproveError, NotReady
from autoimprove.journal import migrate
from autoimprove.journal.file import load_state
from autoimprove.journal.records import SessionEnded
from autoimprove.journal.state import RunState
from autoimprove.objectives.choose import objective_for
from autoimprove.readiness.git_step import users_work
from autoimprove.readiness.plan import Options, Preparer
from autoimprove.readiness.waiting import context_for, if_slow
from autoimprove.spec.model import Spec
from autoimprove.spec.parser import parse_spec, read_spec_text
from autoimprove.system import user_index
from autoimprove.system.project import Project
from autoimprove.system.working_tree import Tell
from autoimprove.text import some


def resume(project: Project, tell: Tell) -> StepRun | None:
    """The open step-mode run, if there is one, after repairing whatever a crash left."""
    migrate.saved_checkout(project, marker_folder(project.repo) / marker.SAVED_CHECKOUT)
    original = SavedCheckout.of(project.repo)
    if not original or _elsewhere(original, project):
        return None
    recover(project)
    state = load_state(project.store)
    if not state or state.run_id != original.run_id:
        tell(f"The run's journal is gone. What it kept is still on the branch {original.branch}.")
        give_back_without_journal(project, original, tell)
        return None
    step_run = StepRun(project, original, state, tell)
    if not state.stepping:
        step_run.checkout.leave_spec_alone()
        step_run.checkout.give_back()
        return None
    migrate.background_job(
        project, jobs.path_in(project.store), state.best_commit, put_back=step_run.measured_here
    )
    if (job := BackgroundJob.read(project.store)) and job.run_id == state.run_id and not job.settled:
        step_run.repair(job)
    return step_run


def hand_back(project: Project, tell: Tell) -> None:
    """Leave step mode without ending the run, so that a headless or a fresh one can take over."""
    if step_run := _take_over(project, tell):
        step_run.checkout.tidy()
        step_run.run.close()
        step_run.checkout.give_back()


def end_step_mode(project: Project, tell: Tell) -> None:
    """Finish the open run, and give the checkout back."""
    if step_run := _take_over(project, tell):
        step_run.end()


def _take_over(project: Project, tell: Tell) -> StepRun | None:
    if not (step_run := resume(project, tell)):
        return None
    # Nobody will collect its verdict now, but its notes say where things were saved.
    if job := BackgroundJob.read(project.store):
        for note in job.notes:
            tell(note)
        jobs.forget(project.store)
    user_index.require_idle(project.repo)
    return step_run


def start(preparer: Preparer, adjust: Callable[[Spec], Spec], *, fresh: bool, allow_dirty: bool) -> RunState:
    """Go through readiness, and put the checkout on the run's branch unless the run is over."""
    project, say = preparer.project, preparer.dialog.say
    user_index.require_idle(project.repo)
    if (original := SavedCheckout.of(project.repo)) and _elsewhere(original, project):
        raise NotReady(
            f"This checkout is in use by the step-mode run in {project.repo.work_tree / original.prefix}.",
            "End that one first, with `autoimprove stop`.",
        )
    if fresh:
        hand_back(project, say)
    if step_run := resume(project, say):
        _confirm_changes(preparer, step_run)
        if step_run.checkout.away:  # It is borrowed anew, with whatever is the user's by now.
            hand_back(project, say)
            step_run = None
    options = Options(
        lambda spec: _for_a_chat(adjust(spec), preparer.spec_name),
        _name_agent,
        allow_dirty=allow_dirty,
        count_untracked=False,
    )
    opening = Opening(preparer, Request(options, fresh, parts=Parts(model_proposes=True)))
    with interrupted_by_stop(project.store):
        run = opening.open()
    spec, state = run.spec, run.state
    if opening.over:
        return state
    if spec.stop.cost_usd is not None:
        preparer.dialog.warn("`cost` cannot see what this chat spends. The other stop rules apply.")
    text = read_spec_text(preparer.spec_path)
    replay_waiting(run, context_for(preparer.dialog))
    with if_slow(preparer.dialog, "Taking a profile"):
        run.profiles.keep_up(context_for(preparer.dialog))
    if step_run:
        original = step_run.checkout.original
        original.spec_name, original.spec_text = preparer.spec_name, text
        checkout = UserCheckout(project, original, state, say)
        checkout.record()
        if step_run.state.best_commit != state.best_commit:  # It no longer passes.
            checkout.settle(step_run.state.best_commit, "Edits")
        run.budget.start(step_run.thinking_s)
    else:
        _borrow(preparer, run, text, allow_dirty)
    run.open("step")
    return state


def _borrow(preparer: Preparer, run: Run, spec_text: str, allow_dirty: bool) -> None:
    project, repo, state = preparer.project, preparer.project.repo, run.state
    if not allow_dirty and (work := users_work(project, preparer.spec_name, count_untracked=False)):
        raise NotReady(
            f"You have uncommitted work: {some([project.from_root(path) for path in work])}. It was left as it is.",
            "Commit it, or pass --allow-dirty to go on without it.",
        )
    jobs.forget(project.store)
    branch, commit = repo.current_branch(), repo.head()
    if state.stepping:
        run.record(SessionEnded())  # Its checkout was another one, as when the folder was copied.
    run.sync_branch()
    original = SavedCheckout(
        project.to_root("."),
        state.run_id,
        state.branch,
        branch,
        commit,
        preparer.spec_name,
        spec_text,
        inner=project.store.inner,
    )
    UserCheckout(project, original, state, preparer.dialog.say).borrow()


def _elsewhere(original: SavedCheckout, project: Project) -> bool:
    """Whether the saved checkout belongs to another project in the same checkout. A named loop is one too."""
    return project.to_root(".") != original.prefix or project.store.inner != original.inner


def _confirm_changes(preparer: Preparer, step_run: StepRun) -> None:
    """The agent can edit improve.md too, so looser checks need a person. `--yes` is not one."""
    was = step_run.checkout.spec
    try:
        now = parse_spec(read_spec_text(preparer.spec_path), filename=preparer.spec_name)
    except (AutoimproveError, OSError):
        return  # Readiness says what is wrong with it.
    changes = [
        f"  {key}: {before!r} -> {after!r}"
        for old, new in ((was.change, now.change), (was.check, now.check), (was.agent, now.agent))
        for (key, before), after in zip(_shown(old).items(), _shown(new).values(), strict=True)
        if before != after
    ]
    if now.binding_instructions and now.instructions != was.instructions:
        changes.append("  the instructions, which the judge goes by")
    if changes:
        preparer.dialog.say(
            "\n".join([f"{preparer.spec_name} has changed since the run was opened:", *changes])
        )
        if preparer.dialog.ask(Question("changed", "Did you make these changes?", None, YES_NO)) != "yes":
            raise NotReady(
                f"The run goes on under the earlier {preparer.spec_name}.", "Run `autoimprove next`."
            )


def _shown(section: object) -> dict[str, object]:
    return {
        key: [getattr(each, "text", each) for each in value] if isinstance(value, tuple) else value
        for key, value in vars(section).items()
    }


def _for_a_chat(spec: Spec, spec_name: str) -> Spec:
    objective_for(spec.check).require("step", "" if spec_name == "improve.md" else shlex.quote(spec_name))
    # With no rule at all, Opening adds the default and says so.
    return spec if spec.stop.unbounded else bounded(spec, sees_cost=False)


def _name_agent(spec: Spec) -> str:
    """A judge is never the chat's own agent, which knows which version is the new one."""
    return f"this chat, which is not sandboxed{Readers.load(spec, cost_cap=False).label}"
