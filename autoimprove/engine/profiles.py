"""Taking a profile of the baseline and of each new best."""

import threading
from dataclasses import replace
from typing import TYPE_CHECKING

from autoimprove.journal.records import Profiled
from autoimprove.measure.job import Context
from autoimprove.measure.pairing import TIME_WORDS
from autoimprove.measure.profilers import profilers_for
from autoimprove.measure.profiling import TakeProfile
from autoimprove.spec.conversion import SECONDS

if TYPE_CHECKING:
    from autoimprove.engine.run import Run


class Profiles:
    def __init__(self, run: "Run") -> None:
        self._run = run
        # Set by a client whose proposer can read a profile.
        self.model_proposes = False
        self._taking = threading.Lock()

    def keep_up(self, context: Context) -> None:
        """Profile the best, if that is wanted and has not been done."""
        run = self._run
        with self._taking:
            if (best := run.state.best_commit) not in run.state.profiles and self._wanted():
                run.record(profile := self.take(best, context))
                if profile.text.startswith("No profile") and len(run.state.profiles) == 1:
                    context.notice(f"{profile.text.rstrip('.')}.")

    def take(self, commit: str, context: Context) -> Profiled:
        run, files = self._run, self._run.briefs.files(commit)
        setup = run.state.setup_for(run.spec)
        job = TakeProfile(
            check=run.spec.check,
            setup=setup,
            reference=commit,
            candidate=commit,
            profilers=profilers_for(files),
            files=files,
        )
        return replace(run.runner.submit(job, context), commit=commit)

    def _wanted(self) -> bool:
        check, state = self._run.spec.check, self._run.state
        if check.profile or not check.scored:
            return check.profile in check.commands or (check.profile == "auto" and bool(check.run))
        timed = (
            state.unit in SECONDS
            or state.pairing == "together"
            or (state.paired and TIME_WORDS.search(check.score or ""))
        )
        return self.model_proposes and bool(timed or check.timed or check.score == "instructions")
