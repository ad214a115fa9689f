"""Grades text answers, without regard to case or punctuation. `expected` is a text or a list of good ones."""

import json
import re
import unicodedata
from collections import Counter
from statistics import fmean

# A number keeps its sign and its point. Chinese and Japanese have no spaces, so each character is a word.
WORD = re.compile(r"(?<!\w)-?\d+(?:[.,]\d+)*|[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+")


def read(output, case, settings):
    return _text(output)


def is_right(expected, answer, settings):
    return any(_words(answer) == _words(good) for good in _alternatives(expected))


def measure(results, settings):
    return {
        "exact_match": fmean(got is not None and is_right(want, got, settings) for want, got in results),
        "f1": fmean(_best_f1(want, got) if got is not None else 0.0 for want, got in results),
    }


def _best_f1(expected, answer):
    return max(_f1(_words(good), _words(answer)) for good in _alternatives(expected))


def _f1(wanted, given):
    shared = sum((Counter(wanted) & Counter(given)).values())
    return 2 * shared / (len(wanted) + len(given)) if wanted or given else 1.0


def _alternatives(expected):
    return map(_text, expected if isinstance(expected, list) and expected else [expected])


def _text(value):
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)


def _words(text):
    # An answer made of symbols alone is compared as it stands.
    return WORD.findall(unicodedata.normalize("NFKC", text).casefold()) or text.split()
