"""The `same` script that set-up writes with no model catches what the tests let through."""

import json
import shlex
import subprocess

import pytest

from autoimprove.system.resources import bundled
from tests.support.forked import Terminal
from tests.support.scripted import improve_md, put, run, statuses, write_agent

PYTHON = """\
from __future__ import annotations
from collections.abc import Sequence

def clip(words: Sequence[str], width: int) -> list[str]:
    return [word if len(word) <= width else word[:width] + "~" for word in words]
"""
NODE = """\
function clip(words, width) {
  return words.map((word) => (word.length <= width ? word : word.slice(0, width) + "~"));
}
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
CALL = "clip(['a', 'abcdefgh', 'xy'], 4)"
PROJECTS = {
    "python": (
        {"lib.py": PYTHON, "check.py": f"from lib import clip\nassert {CALL}[1] == 'abcd~'\n"},
        {"test": "python3 check.py", "run": "python3 check.py"},
        [
            ("<= width", "< width"),
            ("from collections.abc import Sequence\n", ""),
            ("for word in words", "for word in [*words]"),
        ],
    ),
    "commonjs": (
        {
            "lib.js": NODE + "module.exports = { clip };\n",
            "check.js": f"const {{ clip }} = require('./lib');\n{CALL};\n",
        },
        {"test": "node check.js", "run": "node check.js"},
        [("<= width", "< width"), ("slice(0, width) +", "slice(0, width).concat() +")],
    ),
    "module": (
        {"lib.mjs": f"export {NODE}", "check.mjs": f"import {{ clip }} from './lib.mjs';\n{CALL};\n"},
        {"test": "node check.mjs", "run": "node check.mjs"},
        [("<= width", "< width"), ("slice(0, width) +", "slice(0, width).concat() +")],
    ),
    "c": (
        {"lib.c": C, "sample.txt": "the quick brown fox\njumps 12 times\n"},
        {"test": "cc lib.c -o count.local", "run": "./count.local sample.txt"},
        [("!= EOF", "!= EOF && letters < 30"), ("letters += ", "letters += !!1 && ")],
    ),
}


@pytest.mark.parametrize("language", PROJECTS)
def test_it_refuses_other_behaviour_and_lets_the_same_through(repo, language):
    files, commands, edits = PROJECTS[language]
    name, source = next(iter(files.items()))
    agent = write_agent(repo, [put(name, source.replace(*edit)) for edit in edits])
    check = "score: wall-time\nruns: 1\ncoverage: off"
    spec = improve_md(agent, scope=name, check=check, stop=f"rounds: {len(edits)}", **commands)
    repo.commit({**files, "improve.md": spec, ".gitignore": "__pycache__/\n*.local\n"})
    repo.cli("bootstrap", "--yes", "--answer=measure=no")
    assert "same/" in repo.json("validate")["check"]["same"] and repo.git("ls-files", "same")
    settings = json.loads(repo.read("same/settings.json"))
    repo.commit(
        {"same/settings.json": json.dumps({**settings, "variations": min(400, settings["variations"] // 3)})}
    )
    *differing, alike = run(repo)[1]
    assert (
        set(statuses(differing)) == {"test_failed"}
        and "AUTOIMPROVE_SEED=" in differing[0]["reason"] + differing[0]["output"]
    )
    assert alike["status"] in ("kept", "discarded")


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
    repo.commit({**PROJECTS["c"][0], ".gitignore": "count\n"})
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


def test_the_node_script_awaits_promises_and_goes_on_past_an_endless_call(repo):
    library = """\
exports.half = async (n) => { await null; if (n % 2) throw new Error("odd"); return n / 2; };
exports.spin = (n) => { while (n === 7); return n; };
"""
    calls = [("half", 4), ("spin", 7), ("half", 3), ("spin", 1)]
    settings = {"modules": ["lib.js"], "words": [], "variations": 0, "seconds_a_case": 1}
    repo.write(
        {
            "lib.js": library,
            **{
                name: bundled(f"protocols/same/node/{name}").read_text()
                for name in ("same.cjs", "vary.cjs", "values.cjs")
            },
            "settings.json": json.dumps(settings),
            "calls.jsonl": "\n".join(
                json.dumps({"file": "lib.js", "steps": [{"call": name, "args": [n]}]}) for name, n in calls
            ),
        }
    )
    printed = subprocess.check_output(["node", "same.cjs"], cwd=repo.path, text=True).splitlines()
    outcomes = [line.partition(" -> ")[2] for line in printed[:4]]
    assert outcomes == ["2", "too slow [no answer]", "throws Error: odd", "1"]


def test_python_lists_an_inherited_method_once_and_prints_sets_in_order(repo):
    source = (
        "class Node:\n    def walk(self): pass\nclass Leaf(Node): pass\nclass Twig(Node): pass\n"
        "class Odd:\n    def __init__(self): self.fine = True\n    def spoil(self): del self.fine\n"
        "    def __str__(self): return str(self.fine)\n"
        "def need(name):\n    if len(name) > 3: raise ValueError(f'missing {set(name)}')\n    return name\n"
    )
    check = (
        "import lib\nlib.Odd().spoil()\nlib.need('a')\ntry: lib.need('abcdefgh')\nexcept ValueError: pass\n"
    )
    spec = improve_md("true", check="score: wall-time", run="python3 check.py")
    repo.commit({"lib.py": source, "check.py": check, "improve.md": spec, ".gitignore": "__pycache__/\n"})
    repo.cli("bootstrap", "--yes", "--answer=measure=no")

    def printed(hash_seed):
        command = f"PYTHONHASHSEED={hash_seed} python3 -B same/same.py"
        return subprocess.check_output(command, shell=True, cwd=repo.path, text=True)

    before = printed(1)
    assert before.count(".walk -> ") == 1 and "{'a', 'b', 'c', 'd', 'e', 'f', 'g', 'h'}" in before
    assert printed(2).splitlines()[:3] == before.splitlines()[:3] and "unreadable (AttributeError)" in before
    repo.write({"lib.py": source.replace("Twig(Node)", "Twig")})
    assert printed(1) != before
