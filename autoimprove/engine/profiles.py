"""Taking a profile of the baseline and of each new best."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from autoimprove.journal.profile import Profiled
from autoimprove.journal.state import RunState
from autoimprove.measure.job import Context, Runner
from autoimprove.measure.pairing import TIME_WORDS
from autoimprove.measure.profiling import TakeProfile
from autoimprove.spec.conversion import SECONDS
from autoimprove.spec.model import Spec


@dataclass(frozen=True)
class Profiles:
    spec: Spec
    state: RunState
    runner: Runner
    # The files in scope at a commit.
    files_at: Callable[[str], tuple[str, ...]]
    record: Callable[[Profiled], None]
    model_proposes: bool
    _taking: threading.Lock = field(default_factory=threading.Lock)

    def keep_up(self, context: Context) -> None:
        """Profile the best, if that is wanted and has not been done."""
        state = self.state
        with self._taking:
            if (best := state.best_commit) not in state.profiles and self._wanted():
                self.record(profile := self.take(best, context))
                if profile.text.startswith("No profile") and len(state.profiles) == 1:
                    context.notice(f"{profile.text.rstrip('.')}.")

    def take(self, commit: str, context: Context) -> Profiled:
        job = TakeProfile(
            check=self.spec.check,
            setup=self.state.setup_for(self.spec),
            reference=commit,
            candidate=commit,
            files=self.files_at(commit),
        )
        return replace(self.runner.submit(job, context), commit=commit)

    def _wanted(self) -> bool:
        check, state = self.spec.check, self.state
        if check.profile or not check.scored:
            return check.profile in check.commands or (check.profile == "auto" and bool(check.run))
        timed = (
            state.unit in SECONDS
            or state.pairing == "together"
            or (state.paired and TIME_WORDS.search(check.score or ""))
        )
        return self.model_proposes and bool(timed or check.timed or check.score == "instructions")
