"""What the fork server does once, so that no command which is forked from it has to."""

import gc
import importlib
import pkgutil

import autoimprove
from autoimprove.spec.encoding import decode
from autoimprove.spec.parser import parse_spec
from autoimprove.system import resources
from tests.support.scripted import improve_md

# These load large libraries that few tests need.
_HEAVY = ("anthropic", "openai", "acp", "mcp", "ray_cluster", "postgres")

for module in pkgutil.walk_packages(autoimprove.__path__, "autoimprove."):
    if not any(word in module.name for word in _HEAVY):
        importlib.import_module(module.name)
for name in ("brief.md", "profile.md", "step.md", "report/description.md", "report/page.html"):
    resources.templates().get_template(name)
# Reading an improve.md imports its libraries and compiles their patterns.
parse_spec(decode(improve_md("true").encode()).text)
gc.freeze()
