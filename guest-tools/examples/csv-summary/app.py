"""Tells a model what a CSV file holds, without the file passing through its context."""

import csv
import io
import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

from toolmoat_sdk import ToolError, export, tool, workspace

Delimiter = Literal[",", ";", "\t", "|"]
DELIMITERS: list[Delimiter] = [",", ";", "\t", "|"]
#: Distinct values that are counted in one column. Those that first appear later are not.
MAX_DISTINCT = 10_000
#: Characters in one cell.
MAX_CELL = 16 << 20
#: Characters of a value that are shown.
SHOWN = 80

csv.field_size_limit(MAX_CELL)


@dataclass
class Numbers:
    minimum: float
    maximum: float
    mean: float


@dataclass
class Column:
    name: str
    empty: Annotated[int, "Rows that have no value here."]
    distinct: Annotated[int | None, f"Different values, or null if there are more than {MAX_DISTINCT}."]
    commonest: Annotated[list[str], "The most frequent values."]
    numbers: Annotated[Numbers | None, "Null unless every value is a number."]


@dataclass
class Summary:
    rows: Annotated[int, "Not counting the header and blank rows."]
    columns: list[Column]


class Tally:
    """What has been seen of one column."""

    def __init__(self) -> None:
        self.filled = 0
        self.values: Counter[str] = Counter()
        self.overflowed = False
        self.numbers: Numbers | None = Numbers(math.inf, -math.inf, 0.0)

    def add(self, cell: str) -> None:
        self.filled += 1
        if len(self.values) < MAX_DISTINCT or cell in self.values:
            self.values[cell] += 1
        else:
            self.overflowed = True
        if (so_far := self.numbers) is None:
            return
        if (value := as_number(cell)) is None:
            self.numbers = None
            return
        so_far.minimum, so_far.maximum = min(so_far.minimum, value), max(so_far.maximum, value)
        so_far.mean += value / self.filled - so_far.mean / self.filled

    def column(self, name: str, rows: int, top: int) -> Column:
        commonest = [value[:SHOWN] for value, _ in self.values.most_common(top)]
        distinct = None if self.overflowed else len(self.values)
        return Column(name, rows - self.filled, distinct, commonest, self.numbers if self.filled else None)


def as_number(cell: str) -> float | None:
    try:
        value = float(cell)
    except ValueError:
        return None
    return value if math.isfinite(value) and "_" not in cell else None


def read_lines(path: str) -> Iterator[str]:
    # Unlike `open`, this finds the encoding, and redacts a credential before `SHOWN` can cut it in half.
    for line in workspace.lines(path):
        # Some spreadsheets end a line with a carriage return alone.
        yield from io.StringIO(line, newline="") if "\r" in line else [line]


def read_rows(path: str, delimiter: Delimiter | None) -> Iterator[list[str]]:
    lines: Iterator[str] = itertools.dropwhile(str.isspace, read_lines(path))
    first = next(lines, "")
    # Excel may name the delimiter in a line of its own.
    if (named := first.removeprefix("sep=").rstrip("\r\n")) in DELIMITERS and first.startswith("sep="):
        first, chosen = next(lines, ""), named
    else:
        chosen = max(DELIMITERS, key="".join(first.split('"')[::2]).count)
    # The blank line at the end is an empty row, unless an open quote has swallowed it.
    lines = itertools.chain([first], lines, ["\n"])
    reader, row = csv.reader(lines, delimiter=delimiter or chosen, skipinitialspace=True), []
    try:
        for row in reader:
            if any(map(str.strip, row)):
                yield row
        if row:
            raise csv.Error("a quote is never closed")
    except csv.Error as error:
        raise ToolError(f"{path!r} is not CSV near line {reader.line_num}: {error}", "invalid-arguments") from None


@tool(title="Summarise a CSV file", read_only=True, idempotent=True, needs=["read"])
def csv_summary(
    path: str,
    delimiter: Delimiter | None = None,
    top: Annotated[int, {"minimum": 0, "maximum": 50}] = 3,
) -> Summary:
    """Summarises each column of a CSV file whose first row names the columns.

    Args:
        path: The file, relative to the workspace root.
        delimiter: What separates the cells. By default, the one that the first row holds most often.
        top: How many of each column's most frequent values to show.
    """
    rows = read_rows(path, delimiter)
    names = next(rows, None)
    if names is None:
        raise ToolError(f"{path!r} is empty", "invalid-arguments")
    tallies, count = [Tally() for _ in names], 0
    for row in rows:
        count += 1
        if any(map(str.strip, row[len(names) :])):
            cause = f"row {count + 1} of {path!r} has {len(row)} cells, and the first has {len(names)}"
            raise ToolError(f"{cause}; remove any title above the names, or give `delimiter`", "invalid-arguments")
        for tally, cell in zip(tallies, map(str.strip, row), strict=False):
            if cell:
                tally.add(cell)
    return Summary(count, [tally.column(name, count, top) for name, tally in zip(names, tallies, strict=True)])


Tools = export(wants={"read": ["."]})
