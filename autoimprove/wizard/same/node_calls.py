"""`same` for Node: the calls that the tests and the benchmark make to the scope's exports, varied by the seed."""

import json
import posixpath
import re
import shlex
from itertools import islice
from pathlib import Path
from typing import Any

from autoimprove.spec.languages import JAVASCRIPT
from autoimprove.wizard.same.recorded_calls import (
    choose_calls,
    record,
    shortest_words,
    sources_of,
    write_calls,
)
from autoimprove.wizard.same.writer import Script

_IS_MODULE = re.compile(rb"^\s*export\b", re.M)
_SHORT_STRING = re.compile(r"""(["'])([^"'\\\n]{1,15})\1""")
_LIST_EXPORTS = (
    "import(require('url').pathToFileURL(process.argv[1])).then(m "
    "=> console.log(JSON.stringify(Object.keys(m))))"
)
_MOST_FILES = 200


def write_for_node(script: Script) -> bool:
    sources = dict(islice(sources_of(script, JAVASCRIPT).items(), _MOST_FILES))
    if not sources:
        return False
    lines = record(script, "node", lambda folder: _instrument(script, sources, folder))
    cases = {line: json.loads(line) for line in lines}
    if not cases:
        return False
    calls = {line: case["steps"][-1]["call"] or Path(case["file"]).stem for line, case in cases.items()}
    text = b"\n".join(sources.values()).decode(errors="replace")
    settings = {
        "variations": 2000,
        "seconds_a_case": 1,
        "modules": sorted({case["file"] for case in cases.values()}),
        "words": shortest_words(word for _, word in _SHORT_STRING.findall(text)),
    }
    script.put_bundled("node/same.cjs", "node/show.cjs", "node/vary.cjs", "node/values.cjs")
    script.start_with("node", "same.cjs")
    script.put_settings(**settings, exports={}, attributes={})
    write_calls(script, "calls.jsonl", calls)
    if not (names := _baseline_names(script, text)):
        return False
    script.put_settings(**settings, **names)
    return choose_calls(script, "calls.jsonl", calls)


def _baseline_names(script: Script, source: str) -> dict[str, Any] | None:
    """The settings that say which exports, and which attributes of each class, a candidate has to keep."""
    done = script.scratch.run(f"{script.command} --names")
    # Code that ends the process while it loads leaves no output.
    if not done.ok or not done.stdout.endswith("}}"):
        return None
    names = json.loads(done.stdout.splitlines()[-1])
    # Keys that the source never mentions come from the input. Such a class is a table, and all of its keys are shown.
    written = set(re.findall(r"[\w$]+", source))
    attributes = {kind: keys for kind, keys in names["attributes"].items() if written.issuperset(keys)}
    return {"exports": names["exports"], "attributes": attributes}


def _instrument(script: Script, sources: dict[str, bytes], folder: Path) -> dict[str, bytes]:
    recorder, files = json.dumps(f"{folder}/record.cjs"), {}
    for path, source in sources.items():
        files.update(_stand_ins(script, path, source, recorder))
    # A stack trace names a CommonJS file by its path, and an ES module by its URL.
    scope = [script.scratch.path.resolve() / path for path in files]
    (folder / "scope.json").write_text(json.dumps([*map(str, scope), *map(Path.as_uri, scope)]))
    return files


def _stand_ins(script: Script, path: str, source: bytes, recorder: str) -> dict[str, bytes]:
    name = json.dumps(path)
    if not _IS_MODULE.search(source):
        # It may still be an ES module, one that exports nothing.
        watch = f"module.exports = require({recorder}).watch(module.exports, {name}, '')"
        return {path: source + f"\n;if (typeof module === 'object') {watch};\n".encode()}
    # An ES module's exports cannot be replaced from inside it, so another module takes its place.
    listed = script.scratch.run(shlex.join(["node", "-e", _LIST_EXPORTS, path]))
    if not listed.ok:
        return {}
    stem, ending = posixpath.splitext(path)
    real = f"{stem}.unwatched{ending}"
    lines = [
        f"import recorder from {recorder};",
        f"import * as real from {json.dumps(f'./{posixpath.basename(real)}')};",
    ]
    for number, export in enumerate(json.loads(listed.stdout.splitlines()[-1])):
        lines.append(
            f"const v{number} = recorder.watch(real.{export}, {name}, '{export}'); export {{ v{number} as {export} }};"
        )
    return {real: source, path: "\n".join(lines).encode()}
