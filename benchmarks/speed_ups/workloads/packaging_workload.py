import os
import random
import sys
import time

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name, canonicalize_version
from packaging.version import Version

rng = random.Random(os.environ.get("AUTOIMPROVE_SEED", "0"))
ENDINGS = (*[""] * 8, "a1", "rc2", ".post1", ".dev3", "+cpu")


def version():
    return ".".join(str(rng.randrange(12)) for _ in range(rng.randint(2, 4))) + rng.choice(ENDINGS)


def specifier():
    major = rng.randrange(8)
    return f">={major}.{rng.randrange(9)},<={major + 4}.1,!={major + 1}.{rng.randrange(9)}.*"


def name():
    return rng.choice("-_.").join(rng.sample(("Flask", "py", "SQL", "tools", "aws", "cdk", "core"), 3))


def marker():
    return f"python_version >= '3.{rng.randrange(15)}' and sys_platform != 'win32'"


# How many inputs, how one is made, and the work that is timed.
WORKLOADS = {
    "versions": (20000, version, Version),
    "sorting": (40, lambda: [version() for _ in range(300)], lambda texts: sorted(map(Version, texts))),
    "printing": (10000, lambda: Version(version()), lambda each: (str(each), canonicalize_version(each))),
    "hashing": (10000, lambda: Version(version()), lambda each: {each: 1}.get(each) and each in {each}),
    "specifiers": (
        100,
        lambda: (SpecifierSet(specifier()), [Version(version()) for _ in range(60)]),
        lambda pair: list(pair[0].filter(pair[1])),
    ),
    "requirements": (1200, lambda: f"{name()}[extra]{specifier()}; {marker()}", Requirement),
    "names": (30000, name, canonicalize_name),
    "markers": (1500, lambda: Marker(marker()), Marker.evaluate),
}

count, make, work = WORKLOADS[sys.argv[1]]
inputs = [make() for _ in range(count)]
start, cpu_start = time.perf_counter(), time.process_time()
for each in inputs:
    work(each)
print(f"BENCH {sys.argv[1]}={1000 * (time.perf_counter() - start):.3f} ms")
print(f"METRIC cpu_ms={1000 * (time.process_time() - cpu_start):.3f}")
