"""Files that ship with the package: protocols/ and the demo project."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import jinja2

_PACKAGE = Path(__file__).resolve().parent.parent


def bundled(relative: str) -> Path:
    """A path such as `protocols/brief.md`, in a wheel or in a source checkout."""
    in_wheel = _PACKAGE / "_bundled"
    return (in_wheel if in_wheel.is_dir() else _PACKAGE.parent) / relative


def render(protocol: str, /, **values: Any) -> str:
    """Fill in a Jinja template from protocols/."""
    return templates().get_template(protocol).render(**values)


@cache
def templates() -> "jinja2.Environment":
    import jinja2

    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(bundled("protocols")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
