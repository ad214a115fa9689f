"""The score curve in braille dots."""

from itertools import pairwise

from rich.text import Text

from autoimprove.journal.verdict import FAILED
from autoimprove.ui.curve import Curve, axis_labels
from autoimprove.ui.live import row

# A braille cell is two dots wide and four high; this is each dot's bit, by column and row.
_DOTS = ((0x01, 0x02, 0x04, 0x40), (0x08, 0x10, 0x20, 0x80))
_BLANK = 0x2800


def plot(curve: Curve, width: int, height: int) -> list[Text]:
    """`height` rows: the best as a line, kept experiments as ●, failures as crosses, the rest as dots."""
    marks = {_line_of(curve, score, height) // 4: score for _, score in (curve.best[0], curve.best[-1])}
    labels = dict(zip(marks, axis_labels(list(marks.values())), strict=True))
    margin = max(map(len, labels.values()))
    cells = _draw(curve, max(4, width - margin - 2), height)
    return [
        row((f"{labels.get(index, ''):>{margin}} {'┤' if index in labels else '│'}", "dim"), *line)
        for index, line in enumerate(cells)
    ]


def _draw(curve: Curve, width: int, height: int) -> list[list[tuple[str, str]]]:
    cells = [[(" ", "")] * width for _ in range(height)]
    last = max(1, len(curve.points))

    def column(place: int) -> int:
        return round(place / last * (width * 2 - 1))

    def dot(x: int, y: int) -> None:
        bits = max(ord(cells[y // 4][x // 2][0]), _BLANK)
        cells[y // 4][x // 2] = (chr(bits | _DOTS[x % 2][y % 4]), "green")

    steps = [(column(place), _line_of(curve, score, height)) for place, score in curve.best]
    for (x, y), (next_x, next_y) in pairwise([*steps, (column(last), steps[-1][1])]):
        for along in range(x, next_x + 1):
            dot(along, y)
        for across in range(min(y, next_y), max(y, next_y) + 1):
            dot(next_x, across)
    for place, each, level in curve.points:
        if level is not None and not each.kept:
            x, y = column(place), _line_of(curve, level, height)
            if cells[y // 4][x // 2][1] != "green":
                glyph, style = ("×", "yellow") if each.status in FAILED else ("·", "none")
                cells[y // 4][x // 2] = (glyph, style if curve.axis.holds(level) else "dim")
    for (place, _), (x, y) in zip(curve.best, steps, strict=True):
        cells[y // 4][x // 2] = ("●", "green") if place else ("○", "none")
    return cells


def _line_of(curve: Curve, score: float, height: int) -> int:
    return round((1 - curve.axis.height(score)) * (height * 4 - 1))
