"""How often verdicts are right, and what they cost. Seeded; exits 1 if a target is missed.

Run it from the repository: python -m benchmarks.keep_rule
"""

import sys
from collections.abc import Iterable
from itertools import product
from statistics import fmean

from benchmarks.simulation import (
    NO_OP,
    NOISE_KINDS,
    SD,
    SLOW_RUN_S,
    Edit,
    busy,
    coverage_pct,
    exact,
    gaussian,
    recovery,
    slide,
    spiky,
    verdicts,
    verifications,
)

SMALL, LARGE, LOSS, NOISIER = Edit(0.05), Edit(0.3), Edit(-0.1), Edit(noise=5 * SD)
A_NIGHT = [NO_OP] * 16 + [SMALL] * 4 + [LARGE] * 2 + [LOSS] * 4 + [NOISIER] * 4

missed: list[str] = []


def target(met: bool, wording: str) -> None:
    if not met:
        missed.append(wording)


def table(title: str, header: str, rows: Iterable[str]) -> None:
    print(f"\n## {title}\n\n| {header} |\n|{'---|' * (header.count('|') + 1)}")
    for row in rows:
        print(f"| {row} |", flush=True)


def quick_rows() -> Iterable[str]:
    for name, kind in NOISE_KINDS.items():
        for criteria, runs, nights in (("auto", None, 250), ("one-shot", 1, 100)):
            fared = verdicts(kind, A_NIGHT, nights, runs=runs)
            kept = " | ".join(f"{fared[edit].kept_pct:.1f}%" for edit in (NO_OP, NOISIER, SMALL, LARGE))
            cost = " | ".join(f"{fared[edit].mean_runs:.1f}" for edit in (NO_OP, LOSS, LARGE))
            yield f"{name} | {criteria} | {kept} | {cost}"
            if runs is None:
                target(fared[NO_OP].kept_pct <= 1.5, f"{name}: at most 1.5% of no-op edits kept")
                target(fared[NOISIER].kept_pct <= 2, f"{name}: at most 2% of noisier edits kept")
                target(fared[NO_OP].mean_runs <= 12, f"{name}: at most 12 runs for a no-op")
                target(fared[LARGE].kept_pct >= (80 if kind is busy else 97), f"{name}: 30% gains kept")
                # On the busy machine, a 30% gain is hardly larger than the noise of one pair.
                most = 18 if kind is busy else 10 if kind is spiky else 8
                target(fared[LARGE].mean_runs <= most, f"{name}: at most {most} runs for a 30% gain")
                target(fared[LOSS].mean_runs <= (5 if kind is busy else 3), f"{name}: few runs for a loss")
                target(kind is not gaussian or fared[SMALL].kept_pct >= 90, f"{name}: 90% of 5% gains kept")


def capped_rows() -> Iterable[str]:
    for runs in (2, 3, 5, 10):
        fared, on_busy = (verdicts(kind, A_NIGHT, 80, runs=runs) for kind in (gaussian, busy))
        kept = " | ".join(f"{fared[edit].kept_pct:.1f}%" for edit in (NO_OP, NOISIER, SMALL, LARGE))
        yield f"{runs} | {kept} | {on_busy[NO_OP].kept_pct:.1f}% | {on_busy[LARGE].kept_pct:.1f}%"


def slow_rows() -> Iterable[str]:
    loss, modest, gain = Edit(-3 * SD), Edit(2 * SD), Edit(5 * SD)
    edits = [NO_OP] * 10 + [loss, loss, modest, gain, gain, NOISIER]
    for name, kind in NOISE_KINDS.items():
        fared = verdicts(kind, edits, 500 if kind is gaussian else 150, run_s=SLOW_RUN_S)
        kept = " | ".join(f"{fared[edit].kept_pct:.1f}%" for edit in (NO_OP, NOISIER, modest, gain))
        yield (
            f"{name} | {kept} | {fared[loss].within_pct(1):.0f}% | {fared[gain].within_pct(3):.0f}% | "
            f"{fared[gain].mean_runs:.1f} | {fared[NO_OP].mean_runs:.1f}"
        )
        if kind is gaussian:
            target(fared[NO_OP].kept_pct <= 3, "slow: at most 3% of no-op edits kept")
            target(fared[loss].within_pct(1) >= 80, "slow: a loss of 3 deviations usually costs 1 run")
            target(fared[gain].within_pct(3) >= 80, "slow: a gain of 5 deviations usually costs 3 runs")
            target(fared[gain].kept_pct >= 95, "slow: a gain of 5 deviations is kept")


def exact_rows() -> Iterable[str]:
    names = {Edit(-0.001): "0.1% loss", NO_OP: "no-op", Edit(0.001): "0.1% gain"}
    fared = verdicts(exact, list(names) * 5, 20)
    for edit, name in names.items():
        yield f"{name} | {fared[edit].kept_pct:.0f}% | {fared[edit].mean_runs:.0f}"
        expected = (100, 2) if edit.gain > 0 else (0, 1)
        target((fared[edit].kept_pct, fared[edit].mean_runs) == expected, f"exact: {name}")


def interval_rows() -> Iterable[str]:
    for name, kind in NOISE_KINDS.items():
        for run_s in (1.0, SLOW_RUN_S):
            found = {gain: verifications(kind, gain, 600, run_s) for gain in (0.0, 0.05, 0.3)}
            covered = [coverage_pct(gains, gain) for gain, gains in found.items()]
            holds = [100 * fmean(each.holds for each in gains) for gains in found.values()]
            pairs = [fmean(each.pairs for each in gains) for gains in found.values()]
            yield f"{name} | {run_s:.0f} s | {_each(covered, '.1f')} | {_each(holds)} | {_each(pairs)}"
            target(min(covered) >= 93, f"{name}, {run_s:.0f} s: the interval covers the gain in 93% of runs")


def near_miss_rows() -> Iterable[str]:
    nights = {
        "Ten 1.5% gains (14% in all), ten no-ops, ten 3% losses": [Edit(0.015), NO_OP, Edit(-0.03)] * 10,
        "Thirty no-ops": [NO_OP] * 30,
    }
    for name, edits in nights.items():
        apart, joined = (recovery(edits, 150, bundling=bundling) for bundling in (False, True))
        for label, result in (("off", apart), ("on", joined)):
            yield (
                f"{name} | {label} | {fmean(result.gain_pct):.1f}% | {fmean(result.bundles):.1f} | "
                f"{100 * fmean(result.false_keeps):.2f}%"
            )
        target(100 * fmean(joined.false_keeps) <= 1.5, f"{name}: bundles add no false keeps")
        target(fmean(joined.bundles) >= 1, f"{name}: bundles are judged")
        if any(edit.gain > 0 for edit in edits):
            target(fmean(joined.gain_pct) > 2 * fmean(apart.gain_pct), f"{name}: bundles double the gain")


def equal_rows() -> Iterable[str]:
    for (name, kind), run_s in product(NOISE_KINDS.items(), (1.0, SLOW_RUN_S)):
        equal_kept, _ = slide(kind, 0.0, 10, 30, run_s)
        lost = [each for loss in (0.003, 0.01, 0.04) for each in slide(kind, loss, 50, 15, run_s)[1]]
        over = 100 * fmean(each > 5 for each in lost)
        yield f"{name} | {run_s:.0f} s | {equal_kept:.0f}% | {fmean(lost):.1f}% | {over:.0f}% | {max(lost):.1f}%"
        target(fmean(lost) <= 3 and max(lost) < 5.5, f"{name}, {run_s:.0f} s: equal changes lose under 5%")
        target(
            kind is not gaussian or equal_kept >= (25 if run_s > 1 else 50),
            f"{name}, {run_s:.0f} s: equal changes are kept",
        )


def _each(values: Iterable[float], style: str = ".0f") -> str:
    return " / ".join(format(value, style) for value in values)


def main() -> int:
    print("Runs count both sides. A noisier edit changes nothing on average and adds 15% noise.")
    kept = "No-ops kept | Noisier kept | 5% gains kept | 30% gains kept"
    table("Quick benchmarks", f"Noise | Rule | {kept} | Runs: no-op | 10% loss | 30% gain", quick_rows())
    table("`runs: N`, 3% Gaussian noise", f"N | {kept} | Busy: no-ops kept | 30% gains kept", capped_rows())
    table(
        "Five-minute runs",
        "Noise | No-ops kept | Noisier kept | 6% gains kept | 15% gains kept | 9% loss in 1 run | "
        "15% gain in 3 runs | Runs: 15% gain | no-op",
        slow_rows(),
    )
    table("Exact metrics", "Edit | Kept | Runs", exact_rows())
    table(
        "Final verification of true gains of 0% / 5% / 30%",
        "Noise | A run takes | Interval covers, % | Holds, % | Pairs",
        interval_rows(),
    )
    table(
        "Near misses, 3% Gaussian noise",
        "Edits | Bundling | True gain | Bundles judged | False keeps",
        near_miss_rows(),
    )
    table(
        "`keep_if_equal`, in nights of fifty edits that each lose 0.3%, 1% or 4%",
        "Noise | A run takes | Equal edits kept | Mean loss | Nights that lose over 5% | Largest loss",
        equal_rows(),
    )
    for wording in missed:
        print(f"Missed: {wording}", file=sys.stderr)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
