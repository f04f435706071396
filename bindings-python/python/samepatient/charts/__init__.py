"""Charts of a result, a model or a pair, as matplotlib figures. None shows a patient's value.

Each shows by itself in a notebook, and ``savefig`` writes it to a file. They need the ``charts`` extra.
"""

from samepatient.errors import import_optional

import_optional("matplotlib", "charts")

from samepatient.charts.evidence import model_weights, waterfall  # noqa: E402
from samepatient.charts.graph import link_graph  # noqa: E402
from samepatient.charts.run import blocking_passes, precision_recall, score_histogram  # noqa: E402
from samepatient.charts.style import Chart  # noqa: E402

__all__ = [
    "Chart",
    "blocking_passes",
    "link_graph",
    "model_weights",
    "precision_recall",
    "score_histogram",
    "waterfall",
]
