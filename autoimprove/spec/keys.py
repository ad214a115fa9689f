"""The keys of improve.md: where each belongs, and how its text becomes a value."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from autoimprove.spec.extract import check_extractor
from autoimprove.spec.goal import PASS
from autoimprove.spec.grants import parse_grant
from autoimprove.spec.guards import parse_guard, read_extractor
from autoimprove.spec.model import BENCHMARKS, LINES_CHANGED, METERS, TOOLS, Metric, MinGain, Spec
from autoimprove.spec.numbers import parse_number
from autoimprove.spec.units import parse_amount, parse_cost, parse_count, parse_dollars, parse_duration
from autoimprove.text import one_line

# Commands and patterns are taken byte for byte; paths, grants and names are lists; a word may be in quotes.
Kind = Literal["command", "pattern", "paths", "grants", "names", "word"]
SECTIONS = ("Change", "Check", "Stop", "Agent")
_DEFAULTS = Spec("")
_SWITCHES = {
    **dict.fromkeys(("auto", "on", "yes", "true"), "auto"),
    **dict.fromkeys(("off", "no", "false", "none"), "off"),
}


@dataclass(frozen=True)
class Key:
    section: str
    name: str
    attribute: str
    kind: Kind
    example: str
    read: Callable[[str], Any] = str

    def value(self, spec: Spec) -> Any:
        return getattr(getattr(spec, self.section.lower()), self.attribute)

    def is_set(self, spec: Spec) -> bool:
        """Whether it differs from the default."""
        return bool(self.value(spec) != self.value(_DEFAULTS))

    @property
    def is_list(self) -> bool:
        return self.kind in ("paths", "grants", "names")

    @property
    def repeatable(self) -> bool:
        return self.kind in ("paths", "grants") or self.name in ("guard", "also")


def choice(*words: str, **synonyms: Any) -> Callable[[str], Any]:
    meanings = {
        normalise(word): meaning for word, meaning in [*zip(words, words, strict=True), *synonyms.items()]
    }

    def read(text: str) -> Any:
        if normalise(text) not in meanings:
            raise ValueError(f"`{one_line(text, 40)}` is not one of {', '.join(words)}.")
        return meanings[normalise(text)]

    return read


def normalise(name: str) -> str:
    return re.sub(r"[-_\s\u2010-\u2013]+", "-", name.strip().lower())


def _path(text: str) -> str:
    if text.startswith("~/"):
        raise ValueError(f"`{one_line(text, 60)}` is not relative to the project folder.")
    return text


def _score(text: str) -> str:
    if normalise(text) in (*METERS, "judge"):
        return normalise(text)
    if suite := BENCHMARKS.fullmatch(text):
        return " ".join(filter(None, ("benchmarks", (suite["glob"] or "").strip("\"'`"))))
    if normalise(text) == LINES_CHANGED:
        raise ValueError("no change can beat 0 lines. Use it in a `guard` or in `also`.")
    check_extractor(text)
    return text


def _metric(text: str) -> Metric:
    if not (parts := re.fullmatch(r"(.*?)[\s,]+\(?(\S+?)\)?", text)) or _goal(parts[2]) == PASS:
        raise ValueError("it takes an extractor, and then `lower` or `higher`.")
    extractor, goal = read_extractor(parts[1]), _goal(parts[2])
    return Metric(f"{extractor} {goal}", extractor, goal)


def _switch_or_text(text: str) -> str:
    """`auto` or `off`, in any spelling. Anything else is a command, or the name of a model."""
    return _SWITCHES.get(text.lower(), text)


def _coverage(text: str) -> str | None:
    return None if (value := _switch_or_text(text)) == "auto" else value


def _review(text: str) -> str:
    return "on" if (value := _switch_or_text(text)) == "auto" else value


def _runs(text: str) -> int | None:
    return None if text.lower() == "auto" else parse_count(text)


def _max_loss(text: str) -> float | None:
    if _switch_or_text(text) == "off":
        return None
    number = re.sub(r"(?i)\s*(%|percent)$", "", text)
    if (percent := parse_number(number)) < 0:
        raise ValueError("it cannot be negative.")
    if number == text and 0 < percent < 1:
        raise ValueError(f"`{text}` could mean {percent:g}% or {100 * percent:g}%. Write the percent sign.")
    return percent


def _min_gain(text: str) -> MinGain | None:
    if text.lower() == "none":
        return None
    return MinGain(parse_amount(text.removesuffix("%")), percent=text.endswith("%"))


def _price(text: str) -> tuple[float, ...]:
    parts = re.split(r"[,/]", text)
    if len(parts) not in (2, 3):
        raise ValueError("it takes two amounts or three: dollars per million tokens in, out, and cached.")
    prices = tuple(map(parse_dollars, parts))
    if prices[2:] > prices[:1]:  # As `2,50, 10` would read.
        raise ValueError("a cached token cannot cost more than any other. Write decimals with a point.")
    return prices


def _url(text: str) -> str:
    if not re.fullmatch(r"https?://\S+", text, re.IGNORECASE):
        raise ValueError("it must be an address that starts with http:// or https://.")
    return text


_goal = choice(
    *("lower", "higher", PASS),
    **dict.fromkeys(("min", "minimize", "minimise", "lower_is_better"), "lower"),
    **dict.fromkeys(("max", "maximize", "maximise", "higher_is_better"), "higher"),
)
parse_flag = choice("true", "false", true=True, yes=True, on=True, false=False, no=False, off=False)
_tool = choice("auto", "off", *TOOLS, **_SWITCHES)

KEYS = (
    Key("Change", "scope", "scope", "paths", "src/, main.py", _path),
    Key("Change", "exclude", "exclude", "paths", "src/generated/", _path),
    Key("Change", "context", "context", "paths", "docs/design.md", _path),
    Key("Check", "test", "test", "command", "python -m pytest -q"),
    Key("Check", "test-files", "test_files", "paths", "tests/", _path),
    Key("Check", "run", "run", "command", "python bench.py"),
    Key("Check", "score", "score", "pattern", "time: {value} ms", _score),
    Key("Check", "goal", "goal", "word", "lower", _goal),
    Key("Check", "guard", "guards", "pattern", "peak_mb: {value} < 512", parse_guard),
    Key("Check", "keep_if_equal", "keep_if_equal", "word", "true", parse_flag),
    Key("Check", "timeout", "timeout_s", "word", "5m", parse_duration),
    Key("Check", "setup", "setup", "command", "npm ci"),
    Key("Check", "link", "link", "paths", ".venv, data/", _path),
    Key("Check", "holdout", "holdout", "command", "python bench.py holdout/"),
    Key("Check", "holdout-files", "holdout_files", "paths", "holdout/", _path),
    Key("Check", "runs", "runs", "word", "auto", _runs),
    Key("Check", "min-gain", "min_gain", "word", "2%", _min_gain),
    Key("Check", "sandbox", "sandbox", "word", "auto", choice("auto", "strict", "off")),
    Key("Check", "workspace", "workspace", "word", "isolated", choice("isolated", "in-place")),
    Key("Check", "cpus", "cpus", "word", "2", parse_amount),
    Key("Check", "gpus", "gpus", "word", "1", parse_amount),
    Key("Check", "build", "build", "command", "make -s"),
    Key("Check", "cache", "cache", "paths", "build/, *.idx", _path),
    Key("Check", "pairing", "pairing", "word", "auto", choice("auto", "together", "in-turn")),
    Key("Check", "artifacts", "artifacts", "paths", "model.pt", _path),
    Key("Check", "same", "same", "command", "python same.py"),
    Key("Check", "coverage", "coverage", "command", "off", _coverage),
    Key("Check", "profile", "profile", "command", "auto", _switch_or_text),
    Key("Check", "also", "also", "pattern", "peak-memory lower", _metric),
    Key("Check", "max-loss", "max_loss", "word", "10%", _max_loss),
    Key("Check", "allow", "allow", "grants", "network", parse_grant),
    Key("Stop", "budget", "budget_s", "word", "4h", parse_duration),
    Key("Stop", "rounds", "rounds", "word", "50", parse_count),
    Key("Stop", "target", "target", "word", "0.95", lambda text: parse_number(text.removesuffix("%"))),
    Key("Stop", "stale", "stale", "word", "15", parse_count),
    Key("Stop", "cost", "cost_usd", "word", "$5", parse_cost),
    Key("Stop", "stuck", "stuck", "word", "steer", choice("steer", "pause", "stop")),
    Key("Stop", "notify", "notify", "command", "./notify.sh"),
    Key("Agent", "provider", "provider", "names", "claude", str.lower),
    Key("Agent", "model", "model", "names", "sonnet"),
    Key("Agent", "base-url", "base_url", "word", "http://localhost:11434/v1", _url),
    Key("Agent", "command", "command", "command", "./my-agent.sh"),
    Key("Agent", "price", "price", "word", "3, 15", _price),
    Key("Agent", "judge", "judge", "word", "claude"),
    Key("Agent", "timeout", "timeout_s", "word", "20m", parse_duration),
    Key("Agent", "parallel", "parallel", "word", "2", parse_count),
    Key("Agent", "before", "before", "command", "./before.sh"),
    Key("Agent", "after", "after", "command", "./after.sh"),
    Key("Agent", "review", "review", "word", "on", _review),
    Key("Agent", "tools", "tools", "names", "test, measure", _tool),
    Key("Agent", "search", "search", "word", "branch", choice("greedy", "branch")),
    Key("Agent", "allow", "allow", "grants", "env GITHUB_TOKEN", parse_grant),
)
_OTHER_NAMES = {"files": "scope", "guards": "guard"}


def find_key(name: str, section: str | None = None) -> Key | None:
    """The key of that name, in any spelling. `section` chooses where two sections have it."""
    wanted = _OTHER_NAMES.get(normalise(name), normalise(name))
    found = [key for key in KEYS if key.name.replace("_", "-") == wanted]
    return next((key for key in found if key.section == section), found[0] if found else None)
