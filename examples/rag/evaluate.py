"""Prints the retriever's mean reciprocal rank and recall: python3 evaluate.py QUERIES.jsonl

The retriever runs in a child process, which is given the questions without their answers.
"""

import json
import subprocess
import sys
from pathlib import Path
from statistics import fmean

CHILD = "import json, retriever; print(json.dumps([retriever.search(q)[:5] for q in json.loads(input())]))"

cases = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
questions = json.dumps([case["input"] for case in cases])
child = subprocess.run([sys.executable, "-c", CHILD], input=questions, capture_output=True, text=True)
if child.returncode:
    sys.exit(f"FAIL the retriever crashed:\n{child.stderr}")

rankings, reciprocal_ranks, recalls = json.loads(child.stdout), [], []
for at, case in enumerate(cases):
    relevant = set(case["expected"])
    rank = next((rank for rank, name in enumerate(rankings[at], 1) if name in relevant), None)
    reciprocal_ranks.append(1 / rank if rank else 0)
    recalls.append(len(relevant.intersection(rankings[at])) / len(relevant))
    if rank != 1:
        print(f"FAIL {case['input']!r}: {case['expected'][0]} is {f'at rank {rank}' if rank else 'missing'}")
print(f"METRIC recall={fmean(recalls):.4f}")
print(f"METRIC mrr={fmean(reciprocal_ranks):.4f}")
