"""Where the table lies among titles, comments, units and footnotes."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

from hon_jax.errors import InputError
from hon_jax.tables.cells import is_missing, is_number, is_word, proven_mark, quoted
from hon_jax.tables.records import MOST_COLUMNS, SAMPLE_LINES, SPACES, Record, Rows, number_share

SAMPLE_CELLS = 20_000
MOST_FOOTER_LINES = 20
_UNIT = re.compile(
    r"[\[(].*[\])]|.*[/%°^²³].*|-|[kcmµμnMGh]?(m|g|s|l|L|N|Pa|J|W|V|A|Hz|K|mol|bar)[23]?"
    r"|in|ft3?|lbs?|h|min|sec|days?|years?|deg|rad|C|ppm|psi|rpm|units?|count|USD|EUR"
)
_SUMMARY = re.compile(r"\s*(grand total|totals?|sum|mean|average)\s*:?\s*", re.IGNORECASE)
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

    header, start = _find_header(sample, width, numeric, rows, starts_here)
    if start == len(sample):
        raise InputError("there is a header but no rows of data below it.")
    if header is not None:
        header = _fit_header(header, sample[start:], width, rows.separator)
        width = len(header)
    mark = proven_mark({cell for _, cells in sample[start : start + 200] for cell in cells})
    body = chain(sample[start:], rows.records)
    return Layout(header, width, mark, _regular(_without_footer(body, numeric, width, rows), width, rows))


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


def _find_header(
    sample: list[Record], width: int, numeric: list[int], rows: Rows, starts_here: bool
) -> tuple[list[str] | None, int]:
    """The names, if any, and the place in the sample where the data start."""

    def count(cells: list[str]) -> tuple[int, int]:
        expected = [cells[i] for i in numeric if i < len(cells)]
        return sum(map(is_number, expected)), sum(map(is_word, expected))

    def is_data(cells: list[str]) -> bool:
        numbers, words = count(cells)
        return len(cells) == width and not words and 2 * numbers > len(numeric) and cells[0][:1] != "#"

    def as_names(cells: list[str]) -> list[str] | None:
        commented = cells[0].startswith("#")
        if commented and cells[0].strip() == "#":  # numpy.savetxt writes "# x y"
            cells = cells[1:] if rows.separator == SPACES and len(cells) > width else cells
        elif commented and (cells[0].startswith("# ") or rows.separator == SPACES):
            cells = [cells[0][1:], *cells[1:]]
        if rows.separator == SPACES:
            cells = _spaced_names(cells, width)
        numbers, words = count(cells)
        fits = len(cells) == width or (not commented and rows.separator != SPACES and len(cells) > 1)
        fits = fits or (not commented and len(cells) == width - 1 > 1)
        filled = sum(bool(cell.strip()) for cell in cells)
        named = words >= max(numbers, 1) or (starts_here and words > 0) or not numeric
        return cells if fits and named and filled >= min(2, len(numeric)) else None

    first = next((i for i, (_, cells) in enumerate(sample) if is_data(cells)), None)
    if first is None:
        first = next((i for i, (_, cells) in enumerate(sample) if len(cells) == width), 0) + 1
    candidates = {i: names for i in range(first) if (names := as_names(sample[i][1]))}
    if candidates:
        # A comment or a note between the header and the data is no header.
        candidates = {i: n for i, n in candidates.items() if len(n) >= width} or candidates
        candidates = {i: n for i, n in candidates.items() if sample[i][1][0][:1] != "#"} or candidates
        top = last = max(candidates)
        if last - 1 in candidates and _are_units(candidates[last], candidates[last - 1]):
            top = last - 1
            rows.notices.append(f"Line {sample[last][0]} was read as units, not as data.")
        header, start = candidates[top], last + 1
    else:
        # Whatever holds a number where numbers belong is data, however damaged.
        damaged = (
            i
            for i, (_, cells) in enumerate(sample[:first])
            if cells[0][:1] != "#"
            and (not any(map(is_word, cells)) or (len(cells) == width and count(cells)[0] > 0))
        )
        top = start = next(damaged, min(first, len(sample) - 1))
        header = None
        if _are_numbered_names(sample[top][1], [cells for _, cells in sample[top + 1 : top + 30]]):
            header, start = sample[top][1], top + 1
    if header and any(map(is_number, header)):
        rows.notices.append(f"Line {sample[top][0]} was read as the header, though it holds numbers.")
    if top:
        rows.notices.append(f"Skipped {_span(sample[:top], rows)} above the table.")
    return header, start


def _spaced_names(words: list[str], width: int) -> list[str]:
    """Names among whitespace: "Data:" is a label, and "(kg)" belongs to the name before it."""
    if len(words) == width + 1 and words[0].endswith((":", "%")):
        return words[1:]
    if len(words) > width:
        return re.split(r" (?![(\[])", " ".join(words))
    return words


def _are_units(lower: list[str], upper: list[str]) -> bool:
    filled = [cell.strip() for cell in lower if cell.strip()]
    names = [cell.strip() for cell in upper if cell.strip()]
    return len(set(names)) >= len(set(filled)) and 2 * sum(bool(_UNIT.fullmatch(c)) for c in filled) > len(
        filled
    )


def _are_numbered_names(cells: list[str], below: list[list[str]]) -> bool:
    """Names such as 0, 1, 2 or country, 2019, 2020: whole numbers in steps, over columns unlike them."""
    numbers = cells if cells[0].strip().isdecimal() else cells[1:]
    if len(numbers) < 2 or not below or not all(re.fullmatch(r"\s*[0-9]{1,4}\s*", cell) for cell in numbers):
        return False
    steps = {int(b) - int(a) for a, b in pairwise(numbers)}
    if is_word(cells[0]) and all(is_number(row[0]) for row in below):
        return min(steps) > 0
    over_fractions = all(any(not cell.strip().isdecimal() for cell in row[1:]) for row in below)
    return steps == {1} and over_fractions and (int(numbers[0]) > 1800 or int(numbers[0]) == 0)


def _fit_header(header: list[str], data: list[Record], width: int, separator: str) -> list[str]:
    rows = [cells for _, cells in data if len(cells) == width]
    if len(header) == width - 1 and any(cells[-1].strip() for cells in rows):
        counted = [cells[0].strip() for cells in rows] == [str(i + 1) for i in range(len(rows))]
        named = len({cells[0] for cells in rows}) == len(rows) and all(is_word(cells[0]) for cells in rows)
        if counted or named:  # R's write.table gives the row names no header
            return ["rownames", *header]
    return header


def _without_footer(
    records: Iterator[Record], numeric: list[int], width: int, rows: Rows
) -> Iterator[Record]:
    tail: deque[Record] = deque()
    for record in records:
        tail.append(record)
        if len(tail) > MOST_FOOTER_LINES:
            yield tail.popleft()
    footer: list[Record] = []
    while numeric and len(tail) > 1:
        cells = tail[-1][1]
        filled = [cell for cell in cells if cell.strip()] or [""]
        is_note = is_word(filled[0]) and not any(map(is_number, cells)) and len(cells) != width
        is_note = is_note or (len(filled) == 1 < width and " " in cells[0].strip() and is_word(cells[0]))
        is_summary = _SUMMARY.fullmatch(filled[0]) and sum(filled[0] in other for _, other in tail) == 1
        if not (is_note or is_summary):
            break
        footer.insert(0, tail.pop())
    yield from tail
    if footer:
        rows.notices.append(f"Skipped {_span(footer, rows)} below the table, as notes or totals.")


def _regular(records: Iterator[Record], width: int, rows: Rows) -> Iterator[Record]:
    comments, short = [], []
    for number, cells in records:
        # "#N/A" and "#12" start rows of data.
        if "#" in cells[0] and (lead := cells[0].lstrip()).startswith("#"):  # noqa: SIM102
            if len(cells) != width or lead.partition(" ")[0] == "#" or not any(map(is_number, cells)):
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


def _span(records: list[Record], rows: Rows) -> str:
    first, last = records[0][0], records[-1][0]
    text = quoted(rows.separator.join(records[0][1]).strip(" \t,;|"))
    return f"line {first} ({text})" if first == last else f"lines {first} to {last} (from {text})"


def line_list(numbers: list[int]) -> str:
    more = f" and {len(numbers) - 5:,} more" if len(numbers) > 5 else ""
    return f"line{'s' if len(numbers) > 1 else ''} {', '.join(map(str, numbers[:5]))}{more}"
