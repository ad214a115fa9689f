"""What `--help` and `status` load. Agents call them often, and benchmarks/startup.py times them."""

import json
import subprocess
import sys

PROBE = """\
import atexit, dataclasses, json, sys

def report():
    ours = {name: module for name, module in sys.modules.items() if name.startswith("autoimprove.")}
    slow = {
        kind.__name__
        for module in ours.values()
        for kind in vars(module).values()
        if isinstance(kind, type) and dataclasses.is_dataclass(kind) and not hasattr(kind, "__struct_fields__")
    }
    print(json.dumps({"modules": list(sys.modules), "dataclasses": sorted(slow)}), file=sys.stderr)

atexit.register(report)
from autoimprove.__main__ import main
main()
"""


def loaded(repo, command):
    done = subprocess.run(
        [sys.executable, "-c", PROBE, command], cwd=repo.path, capture_output=True, text=True, check=True
    )
    return json.loads(done.stderr)


def within(modules, *packages):
    return [name for name in modules if any(f"{name}.".startswith(f"{each}.") for each in packages)]


def test_help_loads_no_command_and_no_record(repo):
    modules = loaded(repo, "--help")["modules"]
    assert sorted(within(modules, "autoimprove.cli")) == [
        f"autoimprove.cli{name}" for name in ("", ".json_output", ".main")
    ]
    assert not within(modules, "msgspec", "autoimprove.journal", "autoimprove.system.secrets")


def test_status_loads_nothing_that_runs_a_command_and_defines_no_dataclass(finished, repo):
    found = loaded(repo, "status")
    assert "autoimprove.ui.summary" in found["modules"]
    assert not within(found["modules"], "rich", "jinja2", "psutil", "subprocess", "shutil", "hashlib")
    ours = ("engine", "execute", "measure", "merge", "spec.model", "system.git", "system.secrets", "dialog")
    assert not within(found["modules"], *(f"autoimprove.{name}" for name in ours))
    assert found["dataclasses"] == []
