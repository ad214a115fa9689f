"""How values are stored: by their fields' names, and checked against their annotations when they are read.

A stored type is a Struct or a dataclass, since msgspec writes a NamedTuple as an array. A key that the type does not
have is passed over, and a missing one takes its default. `json` reads and writes the text, because msgspec's own
encoder refuses file names that are not UTF-8, and turns NaN into null.
"""

from dataclasses import asdict, is_dataclass
from typing import Any, TypeVar

import msgspec

Json = dict[str, Any]
T = TypeVar("T")


def dump(value: object) -> Any:
    """A mapping of any other kind comes out as a dict."""
    # msgspec would leave out a field that was missing when the value was loaded, and so has its class's default.
    if is_dataclass(value) and not isinstance(value, type | msgspec.Struct):
        value = asdict(value)
    return msgspec.to_builtins(value, str_keys=True, enc_hook=dict)


def load(stored: object, kind: type[T]) -> T:
    """Raises ValueError, naming the key that is wrong."""
    return msgspec.convert(stored, kind, str_keys=True)
