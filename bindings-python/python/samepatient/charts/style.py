"""The look that all charts share."""

import io

from matplotlib.axes import Axes
from matplotlib.figure import Figure

# From Okabe and Ito's palette, which readers with colour blindness can tell apart.
LINK = "#0072B2"
REVIEW = "#E69F00"
AGAINST = "#D55E00"
MUTED = "#8A939B"
INK = "#22282E"
WIDTH = 8.6


class Chart(Figure):
    """A figure that a notebook shows without pyplot, so that charts leave no global state behind."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=100)
        return image.getvalue()


def create_chart(title: str, height: float) -> tuple[Chart, Axes]:
    chart = Chart(figsize=(WIDTH, height), layout="constrained", facecolor="white")
    chart.suptitle(escape_math(title), x=0.01, ha="left", fontsize=12, fontweight="bold", color=INK)
    axes = chart.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(MUTED)
    axes.tick_params(color=MUTED, labelcolor=INK, labelsize=9)
    axes.set_axisbelow(True)
    return chart, axes


def label_rows(axes: Axes, labels: list[str]) -> None:
    """Name the rows of a horizontal bar chart, first on top."""
    axes.set_yticks(range(len(labels)), map(escape_math, labels))
    axes.set_ylim(max(len(labels), 1) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x", color="#E6E9EC")


def show_message(axes: Axes, message: str) -> None:
    """Put a sentence where there is nothing to draw."""
    axes.set_axis_off()
    axes.text(0.5, 0.5, message, ha="center", va="center", color=INK, transform=axes.transAxes)


def escape_math(text: str) -> str:
    """Keep matplotlib from reading a column's name as mathematics."""
    return text.replace("$", r"\$")
