"""Measuring a run's first commit again while the run goes on."""

from dataclasses import replace

from autoimprove.errors import AutoimproveError
from autoimprove.journal.records import Calibrated
from autoimprove.journal.state import RunState
from autoimprove.measure.baseline import MeasureBaseline
from autoimprove.measure.job import Context, Runner
from autoimprove.measure.sample import Failure
from autoimprove.spec.model import Spec


def again(runner: Runner, spec: Spec, state: RunState, context: Context) -> Calibrated:
    setup, base = state.setup_for(spec), state.base_commit
    job = MeasureBaseline(
        check=spec.check,
        setup=setup.in_units_of(setup),
        reference=base,
        candidate=base,
        alone=True,
        run_s=state.noise.run_s if state.noise else 0.0,
    )
    found = runner.submit(job, context)
    if isinstance(found, Failure):
        raise AutoimproveError(
            f"On the run's first commit, {found.reason}.\n{found.output}".strip(),
            "Mend what has changed outside the code, then run the same command to go on.",
        )
    # A cluster's node has its own commits and its own way to make checkouts.
    same_checkouts = replace(found.setup, base_commit=base, config=setup.config, settings=setup.settings)
    return Calibrated(same_checkouts, found.baseline)
