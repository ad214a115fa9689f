"""Writes the made-up subscribers in data/. It holds the true rule, so the agent is not shown it."""

import math
import random
from pathlib import Path

rng = random.Random(7)
for name, amount in (("train", 400), ("valid", 250), ("holdout", 250)):
    lines = ["months,monthly_fee,tickets,hours,churned"]
    for _ in range(amount):
        months, fee = rng.randint(1, 72), rng.randint(10, 120)
        tickets, hours = int(rng.expovariate(0.6)), rng.randint(0, 400)
        # Light and heavy users both leave, and the fee matters most to newcomers.
        risk = -2.2 + 0.45 * tickets + ((hours - 200) / 110) ** 2 + (fee - 65) / 30 * (1 - months / 72)
        churned = rng.random() < 1 / (1 + math.exp(-risk + (months - 36) / 25))
        lines.append(f"{months},{fee},{tickets},{hours},{churned:d}")
    Path("data", f"{name}.csv").write_text("\n".join(lines) + "\n")
