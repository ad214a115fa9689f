"""improve.md to a typed Spec, and a Spec to JSON."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from autoimprove.errors import SpecError
from autoimprove.spec.blocks import Fault, split_lines
from autoimprove.spec.encoding import decode
from autoimprove.spec.fields import value_fault
from autoimprove.spec.goal import Stop
from autoimprove.spec.keys import SECTIONS, Key
from autoimprove.spec.model import Agent, Change, Check, Spec
from autoimprove.spec.outline import Outline, read_outline

MAX_BYTES = 1 << 20
_TITLE = re.compile(r"(?:autoimprove(?:\s*[:：]|\s+[-–—]\s|$))?(.*)", re.IGNORECASE)


def load_spec(path: Path, *, require_run: bool = True) -> Spec:
    """Read an improve.md. Raises SpecError."""
    name = path.absolute().parent.resolve().name or "project"
    return parse_spec(read_spec_text(path), filename=path.name, default_name=name, require_run=require_run)


def read_spec_text(path: Path) -> str:
    """The file's text, from UTF-8 or whatever its byte order mark says. Raises SpecError."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise SpecError(f"{path}: there is no such file.", "Run `autoimprove init` to write one.") from None
    except OSError as error:
        raise SpecError(f"{path}: {error.strerror}.", "Name an improve.md file that you can read.") from None
    if len(data) > MAX_BYTES:
        raise _too_large(path.name)
    decoded = decode(data)
    if not decoded.unicode:
        # A guessed code page could change a command, and improve.md is written back as UTF-8.
        line = len(split_lines(data.decode(errors="replace").partition("\ufffd")[0]))
        raise SpecError(f"{path.name}:{line}: this line is not valid UTF-8.", "Save the file as UTF-8.")
    return decoded.text


def parse_spec(
    text: str, *, filename: str = "improve.md", default_name: str = "project", require_run: bool = True
) -> Spec:
    """Read the text of an improve.md. Raises SpecError, whose message starts with `FILE:LINE:`."""
    if len(text) > MAX_BYTES:
        raise _too_large(filename)
    if not text.strip("\ufeff \t\r\n"):
        raise SpecError(
            f"{filename}:1: the file is empty.", "Delete it and run `autoimprove init`, or fill it in."
        )
    try:
        outline = read_outline(split_lines(text))
        values = _typed_values(outline)
        _complete(values, outline, require_run)
        return Spec(
            name=_name(outline) or default_name,
            instructions=outline.instructions,
            change=Change(**values["Change"]),
            check=Check(**values["Check"]),
            stop=Stop(**values["Stop"]),
            agent=Agent(**values["Agent"]),
        )
    except Fault as fault:
        raise fault.in_file(filename) from None


def spec_to_json(spec: Spec) -> dict[str, Any]:
    """What `validate --json` prints."""
    return asdict(spec)


def _too_large(filename: str) -> SpecError:
    return SpecError(
        f"{filename}:1: the file is over 1 MiB.", "Move long material into files named by `context:`."
    )


def _name(outline: Outline) -> str:
    if not outline.title or not (title := _TITLE.match(outline.title.text)):
        return ""
    name = re.sub(r"<!--.*-->", "", title[1]).strip()
    if re.fullmatch(r"<[^<>]+>", name):
        message = f"the placeholder {name} is still in the title."
        raise Fault(outline.title.start, message, "Name the run, as in `# autoimprove: faster-parser`.")
    return name


def _typed_values(outline: Outline) -> dict[str, dict[str, Any]]:
    """For each section, the arguments of its dataclass."""
    found: dict[Key, list[Any]] = {}
    first_line: dict[Key, int] = {}
    for field in outline.fields:
        key = field.key
        for index, (line, text) in enumerate(field.values):
            if key in found and not key.repeatable and not (key.kind == "names" and index):
                remedy = (
                    "Keep one, or join commands with &&." if key.kind == "command" else "Keep one of them."
                )
                message = f"`{key.name}` takes one value, and has one on line {first_line[key] + 1} already."
                raise Fault(line, message, remedy)
            first_line.setdefault(key, line)
            try:
                found.setdefault(key, []).append(key.read(text))
            except ValueError as error:
                raise value_fault(key, line, error) from None
    values: dict[str, dict[str, Any]] = {section: {} for section in SECTIONS}
    for key, each in found.items():
        value = tuple(each) if key.repeatable else ", ".join(each) if key.kind == "names" else each[0]
        values[key.section][key.attribute] = value
    return values


def _complete(values: dict[str, dict[str, Any]], outline: Outline, require_run: bool) -> None:
    """Fill in the defaults that depend on other keys, and refuse what is missing."""

    def missing(section: str, name: str, message: str, example: str) -> Fault:
        lines = [field.start for field in outline.fields if field.key.name == name]
        heading = outline.headings.get(section)
        remedy = f"Add a line such as `{example}` under `## {section}`"
        if not heading and "Instructions" in outline.headings:
            remedy += ", above `## Instructions`, which runs to the end of the file"
        return Fault(lines[0] if lines else heading.start if heading else 0, message, f"{remedy}.")

    check, agent = values["Check"], values["Agent"]
    if "scope" not in values["Change"]:
        raise missing("Change", "scope", "`scope` is missing: which files may change?", "scope: src/")
    if check.get("score") == "judge":
        check.setdefault("goal", "higher")
    elif check.get("goal") == "pass":
        if require_run and not {"run", "test"} & set(check):
            raise missing(
                "Check", "goal", "`goal: pass` needs a `test` or a `run` to pass.", "test: make check"
            )
    elif require_run and "run" not in check:
        raise missing(
            "Check", "run", "`run` is missing: which command prints the score?", "run: python bench.py"
        )
    if "goal" not in check:
        raise missing(
            "Check", "goal", "`goal` is missing: is a lower or a higher score better?", "goal: lower"
        )
    if len(tools := agent.get("tools", "").split(", ")) > 1 and {"auto", "off"} & set(tools):
        raise missing("Agent", "tools", "`auto` and `off` stand alone in `tools`.", "tools: test, measure")
    if "also" in check and (check["goal"] == "pass" or check.get("score") == "judge"):
        raise missing("Check", "also", "`also` needs a measured score beside it.", "score: wall-time")
    if "command" in agent:
        agent.setdefault("provider", "command")
    elif "command" in agent.get("provider", "").split(", "):
        raise missing(
            "Agent", "provider", "the command provider needs a `command`.", "command: ./my-agent.sh"
        )
