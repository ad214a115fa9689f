"""Recording calls in any language, and choosing those that are quick and give the same answer every time."""

import random
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from autoimprove.measure.same import NO_ANSWER
from autoimprove.readiness.waiting import if_slow
from autoimprove.system.resources import bundled
from autoimprove.text import count
from autoimprove.wizard.same.writer import Script

_LONGEST_RECORDING_S = 60
_MOST_TRIED, _MOST_KEPT, _BUDGET_S, _SLOWEST_S = 1500, 600, 0.6, 0.1
_MOST_CHARACTERS, _MOST_WORDS = 400_000, 400
_ROUNDS = 3


def sources_of(script: Script, endings: str | tuple[str, ...]) -> dict[str, bytes]:
    files = {path: script.scratch.path / path for path in script.scope if path.endswith(endings)}
    return {path: file.read_bytes() for path, file in files.items() if file.is_file()}


def shortest_words(words: Iterable[str]) -> list[str]:
    """Of the source's own strings, those to vary arguments with."""
    return sorted(set(words), key=lambda word: (len(word), word))[:_MOST_WORDS]


def record(script: Script, language: str, instrument: Callable[[Path], dict[str, bytes]]) -> list[str]:
    """The lines that the language's recorder logs while the tests and the benchmark run.

    `instrument` gets the recorder's folder, and returns the files that stand in for the project's meanwhile.
    """
    scratch, check, usual = script.scratch, script.spec.check, script.scratch.checkout.config
    with tempfile.TemporaryDirectory(dir=scratch.checkout.scratch) as folder:
        for file in bundled(f"protocols/same/{language}").glob("*.*"):
            Path(folder, file.name).write_bytes(file.read_bytes())
        files = instrument(Path(folder))
        real = {path: (scratch.path / path).read_bytes() for path in files if (scratch.path / path).exists()}
        for path, content in files.items():
            scratch.put(path, content)
        if check.build:
            scratch.run(check.build)
        scratch.checkout.config = replace(usual, timeout_s=min(usual.timeout_s, _LONGEST_RECORDING_S))
        # Recording can upset a test, or be cut short. The calls are worth having all the same.
        for command in filter(None, (check.test, check.run)):
            with if_slow(script.guide.dialog, f"Recording the calls that `{command}` makes"):
                scratch.run(command)
        scratch.checkout.config = usual
        for path in files:
            (scratch.path / path).unlink(missing_ok=True)
        for path, content in real.items():
            scratch.put(path, content)
        log = Path(folder, "recorded.jsonl")
        # What follows the last newline is a line that was cut short.
        return log.read_text("utf-8").split("\n")[:-1] if log.exists() else []


def write_calls(script: Script, name: str, recorded: Mapping[str, str]) -> list[str]:
    """Write the file `name` with as many of the lines as can be tried. `recorded` has each one's function."""
    lines = _spread(recorded, recorded, _MOST_TRIED)
    lines.sort(key=lambda line: (recorded[line], len(line)))
    script.put(name, "".join(f"{line}\n" for line in lines))
    return lines


def choose_calls(script: Script, name: str, recorded: Mapping[str, str]) -> bool:
    """Write the file `name` with the best of the lines. False if none will do."""
    lines = write_calls(script, name, recorded)
    done, unsteady = script.unsteady_lines(0, "--recorded")
    seconds = [float(each) for each in re.findall(r"^seconds (\S+)$", done.stderr, re.M)]
    answers = done.stdout.split("\n")
    costs = {
        line: taken
        for at, (line, taken, answer) in enumerate(zip(lines, seconds, answers, strict=False))
        if at not in unsteady and taken <= _SLOWEST_S and not answer.endswith(NO_ANSWER)
    }
    chosen, spent, size = [], 0.0, 0
    for line in _spread(costs, recorded, _MOST_KEPT):
        if spent + costs[line] <= _BUDGET_S and size + len(line) <= _MOST_CHARACTERS:
            chosen.append(line)
            spent, size = spent + costs[line], size + len(line)
    for seed in range(_ROUNDS):
        write_calls(script, name, {line: recorded[line] for line in chosen})
        done, unsteady = script.unsteady_lines(seed)
        if not chosen or not done.ok:
            return False
        if not unsteady:
            functions = count(len({recorded[line] for line in chosen}), "function")
            script.summary = (
                f"{count(len(chosen), 'recorded call')} to {functions}, "
                "variations of them, and the public names"
            )
            return True
        # A function that is steady on its recorded arguments alone has a clock or a die in it somewhere.
        answers = done.stdout.split("\n")
        cases = "\n".join(answers[at].partition(" -> ")[0] for at in unsteady)
        chosen = [line for line in chosen if not re.search(rf"\b{re.escape(recorded[line])}\b", cases)]
    return False


def _spread(lines: Iterable[str], functions: Mapping[str, str], most: int) -> list[str]:
    """At most so many, taken from each function in turn, so that one that is called once is not crowded out."""
    groups = defaultdict(list)
    for line in lines:
        groups[functions[line]].append(line)
    rng = random.Random(0)
    ranks = {
        line: rank for group in groups.values() for rank, line in enumerate(rng.sample(group, len(group)))
    }
    return sorted(ranks, key=ranks.__getitem__)[:most]
