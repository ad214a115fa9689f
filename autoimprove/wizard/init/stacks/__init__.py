"""One module for each family of projects, which reads its commands from its files."""

from collections.abc import Collection

# By job: test, build, lint, typecheck and bench. Also `setup`, which fetches dependencies, and `prepare`,
# which builds what `test` and `bench` start.
Commands = dict[str, str | None]

# What projects call each job in package.json, a Makefile or a justfile, best first.
_TASK_NAMES = {
    # The narrower names skip the linting and the audit over the network that `test` often adds.
    "test": ("tests-only", "test:unit", "test", "tests", "check"),
    "build": ("build",),
    "lint": ("lint",),
    "typecheck": ("typecheck", "type-check", "check-types", "mypy"),
    "bench": ("bench", "benchmark", "benchmarks", "perf"),
}


def tasks(runner: str, names: Collection[str]) -> Commands:
    return {
        job: next((f"{runner} {name}" for name in wanted if name in names), None)
        for job, wanted in _TASK_NAMES.items()
    }
