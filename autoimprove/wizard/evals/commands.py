"""Evals that need no harness: a command of the user's, timed or read."""

from collections.abc import Collection

from autoimprove.dialog import Dialog, Question
from autoimprove.execute.completed import Completed
from autoimprove.text import duration
from autoimprove.wizard.evals.setup import EvalSetup
from autoimprove.wizard.guide import Guide
from autoimprove.wizard.init.numbers import Number
from autoimprove.wizard.init.pick_score import WALL_TIME, pick_goal, pick_number
from autoimprove.wizard.trial import DoesNotWork, until_it_works, working


def time_command(guide: Guide, command: str) -> EvalSetup:
    done = working(guide, command)
    guide.dialog.step("Eval", True, f"`{command}` takes {duration(done.seconds)}")
    guide.dialog.warn(
        "The score is that whole command's time, start-up included, on the same inputs every run, and only "
        "its exit status is checked. A benchmark of the code that you care about would tell you more."
    )
    return EvalSetup(command, WALL_TIME, "lower")


def read_command(guide: Guide) -> EvalSetup:
    dialog = guide.dialog

    def ask_and_try() -> EvalSetup:
        command = dialog.ask(Question("eval-command", "Which command measures it?"))
        picked = picked_number(dialog, working(guide, command), command)
        return EvalSetup(command, picked.extractor, pick_goal(dialog, picked))

    setup = until_it_works(dialog, ask_and_try)
    dialog.step("Eval", True, f"`{setup.run}` gives a score, and {setup.goal} is better")
    return setup


def picked_number(
    dialog: Dialog, done: Completed, command: str, names: Collection[str] = (), *, speed: bool = False
) -> Number:
    if not (picked := pick_number(dialog, done, command, names, speed=speed)):
        raise DoesNotWork(
            f"Nothing that `{command}` prints is plainly its score.",
            "Say which number counts, or have it print a line such as `SCORE: 12.5`.",
        )
    return picked
