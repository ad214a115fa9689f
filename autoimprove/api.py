"""What the package exports."""

import os
from pathlib import Path
from typing import Any

from autoimprove.agent.provider import Proposal as Proposal
from autoimprove.agent.provider import Provider as Provider
from autoimprove.agent.provider import ProviderError as ProviderError
from autoimprove.agent.provider import Workspace as Workspace
from autoimprove.clients.provider_contract import ProviderContract as ProviderContract
from autoimprove.errors import AutoimproveError as AutoimproveError
from autoimprove.errors import NotReady as NotReady
from autoimprove.errors import SpecError as SpecError
from autoimprove.errors import UsageError
from autoimprove.spec import parser
from autoimprove.spec.model import Agent as Agent
from autoimprove.spec.model import Spec as Spec
from autoimprove.system.signals import passed_on


def load_spec(file: str | os.PathLike[str] = "improve.md") -> Spec:
    """Parse an improve.md, running nothing. Raises SpecError."""
    return parser.load_spec(Path(file))


def run(
    file: str | os.PathLike[str] = "improve.md",
    *,
    provider: Provider | None = None,
    rounds: int | None = None,
    yes: bool = False,
    fresh: bool = False,
    again: bool = False,
    allow_dirty: bool = False,
) -> dict[str, Any]:
    """Do what `autoimprove run --headless --json` does in the folder of `file`, and return the summary.

    `provider` stands in for the one that improve.md names. Progress goes to stderr. Raises AutoimproveError.
    """
    from autoimprove.clients.headless import Flags, Launch
    from autoimprove.extras.loops.opening import opening_for
    from autoimprove.objectives.choose import summary_json
    from autoimprove.ui.dialog import TerminalDialog
    from autoimprove.ui.progress import run_progress
    from autoimprove.wizard.guide import make_guide
    from autoimprove.wizard.ready import Wizard

    if provider is not None and not (hasattr(provider, "propose") and not isinstance(provider, type)):
        raise UsageError(f"provider cannot be {provider!r}.", "Pass an instance of a subclass of Provider.")
    path, flags = (
        Path(file).absolute(),
        Flags(rounds=rounds, fresh=fresh, allow_dirty=allow_dirty, again=again),
    )
    guide = make_guide(TerminalDialog(yes=yes, headless=True, to_stderr=True), path, path.parent)
    launch = Launch(Wizard(guide), flags, opening_for, provider=provider)
    with passed_on(), launch.ready() as opened, run_progress(to_stderr=True) as progress:
        launch.run(opened, progress)
    return summary_json(opened.state)
