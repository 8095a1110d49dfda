"""The sheet of a workbook that holds the table, as rows of text."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator

from python_calamine import CalamineSheet, CalamineWorkbook

from hon_jax.errors import InputError

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
MOST_UNPACKED_BYTES = 2**30
MOST_CELLS = 20_000_000


def read_sheet(content: bytes) -> tuple[Iterator[list[str]], list[str]]:
    """Every row from the first, and notices."""
    try:
        if content.startswith(b"PK"):
            _check_size(content)
        # Calamine announces a new default for merged cells, by an option that older versions lack.
        with warnings.catch_warnings(action="ignore"):
            book = CalamineWorkbook.from_filelike(io.BytesIO(content))
            sheet = max(map(book.get_sheet_by_name, book.sheet_names), key=_likeness_to_a_table)
        rows = sheet.to_python(skip_empty_area=False)
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in calamine is no Exception
        raise InputError(f"this is not a readable workbook ({error}). Save it as CSV or xlsx.") from None
    count = len(book.sheet_names)
    notices = [f"Read sheet {sheet.name!r}, one of {count}."] if count > 1 else []
    return ([_cell_text(cell) for cell in row] for row in rows), notices


def _check_size(content: bytes) -> None:
    """Calamine allocates a sheet's whole rectangle, so one stray cell far away can exhaust memory."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MOST_UNPACKED_BYTES:
            raise InputError(f"the workbook unpacks to over {MOST_UNPACKED_BYTES >> 20:,} MB. Save it as CSV.")
        for name in archive.namelist():
            with archive.open(name) as part:
                corner = re.search(rb'dimension ref="(?:\w+:)?([A-Z]+)(\d+)"', part.read(4096))
            if corner:
                columns = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
                if columns * int(corner[2]) > MOST_CELLS:
                    raise InputError(
                        f"a sheet reaches cell {(corner[1] + corner[2]).decode()}, past the limit of "
                        f"{MOST_CELLS:,} cells. Delete what lies around the table, or save it as CSV."
                    )


def _likeness_to_a_table(sheet: CalamineSheet) -> int:
    """The first sheet with three rows of numbers wins over a cover or a page of notes."""
    rows = sheet.to_python(nrows=1000)
    return 10 * min(sum(float in map(type, row) for row in rows), 3) or min(len(rows), 9)


def _cell_text(value: object) -> str:
    if isinstance(value, float):
        # As 1.2340, a stored 1.234 cannot be taken for 1234 beside text with decimal commas.
        return re.sub(r"(\.\d{3})$", r"\g<1>0", repr(value).removesuffix(".0"))
    return " ".join(str(value).replace("\0", "").split())
