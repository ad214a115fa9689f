"""The `before`, `after` and `notify` commands. They are the user's own, so no sandbox confines them.

They run in the project folder, and cannot fail a run.
"""

import json

from autoimprove.execute import process
from autoimprove.journal.experiment import Experiment
from autoimprove.journal.schema import Json
from autoimprove.journal.state import RunState
from autoimprove.measure.job import Context
from autoimprove.objectives.choose import summary_json
from autoimprove.spec.model import Spec
from autoimprove.system.project import Project
from autoimprove.system.secrets import redact, redact_within
from autoimprove.text import one_line


def before(project: Project, spec: Spec, state: RunState, context: Context) -> str:
    """What the command printed, for the brief."""
    if not spec.agent.before:
        return ""
    last = state.experiments[-1].to_json() if state.experiments else None
    document = {"event": "before", "id": context.experiment, "last": last, "run": _summary(state)}
    return _call(project, spec, "before", spec.agent.before, document, context)


def after(project: Project, spec: Spec, state: RunState, context: Context, experiment: Experiment) -> None:
    if spec.agent.after:
        document = {"event": "after", **experiment.to_json(), "run": _summary(state)}
        _call(project, spec, "after", spec.agent.after, document, context)


def notify(project: Project, spec: Spec, state: RunState | None, context: Context, error: str = "") -> None:
    """`error` is what ended the night early. There is no state if that came before the first baseline."""
    if not spec.stop.notify:
        return
    document = _summary(state) if state else {"name": spec.name}
    if error:
        document |= {"state": "interrupted", "stop_reason": None, "stop_detail": "", "error": error}
    _call(project, spec, "notify", spec.stop.notify, redact_within(document), context)


def _summary(state: RunState) -> Json:
    with state.lock:
        return summary_json(state)


def _call(project: Project, spec: Spec, key: str, command: str, document: Json, context: Context) -> str:
    done = process.run(
        process.bash(command),
        cwd=project.folder,
        timeout_s=spec.check.timeout_s,
        env={"AUTOIMPROVE_EXPERIMENT": str(context.experiment)} if context.experiment else {},
        stdin=json.dumps(document) + "\n",
        cancel=context.cancel,
        # An autoimprove that `notify` starts would take its own parent for a leftover, and end it.
        owner="" if key == "notify" else project.key,
    )
    if not done.ok:
        # Redacted before it is cut, so that no piece of a key is left at the cut.
        said = one_line(redact(done.tail())[-200:], 200)
        context.notice(f"The `{key}` command {done.failure}. {said}")
    return done.stdout if done.ok else ""
