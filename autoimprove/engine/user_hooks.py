"""The `before` and `after` commands. They run in the user's project folder, and cannot fail a run."""

import json

from autoimprove.execute import process
from autoimprove.journal.experiment import Experiment
from autoimprove.journal.schema import Json
from autoimprove.journal.state import RunState
from autoimprove.measure.job import Context
from autoimprove.spec.model import Spec
from autoimprove.system.project import Project
from autoimprove.text import one_line


def before(project: Project, spec: Spec, state: RunState, context: Context) -> str:
    """What the command printed, for the brief."""
    if not spec.agent.before:
        return ""
    last = state.experiments[-1].to_json() if state.experiments else None
    return _call(project, spec, state, context, {"event": "before", "id": context.experiment, "last": last})


def after(project: Project, spec: Spec, state: RunState, context: Context, experiment: Experiment) -> None:
    if spec.agent.after:
        _call(project, spec, state, context, {"event": "after", **experiment.to_json()})


def _call(project: Project, spec: Spec, state: RunState, context: Context, facts: Json) -> str:
    with state.lock:
        document = json.dumps({**facts, "run": state.summary()})
    done = process.run(
        process.bash(getattr(spec.agent, facts["event"])),
        cwd=project.folder,
        timeout_s=spec.check.timeout_s,
        env={"AUTOIMPROVE_EXPERIMENT": str(context.experiment)},
        stdin=document + "\n",
        cancel=context.cancel,
        owner=project.key,
    )
    if not done.ok:
        context.notice(f"The `{facts['event']}` command {done.failure}. {one_line(done.tail(200), 200)}")
    return done.stdout if done.ok else ""
