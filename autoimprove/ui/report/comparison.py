"""What `verify` found, as a comment for a pull request."""

from autoimprove.engine.verify import Verified
from autoimprove.objectives.figures import direction, ends, percent
from autoimprove.stats.evidence import BenchmarkGain, Gain
from autoimprove.text import count, with_unit
from autoimprove.ui import outcome
from autoimprove.ui.report.markdown import as_text
from autoimprove.ui.report.plain_words import plain

_MOST_ROWS = 200


def as_comment(found: Verified) -> str:
    rows = [("Overall" if found.benchmarks else "Benchmark", found.verified, found.unit)]
    rows += [("Held-out benchmark", found.holdout, found.holdout_unit)] if found.holdout else []
    rows += [(outcome.objective_name(name), gain, None) for name, gain in found.objectives.items()]
    table = [_row(name, gain, *ends(gain), unit) for name, gain, unit in rows if gain.before is not None]
    benchmarks = outcome.by_interest(found.benchmarks)
    table += [_row(each.name, each, each.before, each.after, each.unit) for each in benchmarks[:_MOST_ROWS]]
    verdict = _verdict(found.verified) if found.comparable else "Not compared"
    parts = [f"**{verdict}** ({found.commit[:10]} against {found.base_commit[:10]})"]
    parts += [
        f"{as_text(plain(gain.note), 900)}." for gain in (found.verified, found.holdout) if gain and gain.note
    ]
    if found.holdout and not found.holdout.holds and found.verified.holds:
        parts.append("The held-out benchmark does not confirm it.")
    if table:
        parts.append(
            "\n".join(["| | Before | After | Change | 95% interval |", "|---|--:|--:|---|---|", *table])
        )
        parts += [f"And {len(benchmarks) - _MOST_ROWS} more."] if benchmarks[_MOST_ROWS:] else []
        parts.append(f"From {count(found.verified.pairs, 'run')} of each version, in clean checkouts.")
    return "\n\n".join(parts) + "\n"


def _verdict(gain: Gain) -> str:
    if gain.note:
        return "A check failed"
    if gain.before is None:
        return "The checks pass; there is no score to measure"
    if gain.gain_pct is None or gain.low_pct is None or gain.high_pct is None:
        return "Better" if gain.holds else "No gain shown"
    return "No measurable change" if gain.low_pct <= 0 <= gain.high_pct else direction(gain.gain_pct)


def _row(
    name: str, gain: Gain | BenchmarkGain, before: float | None, after: float | None, unit: str | None
) -> str:
    change = interval = ""
    if gain.gain_pct is not None and gain.low_pct is not None and gain.high_pct is not None:
        change = direction(gain.gain_pct)
        bounds = f"{percent(gain.low_pct, signed=True)} to {percent(gain.high_pct, signed=True)}"
        interval = "exact" if gain.low_pct == gain.high_pct else bounds
    cells = (name, with_unit(before, unit), with_unit(after, unit), change, interval)
    return f"| {' | '.join(as_text(each, 120) for each in cells)} |"
