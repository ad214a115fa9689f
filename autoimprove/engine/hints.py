"""When the agent is stuck, the next brief steers it in any case. The run may also stop, or pause for a hint."""

import threading
from collections.abc import Callable

from autoimprove.agent.provider import Provider
from autoimprove.engine.run import Run
from autoimprove.engine.stopping import STUCK_AFTER
from autoimprove.journal.experiment import Experiment
from autoimprove.journal.records import Hint

_WAIT_S = 60.0

# Asks the user for a hint, for so many seconds or without limit. Gives up once the event is set.
AskHint = Callable[[Experiment, float | None, threading.Event], str | None]


class Hints:
    def __init__(self, run: Run, ask: AskHint | None) -> None:
        # Held while the user is being asked, so that no worker goes on without the answer.
        self.asking = threading.Lock()
        self._run = run
        self._ask = ask
        self._asked_at = -STUCK_AFTER

    def after(self, experiment: Experiment, provider: Provider) -> None:
        run, policy = self._run, self._run.state.stop_rules.stuck
        if run.end_if_stuck(experiment, None if self._ask else "There is no terminal to ask for a hint."):
            return
        reads_brief = provider.uses_model or provider.runs_code
        if (
            not (self._ask and experiment.stuck and reads_brief)
            or policy == "steer"
            or run.budget.stop_reason()
        ):
            return
        with self.asking:
            if (decided := len(run.state.experiments)) - self._asked_at >= STUCK_AFTER:
                self._asked_at = decided
                if hint := self._ask(experiment, None if policy else _WAIT_S, run.cancel):
                    run.record(Hint(hint))
