"""Trains a small neural network to tell two interleaved arcs apart, and saves it as model.json."""

import csv
import json
import os
import random
from pathlib import Path

from model import forward

HIDDEN = 2
EPOCHS = 2
LEARNING_RATE = 0.01


def train(rows, rng):
    hidden = [[rng.gauss(0, 1) for _ in range(3)] for _ in range(HIDDEN)]
    output = [rng.gauss(0, 0.1) for _ in range(HIDDEN + 1)]
    for _ in range(EPOCHS):
        rng.shuffle(rows)
        for x, y, label in rows:
            units, probability = forward(hidden, output, x, y)
            step = LEARNING_RATE * (label - probability)
            for at, unit in enumerate(units):
                back = step * output[at] * (1 - unit * unit)
                hidden[at] = [
                    weight + back * value for weight, value in zip(hidden[at], (x, y, 1), strict=True)
                ]
            output = [weight + step * unit for weight, unit in zip(output, (*units, 1), strict=True)]
    return hidden, output


if __name__ == "__main__":
    with open("data/train.csv") as file:
        rows = [tuple(map(float, row.values())) for row in csv.DictReader(file)]
    weights = train(rows, random.Random(int(os.environ.get("AUTOIMPROVE_SEED", 0))))
    Path("model.json").write_text(json.dumps(weights))
