"""The look of every figure, and saving one as PNG and PDF."""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from hon_jax.files import write_atomically
from hon_jax.formula.printing import SUPERSCRIPTS

# Okabe and Ito's palette, which colour-blind readers can tell apart; dashes take over when it runs out.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"]
DASHES = ["-", "--", ":", "-."]
STYLE: dict[Any, Any] = {
    "axes.prop_cycle": mpl.cycler(color=COLOURS),  # type: ignore[attr-defined]
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "image.cmap": "cividis",
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # a dollar sign in a label is a dollar sign
    "text.usetex": False,
}


@dataclass(frozen=True)
class Picture:
    """A saved figure, as a page shows it."""

    path: Path
    caption: str


@contextmanager
def figure(stem: Path, width: float = 5.0, height: float = 3.4) -> Iterator[Figure]:
    """Draw on a new figure, which is then saved as `stem`.png and `stem`.pdf."""
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout not applied")
        canvas = Figure((width, height), layout="constrained")
        yield canvas
        canvas.get_layout_engine().execute(canvas)  # type: ignore[union-attr]
        canvas.set_layout_engine(None)  # laid out once for both files
        for suffix, options in {"png": {"dpi": 150}, "pdf": {"metadata": {"CreationDate": None}}}.items():
            stream = io.BytesIO()
            canvas.savefig(stream, format=suffix, **options)  # type: ignore[arg-type]
            write_atomically(stem.with_name(f"{stem.name}.{suffix}"), stream.getvalue())


def line_style(index: int) -> dict[str, Any]:
    """The colour and dashes of a figure's n-th series."""
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[index // len(COLOURS) % len(DASHES)]}


def log_axis(axes: Axes, which: str) -> None:
    """Make the "x" or "y" axis logarithmic. Call it after plotting: the ticks depend on the range."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    low, high = sorted(axis.get_view_interval())
    narrow = high < 100 * low
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if narrow else (1,), numticks=6))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}" if narrow else _decade(value)))
    axis.set_minor_locator(NullLocator())


def _decade(value: float) -> str:
    exponent = round(math.log10(value))
    return f"{value:g}" if -2 <= exponent <= 2 else "10" + str(exponent).translate(SUPERSCRIPTS)
