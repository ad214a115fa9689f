"""The types that `status` loads are msgspec Structs, since defining a dataclass takes ten times as long."""

from dataclasses import dataclass, fields
from typing import Any, TypeVar

from msgspec import Struct

S = TypeVar("S", bound=type[Struct])


def replaceable(kind: S) -> S:
    """Let `dataclasses.replace` and `asdict` take this Struct, as mypy believes that they can. It adds no method."""
    dataclass(kind, init=False, repr=False, eq=False, match_args=False)
    return kind


def fields_of(value: Any) -> dict[str, Any]:
    """What `vars` would give, if a Struct had a `__dict__`."""
    return {each.name: getattr(value, each.name) for each in fields(value)}
