"""Finds the help articles that answer a question."""

import json
from pathlib import Path

ARTICLES = [json.loads(line) for line in Path("corpus.jsonl").read_text().splitlines()]


def terms(text):
    return text.split()


def search(query):
    """The ids of the five best articles, best first."""
    wanted = terms(query)
    ranked = sorted(ARTICLES, key=lambda article: -sum(term in wanted for term in terms(article["text"])))
    return [article["id"] for article in ranked[:5]]
