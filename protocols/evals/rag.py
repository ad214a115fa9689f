"""Grades retrieval. An answer is document ids, best first: a list, a JSON list, or one id a line."""

import contextlib
import json
import math
from statistics import fmean

from system import Failure, brief

ID_KEYS = ("id", "doc_id", "source", "path")


def read(output, case, settings):
    if isinstance(output, str):
        lines = [line.strip() for line in output.splitlines() if line.strip()]
        with contextlib.suppress(ValueError):
            lines = json.loads(output) if output.lstrip().startswith("[") else lines
        output = lines
    if not isinstance(output, list):
        raise Failure(f"not a list of ids: {brief(output)}")
    # Repeats are dropped after the cut, so that they waste a place and earn nothing.
    return list(dict.fromkeys(_id(item) for item in output[: settings["k"]]))


def _id(item):
    if isinstance(item, dict):
        item = next((item[key] for key in ID_KEYS if key in item), item)
    elif isinstance(item, list) and item:  # (id, score)
        item = item[0]
    if not isinstance(item, (str, int)):
        raise Failure(f"not a document id: {brief(item)}")
    return str(item)


def is_right(expected, answer, settings):
    return _measure_one(expected, answer, settings["k"])["ndcg"] > 0.9999


def measure(results, settings):
    each = [_measure_one(expected, answer or [], settings["k"]) for expected, answer in results]
    return {name: fmean(one[name] for one in each) for name in each[0]}


def _measure_one(expected, found, k):
    relevant = set(map(str, expected if isinstance(expected, list) else [expected]))
    ranks = [rank for rank, name in enumerate(found, 1) if name in relevant]
    ideal = range(1, min(len(relevant), k) + 1)
    return {
        "precision": len(ranks) / k,
        "recall": len(ranks) / max(len(relevant), 1),
        "mrr": 1 / ranks[0] if ranks else 0.0,
        "ndcg": _gain(ranks) / _gain(ideal) if ranks else 0.0,
    }


def _gain(ranks):
    return sum(1 / math.log2(rank + 1) for rank in ranks)
