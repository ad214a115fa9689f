"""A small LZ77 compressor.

Each token is a flag bit and then either a byte, or the distance and length of an earlier copy.
The format starts as the textbook one: a 4 KiB window, and copies of 3 to 18 bytes.
"""

WINDOW_BITS = 12  # tune: 8..16
LENGTH_BITS = 4  # tune: 2..8
MIN_MATCH = 3  # tune: 2..6
# How many earlier places to try, and the length of a match that ends the search at once.
MAX_PROBES = 16  # tune: 1..256 log
GOOD_ENOUGH = 18  # tune: 4..256 log
# Lazy parsing gives up a match when the next byte starts a longer one.
PARSING = "greedy"  # tune: "greedy" | "lazy"

WINDOW = 1 << WINDOW_BITS
MAX_MATCH = MIN_MATCH + (1 << LENGTH_BITS) - 1


class Matcher:
    """Finds earlier copies, and counts the places it tries."""

    def __init__(self, data):
        self.data = data
        self.places = {}
        self.indexed = 0
        self.probes = 0

    def longest(self, at):
        """The length and distance of the best copy of the bytes at `at`."""
        data, places = self.data, self.places
        for start in range(self.indexed, at):
            places.setdefault(data[start : start + MIN_MATCH], []).append(start)
        self.indexed = at
        limit = min(MAX_MATCH, len(data) - at)
        best = distance = 0
        for start in reversed(places.get(data[at : at + MIN_MATCH], [])[-MAX_PROBES:]):
            if at - start > WINDOW or best >= min(limit, GOOD_ENOUGH):
                break
            self.probes += 1
            if data[start : start + best + 1] != data[at : at + best + 1]:
                continue
            best, distance = best + 1, at - start
            while best < limit and data[start + best] == data[at + best]:
                best += 1
        return best, distance


def compress(data):
    """The packed bytes, and the number of probes that it took."""
    matcher = Matcher(data)
    tokens = []
    at, ahead = 0, None
    while at < len(data):
        length, distance = ahead or matcher.longest(at)
        ahead = None
        if PARSING == "lazy" and MIN_MATCH <= length < min(GOOD_ENOUGH, MAX_MATCH):
            following = matcher.longest(at + 1)
            ahead = following if following[0] > length else None
        if ahead or length < MIN_MATCH:
            tokens.append(f"0{data[at]:08b}")
            at += 1
        else:
            tokens.append(f"1{distance - 1:0{WINDOW_BITS}b}{length - MIN_MATCH:0{LENGTH_BITS}b}")
            at += length
    bits = "1" + "".join(tokens)  # The leading 1 marks where the padding ends.
    return int(bits, 2).to_bytes((len(bits) + 7) // 8, "big"), matcher.probes


def decompress(packed):
    bits = f"{int.from_bytes(packed, 'big'):b}"
    data = bytearray()
    at = 1
    while at < len(bits):
        if bits[at] == "0":
            data.append(int(bits[at + 1 : at + 9], 2))
            at += 9
            continue
        middle = at + 1 + WINDOW_BITS
        distance = int(bits[at + 1 : middle], 2) + 1
        at = middle + LENGTH_BITS
        for _ in range(int(bits[middle:at], 2) + MIN_MATCH):
            data.append(data[-distance])
    return bytes(data)
