"""The figures' style and frames."""

import io
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import MaxNLocator

from analysis.model.runs import Floats
from analysis.stats.intervals import Estimate

PAGE_WIDTH = 7.0  # inches: two columns of a paper
MOST_PANELS = 60
MOST_ROWS = 40
_STYLE: dict[Any, Any] = {
    **{"axes.spines.top": False, "axes.spines.right": False, "axes.edgecolor": "0.5", "axes.linewidth": 1},
    **{"axes.grid": True, "axes.axisbelow": True, "grid.color": "0.92", "grid.linewidth": 0.8},
    **{"xtick.major.size": 0, "ytick.major.size": 0, "xtick.minor.size": 0, "ytick.minor.size": 0},
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), "0.15"),
    **dict.fromkeys(("xtick.labelsize", "ytick.labelsize", "legend.fontsize"), 8),
    **dict.fromkeys(("axes.titlesize", "axes.labelsize", "figure.labelsize"), 9),
    **{"figure.titlesize": 10, "font.sans-serif": ["DejaVu Sans"], "lines.markeredgewidth": 0.8},
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "text.parse_math": False,  # a $ in a user's name is text
}


@contextmanager
def style() -> Iterator[None]:
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


class StudyFigure(Figure):
    """Shows in a notebook without pyplot, which would keep every figure alive."""

    def encoded(self, kind: str) -> bytes:
        buffer = io.BytesIO()
        with style():
            # Without a date, the same study gives the same bytes.
            self.savefig(
                buffer, format=kind, dpi=160, metadata={"CreationDate": None} if kind == "pdf" else None
            )
        return buffer.getvalue()

    def _repr_png_(self) -> bytes:
        return self.encoded("png")


def shortened(text: str, width: int = 44) -> str:
    return text if len(text) <= width else f"{text[: width // 2 - 1]}…{text[-(width // 2) :]}"


def new_panels(
    titles: Sequence[str], height: float, columns: int = 3, share_y: bool = False
) -> tuple[StudyFigure, list[Axes]]:
    titles = titles[:MOST_PANELS]
    columns = min(len(titles), 2 if len(titles) == 4 else columns if len(titles) <= 15 else 5)
    rows = math.ceil(len(titles) / columns)
    width = PAGE_WIDTH * (1.6 if columns == 5 else 1)
    layout = ConstrainedLayoutEngine(h_pad=0.06, w_pad=0.06)
    figure = StudyFigure((width, rows * height + 0.4), layout=layout)
    axes = list(figure.subplots(rows, columns, squeeze=False, sharey=share_y).flat)
    for spare in axes[len(titles) :]:
        spare.remove()
    for ax, title in zip(axes, titles, strict=False):
        ax.set_title(shortened(title, 90 // columns), y=1.0)  # a fixed y spares a search around the ticks
        ax.xaxis.set_major_locator(MaxNLocator(4 if columns > 1 else 7, steps=[1, 2, 2.5, 5, 10]))
        ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    return figure, axes[: len(titles)]


def new_row_panels(titles: Sequence[str], labels: Sequence[str]) -> tuple[StudyFigure, list[Axes]]:
    columns = 3 if max(map(len, labels)) <= 34 else 2
    figure, axes = new_panels(titles, 0.21 * len(labels) + 0.65, columns, share_y=True)
    axes[0].set_yticks(range(len(labels)), [shortened(label, 56) for label in labels])
    axes[0].set_ylim(len(labels) - 0.5, -0.5)
    for ax in axes:
        ax.grid(axis="y", visible=False)
    return figure, axes


def error_bars(estimates: Sequence[Estimate]) -> Floats:
    arms = [[e.value - e.low for e in estimates], [e.high - e.value for e in estimates]]
    return np.nan_to_num(arms).clip(0)


def dodge(k: int, total: int) -> float:
    """The shift of the k-th series along x that keeps its bars off the others'."""
    return 0.25 * ((k + 0.5) / total - 0.5)
