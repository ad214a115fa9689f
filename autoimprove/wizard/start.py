"""The way in for a project with no improve.md: a wish in plain words, given or picked."""

import os
from pathlib import Path

from autoimprove.errors import UsageError
from autoimprove.spec.model import Agent
from autoimprove.wizard.guide import SPEC_NAME, Guide

_LONGEST_WISH = 10_000


def split_wish(argument: str | None) -> tuple[Path | None, str | None]:
    """A command's argument as a file, or else as a wish: that has a space in it, and names no file."""
    if argument is None:
        return None, None
    if len(argument.split()) < 2 or os.path.lexists(argument) or argument.endswith(f"/{SPEC_NAME}"):
        return Path(argument), None
    if len(argument) > _LONGEST_WISH:
        raise UsageError(
            f"A wish may have up to {_LONGEST_WISH:,} characters.",
            "Put the details in a committed file, and name that in the wish.",
        )
    return None, argument.strip()


def set_up(guide: Guide, wish: str | None, agent: Agent) -> None:
    """Have `agent` draft an improve.md for the wish. With no wish, a person is offered some, if there is no file."""
    if (
        not wish
        and guide.dialog.interactive
        and guide.spec_name == SPEC_NAME
        and not guide.spec_path.exists()
    ):
        from autoimprove.wizard.drafting.wishes import pick_wish

        wish = pick_wish(guide, agent)
    if wish:
        from autoimprove.wizard.drafting.guided import draft_set_up

        draft_set_up(guide, wish, agent)
