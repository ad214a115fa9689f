"""Prints the size of prompt.txt, if it still states every rule in a file: python3 size.py RULES.json

The size is a rough count of tokens: each punctuation mark, and each run of up to six letters or digits.
"""

import json
import re
import sys
from pathlib import Path

prompt = Path("prompt.txt").read_text(encoding="utf-8")
rules = json.loads(Path(sys.argv[1]).read_text())
lost = [rule for rule, pattern in rules.items() if not re.search(pattern, prompt, re.IGNORECASE)]
if lost:
    sys.exit("\n".join(f"FAIL no line of the prompt {rule}" for rule in lost))
print("SCORE:", len(re.findall(r"\w{1,6}|[^\w\s]", prompt)))
