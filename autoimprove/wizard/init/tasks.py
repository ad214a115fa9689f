"""The scripts behind `npm run NAME`, `make NAME` and `just NAME`, which the command itself does not name."""

import re

from autoimprove.spec.scope import command_scripts
from autoimprove.wizard.init.survey import Survey

_TASK = re.compile(r"\b(npm|pnpm|yarn|bun|make|just) +(?:run +)?(?:-\S+ +)*([\w:-]+)")


def task_scripts(survey: Survey, command: str) -> list[str]:
    """The project's files that the command's tasks run, and those tasks' tasks."""
    found: list[str] = []
    waiting, seen = _TASK.findall(command), set()
    while waiting:
        if (task := waiting.pop()) not in seen:
            seen.add(task)
            body = _body(survey, *task)
            found += command_scripts(body, survey.files)
            waiting += _TASK.findall(body)
    return list(dict.fromkeys(found))


def _body(survey: Survey, runner: str, name: str) -> str:
    if runner not in ("make", "just"):
        return str(survey.package_json("scripts").get(name, ""))
    files = survey.named(r"^(GNU)?makefile$" if runner == "make" else r"^\.?justfile$")
    recipe = re.search(
        rf"(?m)^@?{re.escape(name)}(?: [^:\n]*)?:.*\n((?:[ \t].*\n?)*)", "\n".join(map(survey.text, files))
    )
    return re.sub(r"(?m)^\s*[@-]*", "", recipe[1]) if recipe else ""
