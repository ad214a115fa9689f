"""Evals that need no harness: a command of the user's, timed or read."""

from autoimprove.core.completed import Completed
from autoimprove.core.config import Goal
from autoimprove.core.dialog import Question
from autoimprove.core.text import duration, number
from autoimprove.onboarding.evals.harness import DoesNotWork, existing_spec, open_trial, until_it_works
from autoimprove.onboarding.evals.setup import EvalSetup
from autoimprove.onboarding.guide import Guide
from autoimprove.onboarding.init.stack import detect_stack
from autoimprove.spec.extract import DEFAULT, ScoreError, extract


def likely_command(guide: Guide) -> str | None:
    """Something that runs the code, for want of a benchmark: the tests."""
    spec, stack = existing_spec(guide), detect_stack(guide.project.folder)
    return (spec.check.test if spec else None) or stack.test


def time_command(guide: Guide, command: str) -> EvalSetup:
    done = _try(guide, command)
    guide.dialog.step("Eval", True, f"`{command}` takes {duration(done.seconds)}")
    guide.dialog.warn(
        "The score is that whole command's time, start-up included, on the same inputs every run, and only "
        "its exit status is checked. A benchmark of the code that you care about would tell you more."
    )
    return EvalSetup(command, "wall-time", "lower")


def read_command(guide: Guide) -> EvalSetup:
    dialog = guide.dialog

    def working_command() -> tuple[str, Completed]:
        command = dialog.ask(Question("eval-command", "Which command measures it?"))
        return command, _try(guide, command)

    command, done = until_it_works(dialog, working_command)
    dialog.say(done.tail(600) or "It printed nothing.")
    score, value = until_it_works(dialog, lambda: _ask_for_score(guide, done))
    better = dialog.ask(Question("eval-goal", "Which is better?", "lower", ("lower", "higher")))
    goal: Goal = "higher" if better == "higher" else "lower"
    dialog.step("Eval", True, f"the score is {number(value)} now, and {goal} is better")
    return EvalSetup(command, score, goal)


def _ask_for_score(guide: Guide, done: Completed) -> tuple[str, float]:
    try:
        extract(None, done.stdout, done.stderr)
        default = DEFAULT
    except ScoreError:
        default = "wall-time"
    text = "What is the score? Copy its line with {value} for the number, or say wall-time."
    score = guide.dialog.ask(Question("eval-score", text, default))
    try:
        return score, done.seconds if score == "wall-time" else extract(score, done.stdout, done.stderr).value
    except ScoreError as error:
        raise DoesNotWork(str(error), "For the line `size: 12 kB`, write `size: {value}`.") from None


def _try(guide: Guide, command: str) -> Completed:
    with open_trial(guide) as trial:
        done = trial.run(command)
    if not done.ok:
        raise DoesNotWork(
            f"`{command}` {done.failure}.\n{done.tail(600)}".strip(), "Give a command that works."
        )
    return done
