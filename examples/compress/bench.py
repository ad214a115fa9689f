"""Compress the files of Python's own library that a list names, and print the size and the work done."""

import os
import sys
from pathlib import Path

from lz77 import compress, decompress

library = Path(os.__file__).parent
data = b"".join((library / name).read_bytes() for name in Path(sys.argv[1]).read_text().split())
packed, probes = compress(data)
if decompress(packed) != data:
    sys.exit("The packed bytes do not unpack to the input.")
print(f"METRIC input_bytes={len(data)}")
print(f"METRIC packed_bytes={len(packed)}")
print(f"METRIC probes={probes}")
