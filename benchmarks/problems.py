"""Problems to search in, each with a scripted model that changes whatever program it is shown. Higher is better."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

Program = list[float]


@dataclass(frozen=True)
class Problem:
    start: Program
    true_score: Callable[[Program], float]
    model: Callable[[Program, random.Random], Program]
    # The standard deviation of one evaluation, as a share of the score.
    noise: float = 0.0

    def evaluate(self, program: Program, rng: random.Random) -> float:
        return self.true_score(program) * (rng.gauss(1, self.noise) if self.noise else 1)


def _bowl(program: Program) -> float:
    return 100 - sum(each * each for each in program)


def _rastrigin(program: Program) -> float:
    """Its peaks lie one apart, which is further than the model usually steps."""
    return _bowl(program) - sum(5 * (1 - math.cos(2 * math.pi * each)) for each in program)


def _nudge(program: Program, rng: random.Random, step: float) -> Program:
    at = rng.randrange(len(program))
    return [*program[:at], program[at] + rng.gauss(0, step), *program[at + 1 :]]


# Each has 100 as its optimum.
SMOOTH = Problem([3.0] * 6, _bowl, partial(_nudge, step=0.5))
DECEPTIVE = Problem([3.0] * 2, _rastrigin, partial(_nudge, step=0.3))
NOISY = Problem(SMOOTH.start, _bowl, SMOOTH.model, noise=0.03)
