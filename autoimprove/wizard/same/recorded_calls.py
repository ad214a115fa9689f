"""Choosing among recorded calls, in any language: those that are quick, and give the same answer every time."""

import re
from collections.abc import Mapping

from autoimprove.measure.same import NO_ANSWER
from autoimprove.text import count
from autoimprove.wizard.same.writer import Script, spread

_MOST_TRIED, _MOST_KEPT, _BUDGET_S, _SLOWEST_S = 1500, 600, 0.6, 0.1
_MOST_CHARACTERS = 400_000
_ROUNDS = 3


def write_calls(script: Script, name: str, recorded: Mapping[str, str]) -> list[str]:
    """Write the file `name` with as many of the lines as can be tried. `recorded` has each one's function."""
    lines = spread(recorded, recorded.__getitem__, _MOST_TRIED)
    lines.sort(key=lambda line: (recorded[line], len(line)))
    script.put(name, "".join(f"{line}\n" for line in lines))
    return lines


def choose_calls(script: Script, name: str, recorded: Mapping[str, str]) -> bool:
    """Write the file `name` with the best of the lines. False if none will do."""
    lines = write_calls(script, name, recorded)
    done, unsteady = script.unsteady_lines(0, "--recorded")
    seconds = [float(each) for each in re.findall(r"^seconds (\S+)$", done.stderr, re.M)]
    answers = done.stdout.splitlines()
    costs = {
        line: taken
        for at, (line, taken, answer) in enumerate(zip(lines, seconds, answers, strict=False))
        if at not in unsteady and taken <= _SLOWEST_S and not answer.endswith(NO_ANSWER)
    }
    chosen, spent, size = [], 0.0, 0
    for line in spread(costs, recorded.__getitem__, _MOST_KEPT):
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
        cases = "\n".join(done.stdout.splitlines()[at].partition(" -> ")[0] for at in unsteady)
        chosen = [line for line in chosen if not re.search(rf"\b{re.escape(recorded[line])}\b", cases)]
    return False
