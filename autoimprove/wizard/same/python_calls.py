"""`same` for Python: the calls that the tests and the benchmark make into the scope, varied by the seed."""

import ast
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from autoimprove.system.resources import render
from autoimprove.wizard.bootstrap.offers import accepted
from autoimprove.wizard.init.stacks.python import python_command
from autoimprove.wizard.init.survey import Survey
from autoimprove.wizard.same.recorded_calls import choose_calls, record, shortest_words, sources_of
from autoimprove.wizard.same.writer import Script

_WATCH = """
import sys as _sys
_sys.path.append({folder!r})
__import__("_recorder").watch(globals())
_sys.path.remove({folder!r})
"""


def write_for_python(script: Script) -> bool:
    project = script.scratch.path.resolve()
    sources = sources_of(script, ".py")
    if not sources:
        return False

    def instrument(folder: Path) -> dict[str, bytes]:
        watch = _WATCH.format(folder=str(folder)).encode()
        # Under its own name it could be taken for one of the project's modules.
        (folder / "record.py").rename(folder / "_recorder.py")
        return {path: source + watch for path, source in sources.items()}

    records = [json.loads(line) for line in record(script, "python", instrument)]
    modules = {each["module"]: each for each in records if "module" in each}
    roots = {
        os.path.relpath(
            Path(each["file"]).parents[name.count(".") + each["file"].endswith("__init__.py")], project
        )
        for name, each in modules.items()
    }
    nodes = [node for source in sources.values() for node in _nodes(source)]
    script.put_bundled("python/same.py", "python/vary.py")
    script.put_settings(
        variations=1200,
        seconds_a_case=1,
        float_digits=9,
        import_from=sorted(roots),
        modules=sorted(modules),
        names=sorted({name for each in modules.values() for name in each["names"]}),
        attributes=sorted({name for node in nodes for name in _attributes(node) if not name.startswith("_")}),
        words=shortest_words(
            node.value
            for node in nodes
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and 0 < len(node.value) < 16
        ),
    )
    script.start_with(
        python_command(Survey(script.guide.project.folder)).removeprefix("PYTHONPATH=src "), "same.py"
    )
    chosen = choose_calls(
        script, "calls.txt", {each["case"]: each["function"] for each in records if "case" in each}
    )
    if chosen:
        _offer_generators(script)
    return chosen


def _offer_generators(script: Script) -> None:
    dialog = script.guide.dialog
    question = "Have the agent add generators of inputs that know the domain?"
    if not script.guide.has_model(script.spec.agent) or not accepted(
        dialog, "same-generators", question, default=dialog.interactive
    ):
        return
    calls = [line[:300] for line in script.files["calls.txt"].decode().splitlines()]
    prompt = render("same/generators.md", calls=calls[:: 1 + len(calls) // 60], scope=script.scope[:50])
    reply = script.guide.ask_model(prompt, script.spec.agent) or ""
    if not (code := re.search(r"```(?:python)?\n(.*?)```", reply, re.S)):
        return
    script.put("generators.py", f"# Written by a model.\n{code[1]}")
    done, unsteady = script.unsteady_lines(0)
    if done.ok and not unsteady:
        script.summary += ", and model-written generators"
        return
    dialog.warn("The model's generators failed, or gave other cases for the same seed, so they are left out.")
    del script.files["generators.py"]


def _nodes(source: bytes) -> list[ast.AST]:
    with suppress(SyntaxError, ValueError):
        return list(ast.walk(ast.parse(source)))
    return []


def _attributes(node: ast.AST) -> Iterator[str]:
    """The names under which objects hold data: those assigned to, properties, and the fields of a class."""
    if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
        yield node.attr
    elif isinstance(node, ast.FunctionDef) and any(
        "property" in ast.unparse(each) for each in node.decorator_list
    ):
        yield node.name
    elif isinstance(node, ast.ClassDef):
        yield from (
            each.target.id
            for each in node.body
            if isinstance(each, ast.AnnAssign) and isinstance(each.target, ast.Name)
        )
