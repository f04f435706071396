"""One HTML page about a run, for people who should not see the patients."""

import base64
import io
from html import escape
from typing import Any

from samepatient import charts
from samepatient._native import __version__
from samepatient.results.display import content, html
from samepatient.results.display.content import format_count
from samepatient.results.match import Match
from samepatient.results.run import Run

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Patient matching report</title>
<style>
body {{ max-width: 860px; margin: 32px auto; padding: 0 16px; color: #22282e; background: #fff; }}
body {{ font: 15px/1.5 system-ui, sans-serif; }}
h2 {{ margin: 36px 0 4px; padding-top: 14px; border-top: 1px solid #d0d5da; font-size: 19px; }}
section {{ break-inside: avoid; }}
img {{ width: 100%; }}
.samepatient {{ overflow-x: auto; }}
footer, .terms {{ color: #565f67; font-size: 13px; }}
footer {{ margin-top: 32px; }}
</style>
</head>
<body>
<main>
<h1>Patient matching report</h1>
<p>{finding}</p>
{overview}
{sections}
</main>
<footer>samepatient {version}, model {model}. This page holds no patient's value and loads nothing.</footer>
</body>
</html>
"""
_QUALITY_TERMS = """Invalid values cannot be what their field says, and placeholders are entries such as "Unknown"; both
count as missing. Over-shared values are held by many different people, so they are no evidence."""


def render_page(result: Run, truth: Any) -> str:
    candidate_count = result.summary["candidate_pairs"]
    scored_count = sum(bin["pairs"] for bin in result.summary["histogram"])
    sections = [
        _render_section(
            "How clear the decisions were",
            f"Of {format_count(candidate_count, 'candidate pair')}, {candidate_count - scored_count:,} were rejected "
            "by the prefilter and have no weight, so the chart leaves them out. Few pairs in the review band mean "
            "clear decisions. A pair in the link band still waits if it looks like twins or fits two patients.",
            charts.score_histogram(result),
        ),
        _render_section(
            "What another threshold would do",
            f"These are the model's own expectations for the {format_count(scored_count, 'scored pair')}, not a "
            "measurement. True pairs that were not scored are not counted, so this recall is an upper bound."
            if truth is None
            else "Each pair is judged by its own weight here, before links are joined into patients.",
            charts.precision_recall(result, truth),
        ),
        *_render_example_pair(result),
        _render_section(
            "How one patient holds together",
            "Only the links needed to join the records are kept.",
            charts.link_graph(result),
        ),
        _render_section(
            "Which pairs were candidates",
            f"Only rows that share a key are candidates: {format_count(candidate_count, 'pair')}.",
            charts.blocking_passes(result),
        ),
        _render_section(
            "The model",
            "Agreement on a rare value is worth more than shown here, and on a common one less.",
            charts.model_weights(result),
        ),
    ]
    return _PAGE.format(
        finding=escape(_describe_run(result)),
        overview=_render_overview(result),
        sections="\n".join(sections),
        version=__version__,
        model=result.model.fingerprint,
    )


def _describe_run(result: Run) -> str:
    summary = result.summary
    share = summary["duplicates"] / max(summary["rows"], 1)
    return (
        f"We found {format_count(summary['patients'], 'patient')} in {format_count(summary['rows'], 'row')}: "
        f"{share:.1%} of the rows are duplicates. "
        f"We left {format_count(summary['reviews'], 'pair')} apart for a person to decide."
    )


def _render_overview(result: Run) -> str:
    """The figures above the charts. A malformed file can have values as column names, so only fields are named."""
    summary, estimate = result.summary, result.estimate_quality()
    counts = [(label, f"{count:,}") for label, count in content.get_headline_counts(summary)]
    estimates = [(f"Estimated {name}", f"{estimate[name]:.2%}") for name in ("precision", "recall")]
    intervals = ["{:.2%} to {:.2%}".format(*estimate[f"{name}_interval"]) for name in ("precision", "recall")]
    sizes = ", ".join(f"{size:,}" for size in summary["largest_patients"]) or "0"
    opening = [
        f"Precision is likely {intervals[0]}, and recall {intervals[1]}. The largest patients have {sizes} rows.",
        *content.get_warnings(summary),
    ]
    quality_rows = [row[1:] for row in content.get_quality_rows(summary)]
    parts = [
        html.format_cards([*estimates, *counts]),
        html.format_paragraphs(opening),
        f'<p class="terms">{escape(" ".join(estimate["limitations"]))}</p>',
        "<h2>How each source was read</h2>",
        html.format_table(
            content.SOURCE_HEADINGS, content.get_source_rows(summary) or [["(any)", "as labelled", "-"]], words=3
        ),
        html.format_table(["Field", *content.QUALITY_HEADINGS[2:]], quality_rows, words=1),
        html.format_paragraphs(content.get_remarks(summary, with_column_names=False)),
        f'<p class="terms">{_QUALITY_TERMS}</p>',
    ]
    return html.add_style("".join(parts))


def _render_example_pair(result: Run) -> list[str]:
    """The first review, or else a link."""
    for pairs, which in (
        (result._core.review(), "the first pair that waits for review"),
        (result._core.links(), "a link"),
    ):
        if pairs.left:
            match = Match.from_dict(result._core.explain(pairs.left[0], pairs.right[0]))
            return [
                _render_section(
                    "How one pair was weighed", f"This is {which}: {match.reason}.", charts.waterfall(match)
                )
            ]
    return []


def _render_section(heading: str, text: str, chart: charts.Chart) -> str:
    # As an image, each chart keeps its element ids and styles to itself.
    drawing = io.BytesIO()
    chart.savefig(drawing, format="svg", metadata={"Date": None, "Creator": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(drawing.getvalue()).decode()}"
    image = f'<img alt="Chart: {escape(chart.get_suptitle())}" src="{source}">'
    return f"<section><h2>{heading}</h2><p>{escape(text)}</p>{image}</section>"
