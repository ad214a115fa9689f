"""Makefiles and justfiles."""

import re

from autoimprove.wizard.init.stacks import Commands, tasks
from autoimprove.wizard.init.survey import Survey

_RULE = re.compile(r"^(\w[\w -]*):(?!:?=)(.*)\n?((?:\t.*\n?)*)", re.MULTILINE)


def just_recipes(survey: Survey) -> set[str]:
    text = "\n".join(map(survey.text, survey.named(r"^\.?justfile$")))
    return set(re.findall(r"^@?([\w-]+)(?: +[*+$]?\w+=\S+| +\*\w+)* *:(?!=)", text, re.MULTILINE))


def just(survey: Survey) -> Commands:
    return tasks("just", just_recipes(survey))


def make(survey: Survey) -> Commands:
    text = "\n".join(map(survey.text, survey.named(r"^(GNU)?makefile$")))
    rules = {name: rule for rule in _RULE.finditer(text) for name in rule[1].split()}
    found = tasks("make", rules)
    target = {job: (found[job] or "").removeprefix("make ") for job in ("test", "bench")}
    if target["test"] and _only_builds(target["test"], rules[target["test"]]):
        found["test"] = f"make {target['test']} && ./{target['test']}"
    if target["bench"] and _only_builds(target["bench"], rules[target["bench"]]):
        found["prepare"], found["bench"] = found["bench"], f"./{target['bench']}"
    return found


def _only_builds(name: str, rule: re.Match[str]) -> bool:
    """Whether the target is a program that its rule makes, and does not start."""
    needs, recipe = rule[2], rule[3]
    if not recipe:  # Then one of make's own rules links it.
        return bool(re.search(rf"(^|\s){name}\.(o|c|cc|cpp)\b", needs))
    output = rf"(\./)?(\$@|{name})(?![\w./-])"
    return bool(re.search(rf"-o *{output}", recipe)) and not re.search(
        rf"(\t|[;&] *)@?(?=\./){output}", recipe
    )
