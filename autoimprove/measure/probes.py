"""Loading our own code into a project's Python processes, with nothing installed in its environment."""

import os
from pathlib import Path

from autoimprove.system.checkout import Checkout
from autoimprove.system.in_place import InPlace
from autoimprove.system.resources import bundled


def python_probe(name: str) -> str:
    """The source of a sitecustomize module. Jobs carry it, since a node of a cluster has no protocols/."""
    return "\n".join(
        bundled(f"protocols/probes/{each}.py").read_text(encoding="utf-8") for each in (name, "chain")
    )


def with_probe(source: str, folder: Path, checkout: Checkout | InPlace) -> dict[str, str]:
    """The variables under which every Python process runs `source` first. It writes its findings in `folder`."""
    (folder / "sitecustomize.py").write_text(source, encoding="utf-8")
    path = checkout.config.environment(checkout.root).get("PYTHONPATH", os.environ.get("PYTHONPATH"))
    return {"PYTHONPATH": os.pathsep.join(filter(None, (str(folder), path)))}
