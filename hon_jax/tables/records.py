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
from python_calamine import CalamineWorkbook

from hon_jax.errors import InputError
from hon_jax.files import read_bytes
from hon_jax.tables.cells import is_missing, is_number, quoted

MOST_BYTES = 2**30
MOST_WORKBOOK_BYTES = 100 * 2**20
MOST_COLUMNS = 10_000
LONGEST_LINE = 2**20
SAMPLE_LINES = 1000
SAMPLE_CHARACTERS = 200_000
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "cp1251", "cp932", "gb18030"]
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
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


def load(source: str | Path) -> bytes:
    if str(source) != "-":
        return read_bytes(Path(source), MOST_BYTES)
    content = sys.stdin.buffer.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise InputError(f"standard input is larger than the limit of {MOST_BYTES / 2**20:,.0f} MB.")
    return content


def split_rows(content: bytes, skip_rows: int) -> Rows:
    if content.startswith(WORKBOOK_SIGNATURES):
        return _workbook_rows(content, skip_rows)
    match = from_bytes(content, cp_isolation=ENCODINGS).best()
    if match is None:
        raise InputError("this is not text in a known encoding. Save the table as CSV (UTF-8) or xlsx.")
    lines = islice(_lines(content, match.encoding), min(skip_rows, len(content)), None)
    sample, size = [], 0
    for numbered in islice(lines, SAMPLE_LINES):
        sample.append(numbered)
        if (size := size + len(numbered[1])) > SAMPLE_CHARACTERS and len(sample) > 2:
            break
    separator = _find_separator([line for _, line in sample if not line.startswith("#")][-100:])
    return Rows(_records(chain(sample, lines), separator), separator, [])


def _lines(content: bytes, encoding: str) -> Iterator[tuple[int, str]]:
    with io.TextIOWrapper(io.BytesIO(content), encoding, errors="replace") as stream:
        for number, line in enumerate(iter(lambda: stream.readline(LONGEST_LINE + 1), ""), 1):
            if len(line) > LONGEST_LINE:
                raise InputError(f"line {number} is longer than the limit of {LONGEST_LINE:,} characters.")
            if "\0" in line:
                raise InputError(f"line {number} holds a NUL byte, so the file is damaged or is not text.")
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
            if separator not in line or _NO_CONTENT.fullmatch(line):
                continue
            try:
                _, cells = next(_records(iter([(0, line)]), separator))
            except InputError:
                continue
            joined_by_commas = separator == SPACES and any("," in c and not is_number(c) for c in cells)
            if len(cells) > 1 and not joined_by_commas:
                scores[separator, len(cells)] += weight * number_share(cells)
    one_column = sum(is_number(line) and not re.search(r"[,\s]", line.strip()) for line in lines)
    if one_column >= max(scores.values(), default=0):
        return "\t"
    return max(scores, key=scores.__getitem__)[0]


def _workbook_rows(content: bytes, skip_rows: int) -> Rows:
    if len(content) > MOST_WORKBOOK_BYTES:
        raise InputError(f"the limit for a workbook is {MOST_WORKBOOK_BYTES // 2**20} MB. Save it as CSV.")
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [book.get_sheet_by_name(name) for name in book.sheet_names]
        # A cover sheet or a page of notes has no numbers.
        with_numbers = (
            s for s in sheets if any(float in map(type, r) for r in s.to_python(nrows=SAMPLE_LINES))
        )
        sheet = next(with_numbers, None) or max(sheets, key=lambda each: each.height)
        rows = sheet.to_python(skip_empty_area=False)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in calamine is no Exception
        raise InputError(
            f"this is not a readable workbook ({error}). Save the table as CSV or xlsx."
        ) from None
    texts = ((number, [_cell_text(cell) for cell in row]) for number, row in enumerate(rows, 1))
    records = ((number, cells) for number, cells in texts if number > skip_rows and any(cells))
    notices = [f"Read sheet {sheet.name!r}, one of {len(sheets)}."] if len(sheets) > 1 else []
    return Rows(records, "\t", notices)


def _cell_text(value: object) -> str:
    if isinstance(value, float):
        # The exponent keeps a stored 1.234 from being taken for 1234 beside text with decimal commas.
        return f"{value:.0f}" if value.is_integer() else f"{value:.16e}"
    return " ".join(str(value).replace("\0", "").split())
