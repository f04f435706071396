"""One patient's records and the links between them."""

from collections import Counter, defaultdict
from typing import NamedTuple

from matplotlib.lines import Line2D

from samepatient import _native
from samepatient.charts.style import INK, LINK, REVIEW, Chart, create_chart, escape_math, show_message
from samepatient.errors import Error
from samepatient.results.display.content import format_count
from samepatient.results.run import Run
from samepatient.tables.column import to_indices

_MAX_RECORDS = 24
_MAX_REVIEWS = 6
# A patient of this size shows the shape of a graph and still reads at a glance.
_PREFERRED_SIZE = 6


class _Edge(NamedTuple):
    """A pair, seen from the record nearer to the root of the drawing."""

    parent: int
    child: int
    weight: float
    is_link: bool


def link_graph(result: Run, patient_id: str | None = None, *, show_ids: bool = False) -> Chart:
    """The links that hold one patient together, and the reviews that wait on its records.

    Args:
        result: What `samepatient.dedupe` or `samepatient.link` gave.
        patient_id: The patient. By default one with several records and, if possible, a review.
        show_ids: Label records with their ids, which are patients' values, rather than with numbers.
    """
    patients = result._core.patient_ids(0, result.summary["rows"]).tolist()
    links, review = result._core.links(), result._core.review()
    sizes = Counter(patients)
    if patient_id is not None and patient_id not in sizes:
        raise Error("not_found", "This run has no patient with that id.", "patient_id")
    if not patients:
        chart, axes = create_chart("One patient's records", 2)
        show_message(axes, "The table has no rows.")
        return chart
    in_doubt = {patients[row] for row in (*review.left, *review.right)}
    patient = patient_id or max(
        sizes, key=lambda it: (sizes[it] > 1 and it in in_doubt, min(sizes[it], _PREFERRED_SIZE), it or "")
    )
    rows = {row for row, it in enumerate(patients) if it == patient}
    root, edges = _build_tree(rows, links, review)
    positions = _compute_layout(root, edges)
    shown = "" if len(rows) <= _MAX_RECORDS else f", of which {_MAX_RECORDS} are shown"
    lines = 1 + max(line for _, line in positions.values())
    chart, axes = create_chart(f"One patient: {format_count(len(rows), 'record')}{shown}", 1.5 + 0.62 * lines)
    for edge in edges:
        (x0, y0), (x1, y1) = positions[edge.parent], positions[edge.child]
        axes.plot(
            [x0, x1], [y0, y1], "-" if edge.is_link else "--", color=LINK if edge.is_link else REVIEW, linewidth=2
        )
        box = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
        axes.text(x0 + 0.6, y0 + 0.6 * (y1 - y0), f"{edge.weight:.0f} bits", ha="center", va="center", size=8, bbox=box)
    ids = [key.id for key in result._sides.get_keys(to_indices(positions))] if show_ids else None
    for number, (row, (x, y)) in enumerate(positions.items()):
        box = {"boxstyle": "round,pad=0.55", "facecolor": LINK if row in rows else "#E6E9EC", "edgecolor": "none"}
        label = escape_math(ids[number]) if ids else f"record {number + 1}" if row in rows else "other patient"
        axes.text(x, y, label, ha="center", va="center", fontsize=9, color="white" if row in rows else INK, bbox=box)
    axes.set(xlim=(-0.5, max(x for x, _ in positions.values()) + 0.5), ylim=(lines - 0.5, -0.5))
    axes.set_axis_off()
    keys = [Line2D([], [], color=LINK, label="linked"), Line2D([], [], color=REVIEW, ls="--", label="waits for review")]
    if not all(edge.is_link for edge in edges):
        chart.legend(handles=keys, loc="outside lower center", ncols=2, frameon=False, fontsize=9, labelcolor=INK)
    return chart


def _build_tree(rows: set[int], links: _native.Links, review: _native.Links) -> tuple[int, list[_Edge]]:
    """The patient's links outward from its best-connected record, then its reviews."""
    neighbours: dict[int, list[tuple[int, float]]] = defaultdict(list)
    for left, right, weight in zip(links.left, links.right, links.weight, strict=True):
        if left in rows:
            neighbours[left].append((right, weight))
            neighbours[right].append((left, weight))
    reached = [max(sorted(rows), key=lambda row: len(neighbours[row]))]
    edges = []
    for row in reached:
        for other, weight in neighbours[row]:
            if len(reached) < _MAX_RECORDS and other not in reached:
                reached.append(other)
                edges.append(_Edge(row, other, weight, is_link=True))
    waiting = {
        other: _Edge(own, other, weight, is_link=False)
        for left, right, weight in zip(review.left, review.right, review.weight, strict=True)
        for own, other in ((left, right), (right, left))
        if own in reached and other not in rows
    }
    return reached[0], edges + list(waiting.values())[:_MAX_REVIEWS]


def _compute_layout(root: int, edges: list[_Edge]) -> dict[int, tuple[int, float]]:
    """Each record's depth and line: a line for each leaf, and a parent midway between its children."""
    positions: dict[int, tuple[int, float]] = {}

    def position_subtree(row: int, depth: int, first_line: int) -> int:
        positions[row] = depth, first_line
        line = first_line
        for edge in edges:
            if edge.parent == row:
                line = position_subtree(edge.child, depth + 1, line)
        line = max(line, first_line + 1)
        positions[row] = depth, (first_line + line - 1) / 2
        return line

    position_subtree(root, 0, 0)
    return positions
