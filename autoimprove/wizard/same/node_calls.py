"""`same` for Node: the calls that the tests and the benchmark make to the scope's exports, varied by the seed."""

import json
import posixpath
import re
import shlex
import tempfile
from pathlib import Path

from autoimprove.spec.languages import JAVASCRIPT
from autoimprove.system.resources import bundled
from autoimprove.wizard.same.recorded_calls import choose_calls
from autoimprove.wizard.same.writer import Script

_IS_MODULE = re.compile(rb"^\s*export\b", re.M)
_SHORT_STRING = re.compile(r"""(["'])([^"'\\\n]{1,15})\1""")
_LIST_EXPORTS = (
    "import(require('url').pathToFileURL(process.argv[1])).then(m "
    "=> console.log(JSON.stringify(Object.keys(m))))"
)
_MOST_FILES, _MOST_WORDS = 200, 400


def write_for_node(script: Script) -> bool:
    project = script.scratch.path
    paths = [path for path in script.scope if path.endswith(JAVASCRIPT) and (project / path).is_file()]
    sources = {path: (project / path).read_bytes() for path in paths[:_MOST_FILES]}
    if not sources:
        return False
    with tempfile.TemporaryDirectory(dir=script.scratch.checkout.scratch) as folder:
        for name in ("record.cjs", "values.cjs"):
            Path(folder, name).write_bytes(bundled(f"protocols/same/node/{name}").read_bytes())
        recorder, log = json.dumps(f"{folder}/record.cjs"), Path(folder, "recorded.jsonl")
        script.record(
            {
                name: text
                for path, source in sources.items()
                for name, text in _instrumented(script, path, source, recorder).items()
            }
        )
        lines = log.read_text("utf-8").split("\n")[:-1] if log.exists() else []
    cases = {line: json.loads(line) for line in lines}
    words = {
        word
        for source in sources.values()
        for _, word in _SHORT_STRING.findall(source.decode(errors="replace"))
    }
    script.put_bundled("node/same.cjs", "node/vary.cjs", "node/values.cjs")
    script.put_settings(
        variations=2000,
        seconds_a_case=1,
        modules=sorted({case["file"] for case in cases.values()}),
        words=sorted(words, key=lambda word: (len(word), word))[:_MOST_WORDS],
    )
    script.start_with("node", "same.cjs")
    names = {line: case["steps"][-1]["call"] or Path(case["file"]).stem for line, case in cases.items()}
    return choose_calls(script, "calls.jsonl", names)


def _instrumented(script: Script, path: str, source: bytes, recorder: str) -> dict[str, bytes]:
    name = json.dumps(path)
    if not _IS_MODULE.search(source):
        return {
            path: source
            + f"\n;module.exports = require({recorder}).watch(module.exports, {name}, '');\n".encode()
        }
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
