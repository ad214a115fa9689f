"""Small projects to write evals for."""

import json
import os
import struct
import subprocess
import zlib

SPEC = """\
## Change
scope: *.py

## Check
test-files: tests/
goal: lower
"""
WORDS = {
    "words.py": '''\
        def unique_words(text):
            """
            >>> unique_words("the cat saw the other cat by 12 doors")
            """
            seen = []
            for word in text.split():
                if word not in seen:
                    seen.append(word)
            return seen
        ''',
}
# Right for numbers below 15.
DOUBLER = {"doubler.py": "def answer(text):\n    return str(min(int(text) * 2, 28))\n"}
DOUBLES = "question,answer\n" + "".join(f"{number},{number * 2}\n" for number in range(1, 21))


def shell(repo, command, seed=0):
    env = {**os.environ, "AUTOIMPROVE_SEED": str(seed)}
    return subprocess.run(["bash", "-c", command], cwd=repo.path, env=env, capture_output=True, text=True)


def rows(repo, path):
    return [json.loads(line) for line in repo.read(path).splitlines()]


def png(rows_of_bytes, width, colour=0):
    """Each row starts with its filter's number."""

    def chunk(name, data):
        return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))

    header = struct.pack(">IIBBBBB", width, len(rows_of_bytes), 8, colour, 0, 0, 0)
    pixels = zlib.compress(b"".join(map(bytes, rows_of_bytes)))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")
