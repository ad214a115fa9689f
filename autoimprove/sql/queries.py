"""The statements in a project's query files, each under a name."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import sqlparse
from sqlparse import lexer, tokens

from autoimprove.errors import UsageError
from autoimprove.sql.database import Answer, Database, SqlError, literal
from autoimprove.sql.settings import FILE, Engine, Scalar, Settings, read_text, sql_files
from autoimprove.text import one_line

# As sqlc, aiosql and yesql name a query.
_NAME = re.compile(r"^\s*--\s*name\s*:\s*([\w-]+)", re.MULTILINE)
_AFTER_ORDER = ("LIMIT", "OFFSET", "FETCH")
_tokens: Callable[[str], Iterator[tuple[object, str]]] = lexer.tokenize


@dataclass(frozen=True)
class Query:
    name: str
    # With no comments and no closing semicolon, and with values in place of its parameters.
    text: str

    @property
    def ordered(self) -> bool:
        return any(word == "ORDER BY" for _, word in self._outer_keywords())

    @property
    def limited(self) -> bool:
        return any(word in _AFTER_ORDER for _, word in self._outer_keywords())

    def ask(self, database: Database) -> Answer:
        try:
            answer = database.ask(self.text)
        except SqlError as error:
            raise SqlError(f"{self.name}: {error.message}") from None
        if not answer.columns:
            raise SqlError(
                f"{self.name} is not a query: {one_line(self.text, 80)}", "A query file may only read."
            )
        return answer

    def with_ties_broken(self, terms: Sequence[str]) -> str:
        """The text, with further terms at the end of its ORDER BY."""
        end = next((at for at, word in self._outer_keywords() if word in _AFTER_ORDER), len(self.text))
        clause = f"{',' if self.ordered else ' ORDER BY'} {', '.join(terms)} " if terms else ""
        return self.text[:end] + clause + self.text[end:]

    def _outer_keywords(self) -> Iterator[tuple[int, str]]:
        depth = position = 0
        for kind, text in _tokens(self.text):
            if kind is tokens.Punctuation:
                depth += (text == "(") - (text == ")")
            elif depth == 0 and kind in tokens.Keyword:
                yield position, " ".join(text.upper().split())
            position += len(text)


def read_queries(settings: Settings) -> list[Query]:
    queries = []
    for path in sql_files(settings.queries):
        written = statements(read_text(path))
        for number, statement in enumerate(written, 1):
            given = _NAME.search(statement)
            suffix = f":{given[1]}" if given else f":{number}" if len(written) > 1 else ""
            name = re.sub(r"[\s=]", "_", path.rpartition(".")[0] + suffix)
            queries.append(Query(name, _bound(name, statement, settings)))
    if not queries:
        raise UsageError("There is no query to run.", f"Name the files under `queries` in {FILE}.")
    return queries


def statements(script: str) -> list[str]:
    """Each with the comments above it."""
    return [each for each in sqlparse.split(script) if _without_comments(each)]


def parameters_in(script: str, engine: Engine) -> list[str]:
    found = (_parameter(kind, text, engine) for kind, text in _tokens(script))
    return list(dict.fromkeys(filter(None, found)))


def constants_in(script: str) -> Iterator[Scalar]:
    for kind, text in _tokens(script):
        if kind is tokens.String.Single:
            yield text[1:-1].replace("''", "'").strip("%")
        elif kind is tokens.Number.Integer:
            yield int(text)
        elif kind is tokens.Number.Float:
            yield float(text)


def _without_comments(statement: str) -> str:
    parts = (" " if kind in tokens.Comment else text for kind, text in _tokens(statement))
    return "".join(parts).strip().rstrip("; \t\r\n")


def _parameter(kind: object, text: str, engine: Engine) -> str | None:
    """The name in `:name`, `$1` or `%(name)s`. In PostgreSQL, `?` is an operator."""
    if kind is not tokens.Name.Placeholder or (text == "?" and engine == "postgresql"):
        return None
    return re.sub(r"^[:$]|^%\(|\)s$", "", text)


def _bound(name: str, statement: str, settings: Settings) -> str:
    parts = []
    for kind, text in _tokens(_without_comments(statement)):
        parameter = _parameter(kind, text, settings.engine)
        if parameter and parameter not in settings.parameters:
            raise UsageError(
                f"{name} has the parameter {text}, which has no value.",
                f'Give it a typical one under [parameters] in {FILE}: "{parameter}" = 42',
            )
        parts.append(literal(settings.parameters[parameter]) if parameter else text)
    return "".join(parts)
