"""How many edits that only add a comment are kept, on a real timing with another core loaded?

Runs examples/perf through the installed command twice: with the paired rule, and with `runs: 1`.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parent.parent / "examples" / "perf"
AUTOIMPROVE = Path(sys.executable).with_name("autoimprove")
AGENT = """\
## Agent
provider: command
command: echo "# Note $AUTOIMPROVE_EXPERIMENT" >> wordcount.py; echo Add a comment

"""
# Ends by itself if this script is killed.
LOAD = "import os, sys\nwhile os.getppid() == int(sys.argv[1]): sum(range(10**6))"


def make_project(folder: Path, runs: str) -> None:
    shutil.copytree(EXAMPLE, folder)
    spec = folder / "improve.md"
    text = spec.read_text().replace("## Check\n", f"## Check\nruns: {runs}\n")
    spec.write_text(text.replace("## Instructions", AGENT + "## Instructions"))
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid"]
    for arguments in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Start", "--no-gpg-sign"]):
        subprocess.run(["git", *arguments], cwd=folder, check=True)


def autoimprove(folder: Path, *arguments: str):
    env = {**os.environ, "AUTOIMPROVE_HOME": str(folder.with_name("home"))}
    done = subprocess.run(
        [AUTOIMPROVE, *arguments, "--json"], cwd=folder, env=env, capture_output=True, text=True
    )
    if done.returncode not in (0, 4):  # 4: something was kept, and did not hold.
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def measure(runs: str, edits: int) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "perf")
        make_project(folder, runs)
        summary = autoimprove(folder, "run", "--yes", "--rounds", str(edits))
        experiments = autoimprove(folder, "log")
    kept = sum(each["status"] == "kept" for each in experiments)
    mean_runs = sum(each["runs"] for each in experiments) / len(experiments)
    line = f"runs: {runs:<5} kept {kept} of {len(experiments)}, at {mean_runs:.1f} runs an edit"
    if not kept:
        return line
    if not (verified := summary["verified"]):
        return f"{line}; never verified"
    return f"{line}; the final verification {'confirmed' if verified['holds'] else 'refused'} the gain"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edits", type=int, default=20)
    edits = parser.parse_args().edits
    with subprocess.Popen([sys.executable, "-c", LOAD, str(os.getpid())]) as load:
        try:
            for runs in ("auto", "1"):
                print(measure(runs, edits), flush=True)
        finally:
            load.kill()


if __name__ == "__main__":
    main()
