import json
import re
import unittest
from pathlib import Path

PROMPT = Path("prompt.txt").read_text(encoding="utf-8")


class Prompt(unittest.TestCase):
    def test_the_message_comes_once_and_last(self):
        self.assertEqual(PROMPT.count("{message}"), 1)
        self.assertTrue(PROMPT.rstrip().endswith("{message}"))

    def test_the_sample_answer_is_valid_json(self):
        sample = re.search(r'\{\s*".*?\}', PROMPT)
        self.assertEqual(list(json.loads(sample[0])), ["category", "reply"])
