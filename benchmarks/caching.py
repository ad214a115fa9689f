"""What the input of 20 experiments costs, here and at the release, under the vendors' rules for caching.

    python -m benchmarks.caching

A scripted model edits a copy of a module from Python's own library, and one edit in five is kept. Its requests are
then billed at list prices, with a token for every four characters. Reviews count too.
"""

import hashlib
import itertools
import json
import re
import subprocess
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autoimprove.providers.money import Tokens, list_price
from benchmarks.release import versions
from benchmarks.scratch import scratch_repo
from tests.support.model_server import Call, ModelServer, Request, Say

EXPERIMENTS, KEEP_EVERY = 20, 5
PROVIDERS = {"anthropic": ("", "claude-sonnet-5-5"), "openai": ("/v1/responses", "gpt-6.2-sol")}
# The files in scope. Every edit is to the first.
SCOPES = {
    "a package": ["json/decoder.py", "json/encoder.py", "json/scanner.py", "json/tool.py"],
    "one file": ["textwrap.py"],
}
MINUTES_BETWEEN = (2, 10)
SMALLEST_ENTRY, MOST_MARKS, LOOKBACK = 1024, 4, 20
LIFETIMES_MIN = {"5m": 5, "30m": 30, "1h": 60}


@dataclass(frozen=True)
class Prefix:
    """A prompt up to the end of one block."""

    digest: str
    tokens: int
    # The lifetime of the mark on that block, if it has one.
    mark: str | None


class Cache:
    """Entries are written only at marks, match exactly, and live on when they are read."""

    def __init__(self) -> None:
        self._entries: dict[str, tuple[float, int]] = {}

    def bill(self, request: Request, minute: float) -> Tokens:
        prefixes = list(prefixes_of(request))
        marked = [place for place, each in enumerate(prefixes) if each.mark]
        assert len(marked) <= MOST_MARKS, "the service would refuse this request"
        # Anthropic looks back a few blocks from each mark. OpenAI looks at every earlier breakpoint.
        reach = LOOKBACK if request.wire == "messages" else len(prefixes)
        read = 0
        for place, each in enumerate(prefixes):
            expires, lifetime = self._entries.get(each.digest, (0, 0))
            if expires > minute and any(0 <= mark - place <= reach for mark in marked):
                read = each.tokens
                self._entries[each.digest] = (minute + lifetime, lifetime)
        cached = for_an_hour = read
        for each in prefixes:
            if each.mark and each.tokens >= SMALLEST_ENTRY and each.tokens > read:
                self._entries[each.digest] = (minute + LIFETIMES_MIN[each.mark], LIFETIMES_MIN[each.mark])
                cached = each.tokens
                for_an_hour = each.tokens if each.mark == "1h" else for_an_hour
        return Tokens(prefixes[-1].tokens, 0, read, cached - read, for_an_hour - read)


def prefixes_of(request: Request) -> Iterator[Prefix]:
    body = request.body
    blocks: list[dict[str, Any]] = [{"tools": body.get("tools")}, *body.get("system", ())]
    for message in body.get("messages") or body["input"]:
        content = message.get("content")
        blocks += content if isinstance(content, list) else [message]
    if request.wire == "responses" and body.get("prompt_cache_options", {}).get("mode") != "explicit":
        blocks[-1] = {**blocks[-1], "prompt_cache_breakpoint": {}}
    digest, characters = hashlib.sha256(body.get("prompt_cache_key", "").encode()), 0
    for block in map(dict, blocks):
        mark = None
        if "cache_control" in block:
            mark = block.pop("cache_control").get("ttl", "5m")
        if "prompt_cache_breakpoint" in block:
            mark = block.pop("prompt_cache_breakpoint").get("ttl", "30m")
        text = json.dumps(block, sort_keys=True)
        digest.update(text.encode())
        characters += len(text)
        yield Prefix(digest.hexdigest(), characters // 4, mark)


class Model:
    """Edits the cost in one turn, and finishes in the next."""

    def __init__(self, path: str) -> None:
        self.heard: list[tuple[int, Request]] = []
        self._path, self._best, self._experiment = path, 100, 0

    def __call__(self, request: Request) -> Call | Say:
        heading = re.search(r"^# Experiment (\d+)", request.text, re.M)
        number = int(heading[1]) if heading else self._experiment
        begins, self._experiment = number != self._experiment, number
        self.heard.append((number, request))
        if not request.tools:
            return Say("VERDICT: PASS")
        if not begins:
            return Call("finish", {"title": f"Try idea {number}", "reasoning": "It should do less work."})
        old, new = self._best, self._best + number if number % KEEP_EVERY else self._best - 5
        self._best = min(old, new)
        return Call(
            "edit_file", {"path": self._path, "old_text": f"COST = {old}", "new_text": f"COST = {new}"}
        )


def requests_of(program: list[str], provider: str, scope: list[str]) -> list[tuple[int, Request]]:
    """Each request of a whole run by `program`, with its experiment's number."""
    library, (route, name) = Path(sysconfig.get_path("stdlib")), PROVIDERS[provider]
    files = {f"src/{Path(each).name}": (library / each).read_text() for each in scope}
    edited = next(iter(files))
    files[edited] += "\nCOST = 100\n"
    model = Model(edited)
    with scratch_repo() as repo, ModelServer(model) as server:
        server.on_review = None
        files["bench.sh"] = f"sed -n 's/^COST = /SCORE: /p' {edited}\n"
        files["improve.md"] = (
            "## Change\nscope: src/\n## Check\nrun: sh bench.sh\ngoal: lower\n"
            f"## Stop\nrounds: {EXPERIMENTS}\n## Agent\nprovider: {provider}\nmodel: {name}\n"
            f"base-url: {server.url}{route}\n## Instructions\nKeep the public API as it is.\n"
        )
        repo.commit(files)
        done = subprocess.run(
            [*program, "run", "--yes", "--json"],
            cwd=repo.path,
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stderr
    counts = json.loads(done.stdout)["counts"]
    assert (counts["kept"], sum(counts.values())) == (EXPERIMENTS // KEEP_EVERY, EXPERIMENTS), counts
    return model.heard


def dollars(heard: list[tuple[int, Request]], minutes_between: int) -> float:
    cache = Cache()
    bills = ((request, cache.bill(request, number * minutes_between)) for number, request in heard)
    return sum(list_price(request.body["model"], tokens) or 0.0 for request, tokens in bills)


def main() -> None:
    print(
        "| Provider | Scope | Minutes between experiments | Release | Now | Saved |\n|---|---|--:|--:|--:|--:|"
    )
    with versions() as programs:
        for provider, (label, scope) in itertools.product(PROVIDERS, SCOPES.items()):
            runs = [requests_of(each, provider, scope) for each in programs.values()]
            for minutes in MINUTES_BETWEEN:
                before, after = (dollars(each, minutes) for each in runs)
                print(
                    f"| {provider} | {label} | {minutes} | ${before:.3f} | ${after:.3f} | {1 - after / before:.0%} |"
                )


if __name__ == "__main__":
    main()
