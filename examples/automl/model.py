"""Predicts who will cancel: trains on data/train.csv, then reads rows as JSON and prints probabilities."""

import csv
import json
import math
import statistics
import sys

RATE = 0.001  # tune: 0.001..0.3 log
EPOCHS = 2  # tune: 1..12
DEGREE = 1  # tune: 1..3
SCALING = "max"  # tune: "max" | "standard"

COLUMNS = ("months", "monthly_fee", "tickets", "hours")


def make_features(rows):
    scales = {}
    for name in COLUMNS:
        values = [row[name] for row in rows]
        standard = statistics.fmean(values), statistics.pstdev(values)
        scales[name] = standard if SCALING == "standard" else (0, max(values))

    def features(row):
        scaled = [(row[name] - centre) / spread for name, (centre, spread) in scales.items()]
        return [1.0] + [value**power for value in scaled for power in range(1, DEGREE + 1)]

    return features


def probability(weights, values):
    total = sum(weight * values[at] for at, weight in enumerate(weights))
    return 1 / (1 + math.exp(-max(-30, min(30, total))))


def train(rows):
    """Logistic regression by stochastic gradient descent. Returns a function from a row to a probability."""
    features = make_features(rows)
    examples = [(features(row), row["churned"]) for row in rows]
    weights = [0.0] * len(examples[0][0])
    for _ in range(EPOCHS):
        for values, label in examples:
            step = RATE * (label - probability(weights, values))
            weights = [weight + step * values[at] for at, weight in enumerate(weights)]
    return lambda row: probability(weights, features(row))


if __name__ == "__main__":
    with open("data/train.csv") as file:
        predict = train([{name: int(cell) for name, cell in row.items()} for row in csv.DictReader(file)])
    print(json.dumps([predict(row) for row in json.load(sys.stdin)]))
