"""Trains the model, and prints its accuracy on labelled rows: python3 evaluate.py ROWS.csv

Training and predicting run in child processes, which are given the rows without their labels.
"""

import csv
import json
import subprocess
import sys

PREDICT = "import json, model; print(json.dumps([model.predict(row) for row in json.loads(input())]))"


def child(*arguments, given=""):
    done = subprocess.run([sys.executable, *arguments], input=given, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"FAIL the model crashed:\n{done.stderr}")
    return done.stdout


child("train.py")
with open(sys.argv[1]) as file:
    rows = list(csv.DictReader(file))
labels = [int(row.pop("label")) for row in rows]
chances = json.loads(child("-c", PREDICT, given=json.dumps(rows)))
right = sum((chance > 0.5) == label for chance, label in zip(chances, labels, strict=True))
print(f"METRIC accuracy={right / len(rows):.4f}")
