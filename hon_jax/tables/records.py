"""From a file to numbered rows of cells."""

import csv
import io
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from charset_normalizer import from_bytes

from hon_jax.errors import InputError
from hon_jax.files import read_bytes
from hon_jax.tables.cells import is_missing, is_number, quoted
from hon_jax.tables.workbook import SIGNATURES, read_sheet

MOST_BYTES = 2**30
MOST_COLUMNS = 10_000
LONGEST_LINE = 2**20
SAMPLE_LINES = 1000
SAMPLE_CHARACTERS = 200_000
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
SPACES = " "
# Commas and spaces also occur inside numbers and text, so they are weaker evidence.
SEPARATOR_WEIGHTS = {"\t": 2, ";": 2, "|": 2, ",": 1, SPACES: 1}
_NO_CONTENT = re.compile(r'[\s,;|"\x1a]*|\s*```\w*\s*|[\s|:+]*[-=]{3}[-=\s|:+]*|sep=.\s*')

Record = tuple[int, list[str]]


class Rows(NamedTuple):
    """The rows that are not blank, each with its line number. No cell holds a tab or a line end."""

    records: Iterator[Record]
    separator: str
    notices: list[str]
    first_lines: dict[int, str]  # as written, by number


def load(source: str | Path) -> bytes:
    if str(source) != "-":
        return read_bytes(Path(source), MOST_BYTES)
    content = sys.stdin.buffer.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise InputError(f"standard input is larger than the limit of {MOST_BYTES / 2**20:,.0f} MB.")
    return content


def split_rows(content: bytes, skip_rows: int) -> Rows:
    if content.startswith(SIGNATURES):
        sheet, notices = read_sheet(content)
        filled = ((n, cells) for n, cells in enumerate(sheet, 1) if n > skip_rows and any(cells))
        return Rows(filled, "\t", notices, {})
    # A table has too few letters for statistics, which turn °C into Chinese: let validity alone decide.
    match = from_bytes(content, cp_isolation=ENCODINGS, steps=1, chunk_size=1, threshold=100).best()
    if match is None:
        raise InputError("this is not text in a known encoding. Save the table as CSV (UTF-8) or xlsx.")
    lines = islice(_lines(content, match.encoding), min(skip_rows, len(content)), None)
    sample, size = [], 0
    for numbered in islice(lines, SAMPLE_LINES):
        sample.append(numbered)
        if (size := size + len(numbered[1])) > SAMPLE_CHARACTERS and len(sample) > 2:
            break
    separator = _find_separator([line for _, line in sample if not line.startswith("#")][-100:])
    return Rows(_records(chain(sample, lines), separator), separator, [], dict(sample))


def _lines(content: bytes, encoding: str) -> Iterator[tuple[int, str]]:
    with io.TextIOWrapper(io.BytesIO(content), encoding, errors="replace") as stream:
        for number, line in enumerate(iter(lambda: stream.readline(LONGEST_LINE + 1), ""), 1):
            if len(line) > LONGEST_LINE:
                raise InputError(f"line {number} is longer than the limit of {LONGEST_LINE:,} characters.")
            if "\0" in line:
                raise InputError(
                    f"line {number} holds a NUL byte: the file is damaged, not text, or UTF-16 without a "
                    "byte-order mark. Save the table as CSV (UTF-8) or xlsx."
                )
            yield number, line.lstrip("\ufeff").rstrip("\n")


def _records(lines: Iterator[tuple[int, str]], separator: str) -> Iterator[Record]:
    for number, line in lines:
        if _NO_CONTENT.fullmatch(line):
            continue
        if separator != "\t":
            line = line.replace("\t", "  ")
        if '"' in line and not line.startswith("#"):
            yield number, _split_quoted(number, line, lines, separator)
        else:
            yield number, line.split(None if separator == SPACES else separator)


def _split_quoted(number: int, line: str, following: Iterable[tuple[int, str]], separator: str) -> list[str]:
    """A quoted cell may run over several lines, but a stray quote must not swallow rows."""
    unclosed = f"line {number} opens a quote that is not closed there: {quoted(line)}. Close or remove it."

    def continuation() -> Iterator[str]:
        for _, later in following:
            inside = later.partition('"')[0].split(separator)
            if separator != SPACES and len(inside) > 1 and any(map(is_number, inside)):
                break
            yield " " + later
            if separator == SPACES:
                break
        raise InputError(unclosed)

    text = chain([line.strip() if separator == SPACES else line], continuation())
    try:
        cells = next(csv.reader(text, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        raise InputError(unclosed) from None
    return [cell.replace("\t", " ") for cell in cells]


def number_share(cells: list[str]) -> float:
    """How much a row looks like data. Never zero, so that a table of words has a shape too."""
    filled = [cell for cell in cells[:50] if not is_missing(cell)]
    return 0.01 + sum(map(is_number, filled)) / max(len(filled), 1)


def _find_separator(lines: list[str]) -> str:
    """The separator that gives the most rows of one width that are full of numbers.

    `csv.Sniffer` is misled by titles and by decimal commas.
    """
    scores: dict[tuple[str, int], float] = defaultdict(float)
    for separator, weight in SEPARATOR_WEIGHTS.items():
        for line in lines:
            if _NO_CONTENT.fullmatch(line):
                continue
            try:
                _, cells = next(_records(iter([(0, line)]), separator))
            except InputError:
                continue
            joined_by_commas = separator == SPACES and any("," in c and not is_number(c) for c in cells)
            if len(cells) > 1 and not joined_by_commas:
                # Tabs between plain words and numbers may only be there to align them.
                aligning = separator == "\t" and not any(" " in cell.strip() for cell in cells)
                scores[separator, len(cells)] += (1.1 if aligning else weight) * number_share(cells)
    one_column = sum(is_number(line) and not re.search(r"[,\s]", line.strip()) for line in lines)
    if one_column >= max(scores.values(), default=0):
        return "\t"
    return max(scores, key=scores.__getitem__)[0]


def span(records: list[Record], separator: str) -> str:
    """Name a run of skipped lines in a notice."""
    first, last = records[0][0], records[-1][0]
    text = quoted(separator.join(records[0][1]).strip(" \t,;|"))
    return f"line {first} ({text})" if first == last else f"lines {first} to {last} (from {text})"


def line_list(numbers: list[int]) -> str:
    more = f" and {len(numbers) - 5:,} more" if len(numbers) > 5 else ""
    return f"line{'s' if len(numbers) > 1 else ''} {', '.join(map(str, numbers[:5]))}{more}"
