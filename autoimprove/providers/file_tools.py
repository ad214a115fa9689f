"""The tools that a model behind an SDK works with. Their descriptions are in protocols/agent/tools.json."""

import itertools
import json
import time
from collections.abc import Iterator
from typing import Any

from jsonschema import Draft202012Validator

from autoimprove.agent.provider import Proposal
from autoimprove.agent.tools import TOOLS
from autoimprove.providers.account import said_in
from autoimprove.providers.project_files import ProjectFiles, Refused, sendable
from autoimprove.system.resources import bundled
from autoimprove.text import clip

FINISH = "finish"
_LONGEST_RESULT = 60_000
_MOST_LINES = 300
_SEARCH_S = 1.0


class FileTools:
    def __init__(self, files: ProjectFiles) -> None:
        self._files = files
        # Each has a name, a description and JSON Schema `parameters`.
        self.schemas: list[dict[str, Any]] = json.loads(bundled("protocols/agent/tools.json").read_bytes())
        for tool in (TOOLS[name] for name in files.workspace.tools):
            self.schemas.append(
                {"name": tool.name, "description": tool.description, "parameters": tool.schema}
            )
        # The model's closing account, once it has called `finish`.
        self.account: Proposal | None = None

    def call(self, name: str, arguments: object) -> tuple[str, bool]:
        """The result, and whether it is a failure. No mistake of the model's escapes as an exception."""
        try:
            checked = _checked(self.schemas, name, arguments)
            if name in TOOLS:
                text, ok = self._files.workspace.call_tool(name, checked.get(TOOLS[name].argument, ""))
                return sendable(text), not ok
            return sendable(getattr(self, name)(**checked)), False
        except OSError as error:
            return f"Error: {error.strerror}.", True
        except (Refused, ValueError) as error:
            return sendable(f"Error: {error}"), True

    def list_files(self, path: str = ".") -> str:
        return _first_lines(self._files.walk(path)) or "No files."

    def read_file(self, path: str, first_line: int = 1) -> str:
        start = max(first_line, 1)
        text = "\n".join(self._files.read(path).split("\n")[start - 1 :])
        if len(text) <= _LONGEST_RESULT:
            return text or "(Nothing: the file is empty or ends before this line.)"
        page = text[:_LONGEST_RESULT].rsplit("\n", 1)[0]
        following = start + page.count("\n") + 1
        return f"{page}\n(The file goes on: read it again with first_line={following}.)"

    def search(self, pattern: str, path: str = ".") -> str:
        import regex

        try:
            return _first_lines(self._matches(regex.compile(pattern), path)) or "No matches."
        except regex.error as error:
            raise Refused(f"The pattern is not a valid regular expression: {error}") from error
        except TimeoutError as error:
            raise Refused("The search took too long. Use a simpler pattern or a narrower path.") from error

    def edit_file(self, path: str, old_text: str, new_text: str) -> str:
        self._files.writable(path)
        text = self._files.read(path)
        if "\r\n" in text and old_text not in text:
            old_text, new_text = (part.replace("\n", "\r\n") for part in (old_text, new_text))
        if not old_text or old_text not in text:
            raise Refused(f"old_text was not found in {path}. Read the file, and copy the text exactly.")
        if text.find(old_text) != text.rfind(old_text):
            raise Refused(f"old_text occurs more than once in {path}. Include more of the lines around it.")
        self._files.write(path, text.replace(old_text, new_text))
        return f"Edited {path}."

    def create_file(self, path: str, content: str) -> str:
        self._files.write(path, content)
        return f"Wrote {path}."

    def delete_file(self, path: str) -> str:
        self._files.writable(path).unlink()
        return f"Deleted {path}."

    def finish(self, **said: Any) -> str:
        self.account = said_in({**said, "supersedes": ", ".join(map(str, said.get("supersedes", ())))})
        return "Finished."

    def _matches(self, pattern: Any, path: str) -> Iterator[str]:
        deadline = time.monotonic() + _SEARCH_S
        for name in self._files.walk(path):
            if time.monotonic() > deadline:
                yield f"(Stopped before {name}: search a narrower path to see the rest.)"
                return
            try:
                lines = self._files.read(name).split("\n")
            except (Refused, OSError):
                continue
            for number, line in enumerate(lines, 1):
                if pattern.search(line, timeout=max(deadline - time.monotonic(), 0) + 0.2):
                    yield f"{name}:{number}: {clip(line.rstrip(), 200)}"


def _checked(tools: list[dict[str, Any]], name: str, arguments: object) -> dict[str, Any]:
    schemas = {tool["name"]: tool["parameters"] for tool in tools}
    if name not in schemas:
        raise Refused(f"There is no tool called {name}. The tools: {', '.join(schemas)}.")
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments or "{}")
        except ValueError as error:
            raise Refused(f"The arguments are not valid JSON: {error}") from error
    if not isinstance(arguments, dict):
        raise Refused("The arguments must be a JSON object.")
    known = schemas[name]["properties"]
    given = {key: value for key, value in arguments.items() if key in known and value is not None}
    if fault := next(Draft202012Validator(schemas[name]).iter_errors(given), None):
        raise Refused(f"{' '.join(map(str, (name, *fault.path)))}: {fault.message}.")
    return given


def _first_lines(lines: Iterator[str]) -> str:
    first = list(itertools.islice(lines, _MOST_LINES + 1))
    more = ["(There are more: narrow the request.)"] if len(first) > _MOST_LINES else []
    return "\n".join(first[:_MOST_LINES] + more)
