"""Prints the model's AUC on labelled rows: python3 evaluate.py ROWS.csv

The model runs in a child process, which is given the rows without their labels.
"""

import csv
import json
import subprocess
import sys


def predict(rows):
    child = subprocess.run(
        [sys.executable, "model.py"], input=json.dumps(rows), capture_output=True, text=True
    )
    if child.returncode:
        sys.exit(f"FAIL model.py crashed:\n{child.stderr}")
    return json.loads(child.stdout)


if __name__ == "__main__":
    with open(sys.argv[1]) as file:
        rows = [{name: int(cell) for name, cell in row.items()} for row in csv.DictReader(file)]
    labels = [row.pop("churned") for row in rows]
    chances = predict(rows)
    left = [chances[at] for at, label in enumerate(labels) if label]
    stayed = [chances[at] for at, label in enumerate(labels) if not label]
    in_order = sum((one > other) + (one == other) / 2 for one in left for other in stayed)
    print(f"METRIC auc={in_order / (len(left) * len(stayed)):.4f}")
