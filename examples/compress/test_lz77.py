import random
import unittest
from pathlib import Path

from lz77 import compress, decompress


class RoundTrip(unittest.TestCase):
    def check(self, data):
        self.assertEqual(decompress(compress(data)[0]), data)

    def test_short_inputs(self):
        for size in range(12):
            self.check(bytes(size))
            self.check(b"abcabcabcabc"[:size])

    def test_a_copy_that_overlaps_itself(self):
        self.check(b"ab" * 1000)

    def test_random_bytes(self):
        self.check(random.Random(0).randbytes(2000))

    def test_source_code(self):
        self.check(Path(__file__).read_bytes() * 3)
