"""26 circles in a unit square, for the largest sum of radii. A program is every x, then every y, then every radius."""

import random

import numpy as np
from scipy.optimize import minimize

from benchmarks.problems import Problem, Program

COUNT = 26
_ONE, _OTHER = np.triu_indices(COUNT, 1)


def _overlaps(program: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of each pair, and of each circle with the four walls. Also the direction between each pair."""
    centres, radii = program[: 2 * COUNT].reshape(2, COUNT), program[2 * COUNT :]
    between = centres[:, _ONE] - centres[:, _OTHER]
    distances = np.hypot(*between) + 1e-12
    pairs = np.maximum(0, radii[_ONE] + radii[_OTHER] - distances)
    return pairs, np.maximum(0, radii - np.stack([centres, 1 - centres])), between / distances


def _loss(program: np.ndarray, stiffness: float) -> tuple[float, np.ndarray]:
    pairs, walls, directions = _overlaps(program)

    def by_circle(values: np.ndarray, sign: int) -> np.ndarray:
        return np.bincount(_OTHER, values, COUNT) + sign * np.bincount(_ONE, values, COUNT)

    moves = [by_circle(pairs * directions[axis], -1) + walls[1, axis] - walls[0, axis] for axis in (0, 1)]
    growth = by_circle(pairs, 1) + walls.sum((0, 1)) - 1 / stiffness
    loss = stiffness / 2 * (pairs @ pairs + (walls**2).sum()) - program[2 * COUNT :].sum()
    return loss, stiffness * np.concatenate([*moves, growth])


def _model(program: Program, rng: random.Random) -> Program:
    """Move one circle anywhere, or shake them all. Then let them settle, and shrink them until none overlap."""
    changed = np.array(program)
    if rng.random() < 0.5:
        changed[rng.randrange(COUNT) :: COUNT] = rng.random(), rng.random(), 0.01
    else:
        changed[: 2 * COUNT] += [rng.gauss(0, 0.04) for _ in range(2 * COUNT)]
    for stiffness in (100, 2000, 40_000):
        changed = minimize(_loss, changed, (stiffness,), "L-BFGS-B", jac=True, options={"maxiter": 80}).x
    pairs, walls, _ = _overlaps(changed)
    worst = walls.max((0, 1))
    for side in (_ONE, _OTHER):
        np.maximum.at(worst, side, pairs / 2)
    changed[2 * COUNT :] -= worst + 1e-8
    return changed.tolist()


def _sum_of_radii(program: Program) -> float:
    pairs, walls, _ = _overlaps(np.array(program))
    radii = program[2 * COUNT :]
    return 0.0 if pairs.any() or walls.any() or min(radii) < 0 else sum(radii)


_GRID = [[(at % 6 + 0.5) / 6 for at in range(COUNT)], [(at // 6 + 0.5) / 5 for at in range(COUNT)]]
CIRCLES = Problem([*_GRID[0], *_GRID[1], *[0.08] * COUNT], _sum_of_radii, _model)
