"""Times top_words on a fresh text, in a child process so that it cannot touch the clock or the score."""

import json
import os
import random
import string
import subprocess
import sys
import time

LIMIT = 50
CHILD = """
import json, wordcount
print(flush=True)
print(json.dumps(wordcount.top_words(*json.loads(input()))), flush=True)
"""

# The counts are drawn first, so the right answer is known without counting.
rng = random.Random(os.environ.pop("AUTOIMPROVE_SEED", "0"))
counts = {"".join(rng.choices(string.ascii_lowercase, k=7)): 1 + 300 // rank for rank in range(1, 801)}
words = [rng.choice((word, word.title())) for word, count in counts.items() for _ in range(count)]
rng.shuffle(words)
request = json.dumps(["".join(word + rng.choice((" ", ", ", ".\n")) for word in words), LIMIT])
expected = sorted(map(list, counts.items()), key=lambda pair: (-pair[1], pair[0]))[:LIMIT]

pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
with subprocess.Popen([sys.executable, "-c", CHILD], text=True, **pipes) as child:
    if not child.stdout.readline():
        sys.exit("FAIL wordcount cannot be imported")
    started = time.perf_counter()
    print(request, file=child.stdin, flush=True)
    reply = child.stdout.readline()
    seconds = time.perf_counter() - started

if reply.strip() != json.dumps(expected):
    sys.exit("FAIL top_words crashed, printed something or gave a wrong answer")
print(f"time_ms: {seconds * 1000:.3f}")
