"""YAML as people type it. Values stay text, so `no` and `1:30` mean what they say, and each keeps its line."""

import difflib
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from autoimprove.errors import SpecError, UsageError
from autoimprove.spec.parser import read_spec_text
from autoimprove.text import one_line

QUOTE_IT = "Put the whole value in single quotes."
T = TypeVar("T")


class Document:
    def __init__(self, path: Path, known_elsewhere: dict[str, str]) -> None:
        """`known_elsewhere` says, for each key of the format, where it belongs."""
        self.path = path
        self._places = known_elsewhere
        try:
            self._text = read_spec_text(path)
        except SpecError as error:
            undecodable = "UTF-8" in error.remedy
            raise UsageError(error.message, error.remedy if undecodable else "Name a YAML file.") from None
        self.root = self._compose()

    def fault(self, node: Node | None, message: str, remedy: str) -> UsageError:
        return UsageError(f"{self.path}:{node.start_mark.line + 1 if node else 1}: {message}", remedy)

    def fields(self, node: Node, keys: Sequence[str], what: str) -> dict[str, Node]:
        if not isinstance(node, MappingNode):
            raise self.fault(
                node,
                f"{what} must be `key: value` lines.",
                f"Write `{keys[0]}: ...`, with a space after the colon.",
            )
        found: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        for key_node, value in node.value:
            key = re.sub(r"[-\s]", "_", self.text(key_node, "a key").lower())
            if key == "<<" and value.end_mark.index <= node.start_mark.index:
                merged |= self.fields(value, keys, what)
            elif key not in keys:
                raise self._unknown(key_node, key, keys)
            elif key in found:
                raise self.fault(
                    key_node, f"`{key}` is given twice.", "Keep one. Each project starts with `- path:`."
                )
            else:
                found[key] = value
        return merged | found

    def text(self, node: Node, what: str) -> str:
        if not isinstance(node, ScalarNode):
            raise self.fault(node, f"{what} must be one value, but YAML reads it as several.", QUOTE_IT)
        # YAML would drop the first word of `! grep x` as a tag.
        if self._text.startswith("!", node.start_mark.index) and node.end_mark.index > node.start_mark.index:
            raise self.fault(node, f"{what} starts with `!`, which YAML does not keep.", QUOTE_IT)
        if "\0" in node.value:
            raise self.fault(node, f"{what} holds a null character.", QUOTE_IT)
        return str(node.value).strip()

    def value(self, fields: dict[str, Node], key: str, read: Callable[[str], T], example: str) -> T | None:
        if key not in fields:
            return None
        if is_blank(fields[key]):  # A cap that was left half-typed must not mean no cap.
            raise self.fault(
                fields[key], f"`{key}` has no value.", f"Write `{key}: {example}`, or remove it."
            )
        try:
            return read(self.text(fields[key], f"`{key}`"))
        except ValueError as error:
            raise self.fault(fields[key], f"{key}: {error}", f"Write it like `{key}: {example}`.") from None

    def _unknown(self, node: Node, key: str, keys: Sequence[str]) -> UsageError:
        close = difflib.get_close_matches(key, keys, n=1)
        if key in self._places:
            return self.fault(node, f"`{key}` does not belong here.", f"Put it {self._places[key]}.")
        remedy = f"Did you mean `{close[0]}`?" if close else f"The keys here are {', '.join(keys)}."
        return self.fault(node, f"there is no key named `{one_line(node.value, 40)}`.", remedy)

    def _compose(self) -> Node | None:
        try:
            documents = [each for each in yaml.compose_all(self._text, yaml.SafeLoader) if not is_blank(each)]
        except yaml.MarkedYAMLError as error:
            raise self._not_yaml(error) from None
        except yaml.reader.ReaderError as error:
            line = self._text.count("\n", 0, error.position) + 1
            raise UsageError(
                f"{self.path}:{line}: this line holds a control character.", "Remove it."
            ) from None
        except RecursionError:
            raise self.fault(None, "this is nested too deeply.", "Name the fleet's YAML file.") from None
        if documents[1:]:
            raise self.fault(
                documents[1], "a second YAML document starts here.", "Remove the `---` above it."
            )
        return documents[0] if documents else None

    def _not_yaml(self, error: yaml.MarkedYAMLError) -> UsageError:
        # An unclosed quote or a missing colon is noticed lines after its cause.
        began_earlier = (error.context or "").startswith("while scanning a")
        mark = error.context_mark if began_earlier else error.problem_mark
        remedy = (
            "Check the indentation, and put a value that holds `: `, quotes or brackets in single quotes."
        )
        if "'\\t'" in (error.problem or ""):
            remedy = "Use spaces, not tabs."
        elif "'`'" in (error.problem or ""):
            remedy = "Remove the backticks."
        elif "\u00a0" in self._text:
            remedy = "The file holds no-break spaces, as pasted text often does. Type ordinary ones in their place."
        line = mark.line + 1 if mark else 1
        return UsageError(f"{self.path}:{line}: this is not valid YAML ({error.problem}).", remedy)


def is_blank(node: Node) -> bool:
    return node.tag == "tag:yaml.org,2002:null"


def items(node: Node | None) -> list[Node]:
    """A list's entries. A lone value counts as a list of one."""
    listed = node.value if isinstance(node, SequenceNode) else [node] if node else []
    return [each for each in listed if not is_blank(each)]
