"""A tiny project with an exact score, and a `command` agent that follows a script."""

import shlex

BENCH = """\
import lib
print(f"METRIC memory={lib.MEMORY}")
print(f"SCORE: {lib.COST}")
"""
CHECK = "import lib\nassert lib.double(2) == 4, 'double is broken'\n"
LIGHT_TEST, LIGHT_RUN = "grep -q 'return 2 . x$' lib.py", "sed -n 's/^COST =/SCORE:/p' lib.py"
LIGHT = "sandbox: off\ncoverage: off"


def lib(cost, memory=10, body="2 * x", extra=""):
    return f"COST = {cost}\nMEMORY = {memory}\n\n\ndef double(x):\n    return {body}\n{extra}"


def put(path, text):
    """A shell command that writes a file."""
    return f"printf %s {shlex.quote(text)} > {shlex.quote(path)}"


def cost(value, **options):
    """A step that sets the score."""
    return f"{put('lib.py', lib(value, **options))}; echo Cost {shlex.quote(str(value))}"


def improve_md(command, *, scope="lib.py", change="", check="", stop="", agent="", **commands):
    fields = {"test": "python3 check.py", "run": "python3 bench.py", "goal": "lower", **commands}
    lines = "".join(f"{key}: {value}\n" for key, value in fields.items() if value)
    return (
        f"# autoimprove: tiny\n\n## Change\nscope: {scope}\n{change}\n\n## Check\n{lines}{check}\n\n"
        f"## Stop\n{stop}\n\n## Agent\nprovider: command\ncommand: {command}\n{agent}\n\n"
        "## Instructions\nKeep it readable.\n"
    )


def write_agent(repo, steps):
    """Step N is the shell code for experiment N. Each brief is saved beside the repository."""
    outside = repo.path.parent
    cases = "".join(f"{number})\n{step}\n;;\n" for number, step in enumerate(steps, 1))
    script = outside / "agent.sh"
    script.write_text(
        f"OUTSIDE={shlex.quote(str(outside))}\n"
        'cat > "$OUTSIDE/brief-$AUTOIMPROVE_EXPERIMENT"\n'
        f'case "$AUTOIMPROVE_EXPERIMENT" in\n{cases}esac\n'
    )
    return f"bash {shlex.quote(str(script))}"


def project(repo, steps, *, files=None, stop=None, **settings):
    """Commit the tiny project, with one round for each step unless `stop` says otherwise."""
    stop = f"rounds: {len(steps)}" if stop is None else stop
    # Scripts leave briefs and counts beside the repository.
    settings["check"] = f"allow: write {repo.path.parent}\n{settings.get('check', '')}"
    spec = improve_md(write_agent(repo, steps), stop=stop, **settings)
    (repo.path / "improve.md").write_text(spec)
    base = {"lib.py": lib(100), "bench.py": BENCH, "check.py": CHECK, ".gitignore": "__pycache__/\n*.local\n"}
    repo.commit({**base, **(files or {})})
    return repo


def light_project(repo, steps, *, check="", **settings):
    """The same at about half the cost, for a test that is not about the checks: they are shell, and not sandboxed."""
    commands = {"test": LIGHT_TEST, "run": LIGHT_RUN}
    return project(repo, steps, check=f"{LIGHT}\n{check}", **{**commands, **settings})


def run(repo, *flags, code=0):
    """Run to the end, and return the summary and the experiments."""
    return repo.json("run", "--yes", *flags, code=code), repo.json("log")


def statuses(experiments):
    return [each["status"] for each in experiments]


def brief(repo, number):
    return (repo.path.parent / f"brief-{number}").read_text()
