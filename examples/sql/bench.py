"""Counts the steps of SQLite's virtual machine for the reports: python3 bench.py WORKLOAD.json

Unlike a time, the count repeats exactly, so every verdict takes one or two runs.
"""

import json
import sys
from pathlib import Path

import shop

STEPS_PER_TICK = 10

workload = json.loads(Path(sys.argv[1]).read_text())
people, sales = shop.make_rows(workload["seed"], workload["customers"], workload["orders"])
database = shop.open_shop(people, sales)
ticks = []
database.set_progress_handler(lambda: ticks.append(None), STEPS_PER_TICK)
answers = shop.reports(database, workload["month"], workload["country"])
steps = len(ticks) * STEPS_PER_TICK

if answers != shop.right_reports(people, sales, workload["month"], workload["country"]):
    sys.exit("FAIL a report is wrong")
print(f"METRIC pages={database.execute('PRAGMA page_count').fetchone()[0]}")
print(f"METRIC steps={steps}")
