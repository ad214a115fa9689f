"""Turning a scope in plain language into a list of files that the user has seen and agreed to."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from autoimprove.dialog import Question
from autoimprove.errors import NotReady
from autoimprove.spec.model import Spec
from autoimprove.system.resources import render
from autoimprove.text import count
from autoimprove.wizard.guide import Guide
from autoimprove.wizard.init.survey import CODE, is_check, is_foreign, read_start
from autoimprove.wizard.scope_ranking import rank_files, symbols

_ACCEPT = "yes"
_PROSE = r"\.(md|rst|txt)$"
_MOST_FILES_READ = 5000
_MOST_FILES_LISTED = 600


def resolve_phrases(guide: Guide, spec: Spec, phrases: Sequence[str], files: Sequence[str]) -> list[str]:
    """The files among `files` that the phrases mean, as confirmed by the user. Never empty."""
    dialog = guide.dialog
    chosen = _search(guide, spec, phrases, files)
    while True:
        for place, path in enumerate(chosen, 1):
            dialog.say(f"  {place:>3}  {path}")
        if chosen:
            dialog.say(
                "To change the list, type -NUMBER or -PATH to drop, +PATH to add, or other words to search."
            )
            question = Question("scope-files", f"Let the agent change {count(len(chosen), 'file')}?", _ACCEPT)
        else:
            question = Question("scope-files", "No file is in scope. Which paths, or which other words?")
        answer = dialog.ask(question).strip()
        if answer.lower() not in (_ACCEPT, "y"):
            chosen = _revise(guide, spec, answer, chosen, files)
            if dialog.interactive:
                continue
        if chosen:
            return sorted(chosen)
        if not dialog.interactive:
            raise NotReady(
                "The scope matches no file.",
                f"Name files or folders under `scope` in {guide.spec_path.name}.",
            )


def _revise(guide: Guide, spec: Spec, answer: str, chosen: list[str], files: Sequence[str]) -> list[str]:
    if answer.lower() in ("no", "n"):
        return []
    if answer[:1] in ("+", "-"):
        revised = list(chosen)
        for edit in re.split(r"[,\s]+(?=[+-])", answer):
            entry = edit[1:].strip()
            by_number = edit[0] == "-" and entry.isdecimal() and int(entry) > 0
            named = chosen[int(entry) - 1 : int(entry)] if by_number else _named(entry, files)
            if not named:
                guide.dialog.warn(f"{entry} matches no file that may be changed.")
            revised = [path for path in revised if path not in named] + (named if edit[0] == "+" else [])
        return revised
    entries = [entry.strip() for entry in answer.split(",") if entry.strip()]
    paths = [path for entry in entries for path in _named(entry, files)]
    phrases = [entry for entry in entries if not _named(entry, files)]
    return list(dict.fromkeys([*paths, *_search(guide, spec, phrases, files)]))


def _named(entry: str, files: Sequence[str]) -> list[str]:
    entry = entry.removeprefix("./").rstrip("/")
    plain = [path for path in files if path == entry or path.startswith(f"{entry}/")]
    return plain or [path for path in files if fnmatchcase(path, entry)]


def _search(guide: Guide, spec: Spec, phrases: Sequence[str], files: Sequence[str]) -> list[str]:
    # Tests, benchmarks and improve.md repeat the phrase's words, but are never what it means.
    own = [path for path in files if not (is_check(path) or is_foreign(path) or path.startswith("../"))]
    own = [path for path in own if guide.project.folder / path != guide.spec_path]
    own.sort(key=lambda path: not re.search(CODE, path))
    texts = {path: read_start(guide.project.folder / path) for path in own[:_MOST_FILES_READ] if phrases}
    found: list[str] = []
    for phrase in phrases:
        ranked = _rank_code_first(phrase, texts)
        proposed = _ask_model(guide, spec, phrase, texts, ranked)
        source = "the model's reading" if proposed else "a search of paths and symbols"
        guide.dialog.say(f'"{phrase}" means {count(len(proposed or ranked), "file")}, by {source}.')
        found += proposed or ranked
    return list(dict.fromkeys(found))


def _rank_code_first(phrase: str, texts: dict[str, str]) -> list[str]:
    """Documentation uses the same words as the code, so it counts only where the phrase asks for text."""
    if re.search(r"(?i)\b(doc|readme|prompt|skill|text|instruction)", phrase):
        return rank_files(phrase, texts)
    without_prose = {path: text for path, text in texts.items() if not re.search(_PROSE, path)}
    return rank_files(phrase, without_prose) or rank_files(phrase, texts)


def _ask_model(
    guide: Guide, spec: Spec, phrase: str, texts: dict[str, str], likeliest: list[str]
) -> list[str]:
    listed = list(dict.fromkeys([*likeliest, *texts]))[:_MOST_FILES_LISTED]
    outline = {path: symbols(texts[path])[:8] if re.search(CODE, path) else [] for path in sorted(listed)}
    reply = guide.ask_model(render("scope.md", phrase=phrase, outline=outline), spec.agent) or ""
    # Only real paths count, whether they come as lines, as a Markdown list or as JSON.
    lines = [re.sub(r"^\s*([-*]|\d+\.)\s+", "", line).strip(" `") for line in reply.splitlines()]
    named = [*lines, *re.findall(r'[`"]([^`"\n]+)[`"]', reply)]
    return list(dict.fromkeys(path for name in named if (path := name.removeprefix("./")) in texts))
