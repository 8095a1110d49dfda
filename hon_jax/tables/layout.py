"""Where the table lies among titles, comments, units and footnotes."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from hon_jax.errors import InputError
from hon_jax.tables.cells import decimal_marks, is_missing, is_number, is_word, proven_mark, quoted
from hon_jax.tables.header import HeaderSearch
from hon_jax.tables.records import (
    MOST_COLUMNS,
    SAMPLE_LINES,
    SPACES,
    Record,
    Rows,
    line_list,
    number_share,
    span,
)

SAMPLE_CELLS = 20_000
MOST_FOOTER_LINES = 20
_SUMMARY = re.compile(r"(grand total|totals?|sum|mean|average) ?:?", re.IGNORECASE)
_SKIP_HINT = "If the table starts further down, give --skip-rows."


@dataclass(frozen=True)
class Layout:
    header: list[str] | None
    width: int
    decimal_mark: str | None
    body: Iterator[Record]  # every row has `width` cells


def find_layout(rows: Rows, starts_here: bool) -> Layout:
    """Find the header and the data. What is skipped is told in `rows.notices`, once the body is read."""
    sample = _sample(rows.records)
    uncommented = [record for record in sample if not record[1][0].startswith("#")] or sample
    scores: dict[int, float] = defaultdict(float)
    for _, cells in uncommented:
        scores[len(cells)] += number_share(cells)
    width = max(scores, key=scores.__getitem__)
    typical = [cells for _, cells in uncommented if len(cells) == width][-30:]
    numeric = [i for i, column in enumerate(zip(*typical, strict=True)) if _mostly_numbers(column)]

    header, start = HeaderSearch(sample, width, numeric, rows, starts_here).find()
    if start == len(sample):
        raise InputError("there is a header but no rows of data below it.")
    if header is not None:
        header = _fit_header(header, sample[start:], width)
        width = len(header)
    mark = _decimal_mark(sample[start:], rows)
    body: Iterator[Record] = chain(sample[start:], rows.records)
    if numeric:
        body = _without_footer(body, sample, width, rows)
    return Layout(header, width, mark, _regular(body, width, rows))


def _decimal_mark(data: list[Record], rows: Rows) -> str | None:
    cells = dict.fromkeys(cell for _, row in data for cell in row)
    mark = proven_mark(cells)
    if mark is None and rows.separator == ";":
        dotted = [cell for cell in cells if "." in cell and is_number(cell)]
        if dotted and all(decimal_marks(cell) == ".," for cell in dotted):
            rows.notices.append(
                f"The point in {dotted[0].strip()} was read as a decimal point. "
                "If it separates thousands, save the table without such separators."
            )
    return mark


def _sample(records: Iterator[Record]) -> list[Record]:
    sample, size = [], 0
    for number, cells in records:
        if len(cells) > MOST_COLUMNS:
            raise InputError(f"line {number} has {len(cells):,} columns; the limit is {MOST_COLUMNS:,}.")
        sample.append((number, cells))
        size += len(cells)
        if len(sample) >= SAMPLE_LINES or (size > SAMPLE_CELLS and len(sample) > 5):
            break
    if not sample:
        raise InputError("there is no table: the file is empty, or every line of it was skipped.")
    return sample


def _mostly_numbers(column: tuple[str, ...]) -> bool:
    """The words before the first number may be titles and names, and do not count."""
    kinds = [is_number(cell) for cell in column if not is_missing(cell)]
    return any(kinds) and 2 * sum(kinds) >= len(kinds) - kinds.index(True)


def _fit_header(header: list[str], data: list[Record], width: int) -> list[str]:
    rows = [cells for _, cells in data if len(cells) == width]
    if len(header) == width - 1 and any(cells[-1].strip() for cells in rows):
        counted = [cells[0].strip() for cells in rows] == [str(i + 1) for i in range(len(rows))]
        named = len({cells[0] for cells in rows}) == len(rows) and all(is_word(cells[0]) for cells in rows)
        if counted or named:  # R's write.table gives the row names no header
            return ["rownames", *header]
    return header


def _without_footer(records: Iterator[Record], sample: list[Record], width: int, rows: Rows) -> Iterator[Record]:
    tail: deque[Record] = deque()
    for record in records:
        tail.append(record)
        if len(tail) > MOST_FOOTER_LINES:
            yield tail.popleft()
    footer: list[Record] = []
    while len(tail) > 1:
        cells = tail[-1][1]
        filled = [cell for cell in cells if cell.strip()] or [""]
        is_note = is_word(filled[0]) and not any(map(is_number, cells)) and len(cells) != width
        is_note = is_note or (len(filled) == 1 < width and " " in cells[0].strip() and is_word(cells[0]))
        # "Average" may also be a level of a factor, and then other rows have it.
        is_summary = _SUMMARY.fullmatch(filled[0].strip()) and not any(
            filled[0] in other and other is not cells for _, other in chain(sample, tail)
        )
        if not (is_note or is_summary):
            break
        footer.insert(0, tail.pop())
    yield from tail
    if footer:
        rows.notices.append(f"Skipped {span(footer, rows.separator)} below the table, as notes or totals.")


def _is_comment(cells: list[str], width: int) -> bool:
    """Rows of data may start with #N/A or #12, and a comment has a space after its sign or another shape."""
    lead = cells[0].lstrip()
    if not lead.startswith("#"):
        return False
    return len(cells) != width or lead.partition(" ")[0] == "#" or all(map(is_word, cells))


def _regular(records: Iterator[Record], width: int, rows: Rows) -> Iterator[Record]:
    comments, short = [], []
    for number, cells in records:
        if "#" in cells[0] and _is_comment(cells, width):
            comments.append(number)
            continue
        if len(cells) != width:
            if rows.separator == SPACES or any(cell.strip() for cell in cells[width:]):
                mend = {
                    SPACES: "Write NA for an empty cell, and put quotes around text with spaces.",
                    ",": "Put quotes around cells that hold a comma, or separate cells with semicolons.",
                }.get(rows.separator, "Remove the extra cells, or name their columns.")
                raise InputError(
                    f"line {number} has {len(cells)} cells, but the table has {width} columns: "
                    f"{quoted(rows.separator.join(cells))}. {mend} {_SKIP_HINT}"
                )
            if len(cells) < width:
                short.append(number)
            cells = (cells + [""] * width)[:width]
        yield number, cells
    if comments:
        rows.notices.append(f"Skipped comments on {line_list(comments)}.")
    if short:
        rows.notices.append(f"Too few cells on {line_list(short)}: the last columns there count as missing.")
