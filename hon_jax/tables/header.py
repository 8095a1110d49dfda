"""Telling the header from titles, comments, units and damaged rows of data."""

import re
from dataclasses import dataclass
from itertools import pairwise

from hon_jax.errors import InputError
from hon_jax.tables.cells import is_number, is_word
from hon_jax.tables.records import SPACES, Record, Rows, span

_UNIT = re.compile(
    r"[\[(].*[\])]|.*[/%°^²³].*|-|[kcmµμnMGh]?(m|g|s|l|L|N|Pa|J|W|V|A|Hz|K|mol|bar)[23]?"
    r"|in|ft3?|lbs?|h|min|sec|days?|years?|deg|rad|C|ppm|psi|rpm|units?|count|USD|EUR"
)


@dataclass(frozen=True)
class HeaderSearch:
    """The header is the last row of names above the first sound row of data."""

    sample: list[Record]
    width: int
    numeric: list[int]  # the columns that hold numbers
    rows: Rows
    starts_here: bool  # the user has said how many lines to skip

    def find(self) -> tuple[list[str] | None, int]:
        """The names, if any, and the place in the sample where the data start."""
        cells = [row for _, row in self.sample]
        first = next((i for i, row in enumerate(cells) if self._is_sound(row)), None)
        if first is None:
            first = 1 + next(i for i, row in enumerate(cells) if len(row) == self.width)
        candidates = {i: names for i in range(first) if (names := self._as_names(*self.sample[i]))}
        header: list[str] | None = None
        if candidates:
            top, start = self._choose(candidates)
            header = candidates[top]
        else:
            top = start = next((i for i in range(first) if self._is_damaged(cells[i])), min(first, len(cells) - 1))
            if _are_numbered_names(cells[top], cells[top + 1 : top + 30]):
                header, start = cells[top], top + 1
        if header and (any(map(is_number, header)) or (header[0] != cells[top][0] and cells[top][0][:1] == "#")):
            self.rows.notices.append(f"Took {span([self.sample[top]], self.rows.separator)} as the header.")
        self._skip(self.sample[:top])
        return header, start

    def _count(self, cells: list[str]) -> tuple[int, int]:
        """The numbers and the words that stand where numbers belong."""
        expected = [cells[i] for i in self.numeric if i < len(cells)]
        return sum(map(is_number, expected)), sum(map(is_word, expected))

    def _is_sound(self, cells: list[str]) -> bool:
        numbers, words = self._count(cells)
        return len(cells) == self.width and not words and 2 * numbers > len(self.numeric) and cells[0][:1] != "#"

    def _is_damaged(self, cells: list[str]) -> bool:
        has_values = len(cells) == self.width and any(cells[i].strip() and not is_word(cells[i]) for i in self.numeric)
        return cells[0].partition(" ")[0] != "#" and (has_values or not any(map(is_word, cells)))

    def _as_names(self, line: int, cells: list[str]) -> list[str] | None:
        commented, spaced = cells[0].startswith("#"), self.rows.separator == SPACES
        if spaced:
            cells = _spaced_names(cells, self.rows.first_lines.get(line, ""), self.width)
        elif cells[0].startswith("# "):  # as numpy.savetxt writes a header
            cells = [cells[0][2:], *cells[1:]]
        # A header of another width is kept, so that the rows that disagree with it are reported.
        other_width = len(cells) > 1 and not commented and (not spaced or len(cells) == self.width - 1)
        numbers, words = self._count(cells)
        named = words > (0 if self.starts_here else numbers) or not self.numeric
        filled = sum(bool(cell.strip()) for cell in cells) >= min(2, len(self.numeric))
        return cells if (len(cells) == self.width or other_width) and named and filled else None

    def _choose(self, candidates: dict[int, list[str]]) -> tuple[int, int]:
        """Where the header is, and where the data start."""
        for preferred in (
            lambda _, names: len(names) >= self.width,
            lambda i, _: self.sample[i][1][0][:1] != "#",
            lambda _, names: not self._count(names)[0],
        ):
            candidates = {i: names for i, names in candidates.items() if preferred(i, names)} or candidates
        top = max(candidates)
        if top - 1 in candidates and _are_units(candidates[top], candidates[top - 1]):
            self.rows.notices.append(f"Line {self.sample[top][0]} was read as units, not as data.")
            return top - 1, top + 1
        while top - 1 in candidates and self._may_be_data(top, candidates[top - 1]):
            top -= 1
        return top, top + 1

    def _may_be_data(self, place: int, above: list[str]) -> bool:
        """Right below a full header, one word among the numbers (Ann,unknown) marks a damaged row."""
        line, cells = self.sample[place]
        words = {cells[i] for i in self.numeric if i < len(cells) and is_word(cells[i])}
        is_full = len({name.strip() for name in above} - {""}) >= self.width and not above[0].endswith(":")
        is_weak = len(words) == 1 or any(map(is_number, cells))
        return is_weak and is_full and self.sample[place - 1][0] == line - 1

    def _skip(self, above: list[Record]) -> None:
        numbers = [line for line, cells in above if len(cells) > 1 and all(map(is_number, cells))]
        if len(numbers) > 1:
            raise InputError(
                f"lines {numbers[0]} and {numbers[1]} hold data, but the rows from line "
                f"{self.sample[len(above)][0]} on have another shape. Keep one table in the file, "
                "or pass over the first with --skip-rows."
            )
        if above:
            self.rows.notices.append(f"Skipped {span(above, self.rows.separator)} above the table.")


def _spaced_names(words: list[str], line: str, width: int) -> list[str]:
    """Names among whitespace, where "#" and "Data:" are no names and a name may have spaces of its own."""
    if len(words) == width + 1 and words[0].endswith((":", "#", "%")):
        return words[1:]
    line = line.strip().lstrip("#").strip()
    if words[0] != "#" and len(words) <= width:
        return [words[0].removeprefix("#"), *words[1:]]
    splits = (re.split(gap, line) for gap in (r"\s{2,}|\t", r"(?<!\s)\s++(?![(\[])"))
    return next((names for names in splits if len(names) == width), words if words[0] != "#" else [""])


def _are_units(lower: list[str], upper: list[str]) -> bool:
    units, names = ([cell.strip() for cell in row if cell.strip()] for row in (lower, upper))
    return len(set(names)) >= len(units) and 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in units) > len(units)


def _are_numbered_names(cells: list[str], below: list[list[str]]) -> bool:
    """The names that pandas gives (0, 1, 2), or years or wavelengths after a name (country, 2019, 2020)."""
    labelled = not is_number(cells[0])
    if len(cells) < 3 or not below or not all(re.fullmatch(r" *[0-9]{1,4} *", c) for c in cells[labelled:]):
        return False
    numbers = [int(cell) for cell in cells[labelled:]]
    if is_word(cells[0]) and all(is_number(row[0]) for row in below):
        return all(a < b for a, b in pairwise(numbers))
    unlike_below = any(not row[labelled].strip().isdecimal() for row in below if len(row) > 1)
    is_start = (numbers[0] == 0 and unlike_below) or (labelled and 1800 < numbers[0] < 2100)
    return is_start and all(b == a + 1 for a, b in pairwise(numbers))
