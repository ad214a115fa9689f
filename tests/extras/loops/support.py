"""A project with two faults, and steps for a scripted agent that mend them."""

import os
import subprocess

from tests.support.scripted import put, write_agent

CHECK = """\
import lib
faults = [name for name, got in (("double", lib.double(2)), ("square", lib.square(2))) if got != 4]
print(f"{len(faults)} wrong: {faults}")
raise SystemExit(bool(faults))
"""


def lib(double="0", square="0", extra=""):
    return f"def double(x):\n    return {double}\n\n\ndef square(x):\n    return {square}\n{extra}"


GOOD = lib("2 * x", "x * x")
# Each edits in place, so that the second passes only on top of the first.
FIX_DOUBLE = "sed -i.local '2s/0/2 * x/' lib.py; echo Mend double"
FIX_SQUARE = "sed -i.local '6s/0/x * x/' lib.py; echo Mend square"
FIX_BOTH = f"{put('lib.py', GOOD)}; echo Mend both"
USELESS = 'echo "# try $AUTOIMPROVE_EXPERIMENT" >> lib.py; echo Try something'


def paying(step, dollars):
    return f"""{step}; echo '{{"cost_usd": {dollars}}}' > "$AUTOIMPROVE_RESULT\""""


def broken_project(repo, files=None):
    repo.commit(
        {"lib.py": lib(), "check.py": CHECK, ".gitignore": "__pycache__/\n*.local\n", **(files or {})}
    )
    return repo


def loop_file(repo, steps, *, command="python3 check.py", cap="Max iterations: 4", more="", sandbox=False):
    """Write the project's loop `mend`, with a scripted agent unless `steps` is None."""
    agent = "" if steps is None else f"Agent command: {write_agent(repo, steps)}"
    # The sandbox doubles what each command costs, so it is on only where a test asks for it.
    agent += f"\nAllow: write {repo.path.parent}" if sandbox else "\nSandbox: off"
    text = f"Goal: it works\n{cap}\nBetween iterations run: {command}\nExit when: nothing is wrong\n{agent}\n{more}\n"
    repo.write({".autoimprove-loops/mend.md": text})


def statuses(result):
    return [each["status"] for each in result["iterations"]]


def git(repo, *args, env=None):
    """Unlike `repo.git`, this may fail."""
    environment = {**os.environ, **(env or {})}
    return subprocess.run(["git", *args], cwd=repo.path, capture_output=True, text=True, env=environment)
