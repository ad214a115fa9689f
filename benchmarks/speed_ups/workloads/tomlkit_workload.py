import os
import random
import sys
import time

import tomlkit

rng = random.Random(os.environ.get("AUTOIMPROVE_SEED", "0"))


def words(count):
    return " ".join("".join(rng.choices("abcdefghijklmnop", k=rng.randint(3, 9))) for _ in range(count))


def text():
    return "".join(
        f'[package{number}]\nname = "{words(3)}"  # {words(2)}\nsize = {rng.randrange(10**6)}\n'
        f'tags = ["{words(1)}", "{words(1)}"]\nranges = [[1, 2], [3]]\nabout = """\n{words(15)}\n"""\n'
        for number in range(10)
    )


def inline_table():
    return tomlkit.parse("t = {" + ", ".join(f"k{n} = {rng.randrange(999)}" for n in range(60)) + "}")


def membership(document):
    return sum(f"package{n}" in document and "size" in document[f"package{n}"] for n in range(600))


# How many inputs, how one is made, and the work that is timed.
WORKLOADS = {
    "parsing": (20, text, tomlkit.parse),
    "membership": (20, lambda: tomlkit.parse(text()), membership),
    "unwrapping": (30, lambda: tomlkit.parse(text()), lambda document: document.unwrap()),
    "rendering": (30, inline_table, tomlkit.dumps),
}

count, make, work = WORKLOADS[sys.argv[1]]
inputs = [make() for _ in range(count)]
start, cpu_start = time.perf_counter(), time.process_time()
for each in inputs:
    work(each)
print(f"BENCH {sys.argv[1]}={1000 * (time.perf_counter() - start):.3f} ms")
print(f"METRIC cpu_ms={1000 * (time.process_time() - cpu_start):.3f}")
