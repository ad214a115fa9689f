"""How values are stored. Keys are written out, so renaming a field in the code changes nothing on disk."""

from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

from autoimprove.spec.goal import Stop
from autoimprove.stats.evidence import Gain, Noise, Pair

Json = dict[str, Any]
T = TypeVar("T")


class Schema(Generic[T]):
    """`keys` lists the stored keys. `key=field` names a field that is called something else in the code.

    A key that this release does not know is passed over, and one that is missing takes the field's default.
    """

    def __init__(self, make: Callable[..., T], keys: str, **nested: "Schema[Any] | Values") -> None:
        self.make = make
        self._fields = {each.partition("=")[0]: each.rpartition("=")[2] for each in keys.split()}
        self._nested = nested

    def dump(self, value: T) -> Json:
        stored: Json = {key: getattr(value, name) for key, name in self._fields.items()}
        for key, schema in self._nested.items():
            if (inner := stored[key]) is not None:
                stored[key] = tuple(map(schema.dump, inner)) if type(inner) is tuple else schema.dump(inner)
        return stored

    def load(self, stored: Json) -> T:
        values: Json = {}
        for key, name in self._fields.items():
            if key not in stored:
                continue
            value, schema = stored[key], self._nested.get(key)
            if isinstance(value, list | tuple):
                value = tuple(map(schema.load, value) if schema else value)
            elif schema and value:
                value = schema.load(value)
            values[name] = value
        return self.make(**values)


class Values:
    """A mapping from names to values of one schema."""

    def __init__(self, schema: Schema[Any]) -> None:
        self._schema = schema

    def dump(self, values: Mapping[str, Any]) -> Json:
        return {name: self._schema.dump(value) for name, value in values.items()}

    def load(self, stored: Json) -> Json:
        return {name: self._schema.load(value) for name, value in stored.items()}


PAIR = Schema(Pair, "seed best candidate")
NOISE = Schema(Noise, "exact relative scale run_s spread_pct detectable_pct spread pairs bias")
GAIN = Schema(Gain, "gain_pct low_pct high_pct holds before after pairs note")
STOP = Schema(Stop, "budget_s rounds target stale cost_usd stuck")
