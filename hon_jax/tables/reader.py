"""From a file to a data frame."""

import csv
import io
import unicodedata
import warnings
from array import array
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hon_jax.errors import InputError, at
from hon_jax.tables.cells import MISSING, to_numbers
from hon_jax.tables.layout import Layout, find_layout
from hon_jax.tables.records import load, split_rows

# From pandas 3.1 on the default parser is exact, and this option is deprecated.
_EXACT = {"float_precision": "round_trip"} if pd.__version__.split(".")[:2] < ["3", "1"] else {}


def read_table(source: str | Path, skip_rows: int | None = None) -> pd.DataFrame:
    """Read a text table or a workbook; "-" is standard input.

    Number columns are float64 and the others text, with NaN for missing cells. The index holds line
    numbers. `attrs["has_header"]` is False if the columns were named x1, x2, ... for want of a header,
    and `attrs["notices"]` holds sentences for the user.
    """
    if skip_rows is not None and skip_rows < 0:
        raise InputError(f"--skip-rows must be 0 or more, not {skip_rows}.")
    content = load(source)
    with at("standard input" if str(source) == "-" else source):
        rows = split_rows(content, skip_rows or 0)
        del content  # the rows release it as soon as they are read
        layout = find_layout(rows, starts_here=skip_rows is not None)
        frame = _parse(layout, rows.notices)
    header = [" ".join(unicodedata.normalize("NFC", name).split()) for name in layout.header or []]
    kept = [i for i in frame if (header and header[i]) or frame[i].notna().any()]
    frame = frame[kept]
    frame.columns = _unique([header[i] if header else "" for i in kept], rows.notices)
    if not header:
        rows.notices.append("There is no header, so the columns are named x1, x2, ...")
        if len(kept) < layout.width:
            rows.notices.append(f"Left out empty columns: {layout.width - len(kept)} of {layout.width}.")
    unnamed = [name for name, i in zip(frame, kept, strict=True) if header and not header[i]]
    frame.attrs = {"has_header": bool(header), "notices": rows.notices, "unnamed": unnamed}
    return frame


def _parse(layout: Layout, notices: list[str]) -> pd.DataFrame:
    """Let pandas' C parser read what it can as numbers, and look again at the other columns."""
    tidy, lines = io.BytesIO(), array("q")
    for number, cells in layout.body:
        lines.append(number)
        tidy.write(("\t".join(cells) + "\t\n").encode(errors="replace"))
    if not lines:
        raise InputError("there are no rows of data, only comments.")

    def read(**options: Any) -> pd.DataFrame:
        tidy.seek(0)
        return pd.read_csv(
            tidy,
            sep="\t",
            header=None,
            quoting=csv.QUOTE_NONE,
            skip_blank_lines=False,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=MISSING,
            **options,
        )

    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        frame = read(usecols=range(layout.width), decimal=layout.decimal_mark or ".", **_EXACT)
    columns = {i: frame[i].astype(np.float64) for i in frame if frame[i].dtype.kind in "iuf"}
    if others := [i for i in frame if i not in columns]:
        for i, text in read(usecols=others, dtype=str).items():
            numbers = to_numbers(text, layout.decimal_mark)
            if numbers is None:
                text = text.str.strip()
                columns[i] = text.mask(text.isin(MISSING))
                continue
            columns[i] = numbers
            grouped = text[text.str.fullmatch(r"[+-]?\d{1,3}[.,]\d{3}\s*", na=False) & (numbers.abs() >= 1000)]
            if len(grouped):
                row = grouped.index[0]
                notices.append(
                    f"Column {i + 1} has thousands separators: {text[row].strip()} on line {lines[row]} "
                    f"was read as {numbers[row]:.0f}."
                )
    return pd.DataFrame(dict(sorted(columns.items())), copy=False).set_axis(pd.Index(np.array(lines), name="line"))


def _unique(names: list[str], notices: list[str]) -> list[str]:
    taken, seen, unique = set(names), set(), []
    for position, name in enumerate(names, 1):
        new = name
        if not name or name in seen:
            new = f"{name}_{position}" if name else f"x{position}"
            while new in taken:
                new += "_"
            taken.add(new)
            if name:
                notices.append(f"Column {position} repeats the name {name!r}, and is called {new!r}.")
        seen.add(name)
        unique.append(new)
    return unique
