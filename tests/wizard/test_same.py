"""The `same` script that set-up writes with no model catches what the tests let through."""

import json
import shlex
import subprocess

import pytest

from autoimprove.execute import process
from autoimprove.measure.same import agree
from autoimprove.system.resources import bundled
from tests.support.forked import Terminal
from tests.support.scripted import improve_md, put, run, write_agent

PYTHON = """\
from __future__ import annotations
from collections.abc import Sequence

def clip(words: Sequence[str], width: int) -> list[str]:
    return [word if len(word) <= width else word[:width] + "~" for word in words]

class Node:
    def walk(self): pass
class Leaf(Node): pass
class Twig(Node): pass

class Odd:
    def __init__(self): self.fine = True
    def spoil(self): del self.fine
    def __str__(self): return str(self.fine)

class Span:
    def __init__(self, text): self.text = text; self.width = len(text)
    def __str__(self): return self.text + chr(12)  # To splitlines(), this is one more line.

def clock():
    return __import__("time").time_ns()

def need(name):
    if len(name) > 3: raise ValueError(f"missing {set(name)}")
    return name
"""
PYTHON_CHECK = """\
import lib
assert lib.clip(["a", "abcdefgh", "xy"], 4)[1] == "abcd~"
lib.Odd().spoil()
lib.Span("red")
lib.clock()
try: lib.need("abcdefgh")
except ValueError: pass
"""
C = """\
#include <stdio.h>
int main(int count, char **words) {
  FILE *file = fopen(words[1], "r");
  int letters = 0, each;
  while ((each = fgetc(file)) != EOF) letters += each >= 'a' && each <= 'z';
  printf("%d\\n", letters);
}
"""
NODE = """\
const { log } = require("./log.js");
log("loading");

class Span {
  constructor(text, options) {
    this.words = text.split(" ");
    this.size = text.length;
    this.options = { wide: true };
  }
  get first() { return this.words[0]; }
  get reversed() { return new Span(this.words.toReversed().join(" ")); }
  has(word) { return this.words.includes(word); }
  clear() { this.words = []; }
}

class Tally {
  constructor(text) { for (const word of text.split(" ")) this[word] = 1; }
}

const index = (text) => Object.assign(Object.create(null), { head: text[0], tail: text.slice(1) });
const letters = (text) => text.split("").values();
const problem = (text) => new RangeError(`bad ${text}`);
module.exports = { Span, Tally, index, letters, problem, LIMIT: 3 };
"""
NODE_CHECK = """\
const lib = require("./lib.js");
new lib.Span("red green").has("red");
new lib.Tally("text size");
for (const name of ["index", "letters", "problem"]) lib[name]("blue");
"""
SIZE = "    this.size = text.length;\n    this.options = { wide: true };\n  }\n"
HARMLESS = {
    "a field becomes a getter": (
        SIZE,
        "this.options = { wide: true }; this.text = text; } get size() { return this.text.length; }",
    ),
    "a getter becomes a field": (
        "  }\n  get first() { return this.words[0]; }",
        "this.first = this.words[0]; }",
    ),
    "a cache is added": ("this.size =", "this.seen = new Map(); this.size ="),
    "a key is added with no value": ("wide: true", "wide: true, narrow: undefined"),
    "a helper method is added": ("  clear()", "  helper() {}\n  clear()"),
    "a helper is exported": ("LIMIT: 3", "LIMIT: 3, helper() {}"),
    "an iterator becomes a generator": (
        'text.split("").values()',
        '(function* () { yield* text.split(""); })()',
    ),
    "a helper module goes": ('const { log } = require("./log.js");\nlog("loading");', "require('fs');"),
}
HARMFUL = {
    "a field changes": ("text.length", "text.trim().length"),
    "a field goes": ("this.size = text.length;", ""),
    "a field becomes a wrong getter": (SIZE, "this.options = { wide: true }; } get size() { return 9; }"),
    "a getter changes": ("this.words[0]", "this.words.at(-1)"),
    "a getter throws": ("this.words[0]", "this.lost[0]"),
    "a key is added with a value": ("wide: true", "wide: true, narrow: null"),
    "a key loses its value": ("wide: true", "wide: undefined"),
    "keys change places": ("head: text[0], tail: text.slice(1)", "tail: text.slice(1), head: text[0]"),
    "a table loses keys that no test has": ("this[word] = 1", "if (word.length < 5) this[word] = 1"),
    "a table gains a prototype": ("Object.create(null)", "{}"),
    "a returned error changes": ("bad ${text}", "bad"),
    "a method that no test calls goes": ("clear() { this.words = []; }", ""),
    "an export goes": (", LIMIT: 3", ""),
}


def generate(repo, files, *, agent="true", check="score: wall-time", **settings):
    """Have set-up write the script, and return its command."""
    spec = improve_md(agent, check=check, **settings)
    repo.commit({**files, "improve.md": spec, ".gitignore": "__pycache__/\n"})
    repo.cli("bootstrap", "--yes", "--answer=measure=no")
    assert repo.git("ls-files", "same")
    limit_variations(repo, 200)
    return repo.json("validate")["check"]["same"]


def limit_variations(repo, number):
    settings = json.loads(repo.read("same/settings.json"))
    repo.commit({"same/settings.json": json.dumps({**settings, "variations": number})})


def output(repo, command, hash_seed=0):
    env = {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONHASHSEED": str(hash_seed)}
    done = process.run(process.bash(command), cwd=repo.path, timeout_s=200, env=env)
    assert done.ok, done.stderr
    return done


def noticed(repo, command, path, edits):
    """The names of the edits that change what the script prints."""
    source, expected, names = repo.read(path), output(repo, command), []
    for name, (old, new) in edits.items():
        assert old in source, name
        repo.write({path: source.replace(old, new)})
        if not agree(expected, output(repo, command)):
            names.append(name)
    return names


def test_a_run_refuses_other_behaviour_and_lets_the_same_through(repo):
    source = "def clip(word):\n    return word[:4]\n"
    edits = ["word[:4].strip()", "word[0:4]"]
    steps = [put("lib.py", source.replace("word[:4]", each)) for each in edits]
    generate(
        repo,
        {"lib.py": source, "check.py": "import lib\nassert lib.clip('a bcd e') == 'a bc'\n"},
        agent=write_agent(repo, steps),
        check="score: wall-time\nruns: 1\ncoverage: off\nprofile: off",
        run="python3 check.py",
        stop="rounds: 2",
    )
    differing, alike = run(repo)[1]
    assert differing["status"] == "test_failed" and "AUTOIMPROVE_SEED=" in differing["reason"]
    assert alike["status"] in ("kept", "discarded")


def test_python_notices_what_a_caller_would_and_nothing_else(repo):
    command = generate(repo, {"lib.py": PYTHON, "check.py": PYTHON_CHECK}, test="", run="python3 check.py")
    printed, in_another_order = (output(repo, command, hash_seed).stdout for hash_seed in (1, 2))
    assert printed == in_another_order and "{'a', 'b', 'c', 'd', 'e', 'f', 'g', 'h'}" in printed
    assert printed.count(".walk -> ") == 1 and "unreadable (AttributeError)" in printed
    assert "clock" not in repo.read("same/calls.txt") and "need" in repo.read("same/calls.txt")
    lazy = "; self.cached = {}\n    width = property(lambda self: len(self.text))"
    harmless = {"a field becomes a property, beside a new cache": ("; self.width = len(text)", lazy)}
    harmful = {
        "a boundary moves": ("<= width", "< width"),
        "a type hint no longer resolves": ("from collections.abc import Sequence\n", ""),
        "a class loses its parent": ("Twig(Node)", "Twig"),
    }
    assert noticed(repo, command, "lib.py", harmless | harmful) == list(harmful)


@pytest.mark.parametrize(
    ("argument", "used"), [("'open sesame'", True), ("__import__('os').urandom(4).hex()", False)]
)
def test_a_models_generators_are_used_if_they_repeat(repo, argument, used):
    generators = f"```python\ndef cases(rng):\n    yield 'lib.opens(%r)' % {argument}\n```"
    agent = repo.path.parent / "agent.sh"
    agent.write_text(f"printf %s {shlex.quote(generators)}")
    spec = improve_md(f"bash {agent}", run="python3 check.py", score="cpu-time", stop="rounds: 1")
    files = {"lib.py": "def opens(word):\n    return len(word)\n", "check.py": "import lib\nlib.opens('a')\n"}
    repo.commit({**files, "improve.md": spec, ".gitignore": "__pycache__/\n"})
    said = repo.cli("bootstrap", "--yes", "--answer=measure=no", "--answer=same-generators=yes").output
    assert ((repo.path / "same/generators.py").exists(), "left out" in said) == (used, not used)
    printed = subprocess.check_output(["python3", "same/same.py"], cwd=repo.path, text=True)
    assert ("lib.opens('open sesame') -> 11" in printed) is used


def test_init_builds_a_c_benchmark_once_and_lets_a_person_correct_the_same_command(repo):
    repo.commit({"lib.c": C, "sample.txt": "the quick brown fox\njumps 12 times\n", ".gitignore": "count\n"})
    terminal = Terminal(
        repo,
        "init",
        "--type=perf",
        "--answer=scope=lib.c",
        "--answer=same=yes",
        "--answer=same-inputs=sample.txt",
    )
    for question, answer in [
        ("Which command\\?", "time cc -O1 lib.c -o count && ./count sample.txt"),
        ("makes of an input", "./typo {input}"),
        ("No such file.*makes of an input", ""),
        ("Which files are sample inputs", ""),
        ("Commit same/", ""),
    ]:
        terminal.expect(question)
        terminal.sendline(answer)
    assert terminal.wait() == 0
    check = repo.json("validate")["check"]
    assert (check["build"], check["run"]) == ("cc -O1 lib.c -o count", "./count sample.txt")
    assert json.loads(repo.read("same/settings.json"))["command"] == "./count {input}"
    limit_variations(repo, 10)
    edits = {
        "stops early": ("!= EOF", "!= EOF && letters < 30"),
        "harmless": ("letters += ", "letters += 1 && "),
    }
    assert noticed(repo, f"{check['build']} && {check['same']}", "lib.c", edits) == ["stops early"]


def test_node_notices_what_a_caller_would_and_nothing_else(repo):
    files = {"lib.js": NODE, "log.js": "exports.log = (text) => text;\n", "check.js": NODE_CHECK}
    command = generate(repo, files, scope="lib.js, log.js", test="node check.js", run="node check.js")
    assert json.loads(repo.read("same/settings.json"))["modules"] == ["lib.js"]
    assert noticed(repo, command, "lib.js", HARMLESS | HARMFUL) == list(HARMFUL)


def test_node_records_es_modules_even_beside_one_that_exports_nothing(repo):
    library = """\
import "./start.mjs";
const cut = (word, width) => (word.length <= width ? word : word.slice(0, width) + "~");
export const clip = (words, width) => words.map((word) => cut(word, width));
"""
    files = {
        "lib.mjs": library,
        "start.mjs": "globalThis.started = true;\n",
        "check.mjs": "import { clip } from './lib.mjs';\nclip(['a', 'abcdefgh'], 4);\n",
    }
    command = generate(repo, files, scope="lib.mjs, start.mjs", test="node check.mjs", run="node check.mjs")
    edits = {"boundary": ("<= width", "< width"), "harmless": ("slice(", "concat().slice(")}
    assert noticed(repo, command, "lib.mjs", edits) == ["boundary"]


def test_node_awaits_promises_and_goes_on_past_calls_that_never_return(repo):
    library = """\
exports.half = async (n) => { await null; if (n % 2) throw new Error("odd"); return n / 2; };
exports.spin = (n) => { while (n === 7); return n; };
exports.wait = () => new Promise(() => {});
exports.quit = (code) => process.exit(code);
"""
    calls = [("half", 4), ("spin", 7), ("half", 3), ("wait", 0), ("quit", 0), ("spin", 1)]
    cases = [{"file": "lib.js", "steps": [{"call": name, "args": [n]}]} for name, n in calls]
    settings = {"modules": ["lib.js"], "words": [], "variations": 0, "seconds_a_case": 0.5}
    repo.write({file.name: file.read_text() for file in bundled("protocols/same/node").iterdir()})
    repo.write(
        {
            "lib.js": library,
            "settings.json": json.dumps({**settings, "exports": {}, "attributes": {}}),
            "calls.jsonl": "\n".join(map(json.dumps, cases)),
        }
    )
    printed = subprocess.check_output(["node", "same.cjs"], cwd=repo.path, text=True).splitlines()
    outcomes = [line.partition(" -> ")[2] for line in printed]
    slow = "too slow [no answer]"
    assert outcomes == ["2", slow, "throws Error: odd", slow, "throws Error: exits with 0", "1"]
