"""Summaries for a notebook. Colours follow the page, so they suit light and dark themes."""

from collections.abc import Sequence
from html import escape
from typing import Any

from samepatient.results.display import content

_STYLE = """<style>
.samepatient { font-family: system-ui, sans-serif; font-size: 14px; line-height: 1.45; }
.samepatient dl { display: flex; flex-wrap: wrap; gap: 10px; margin: 0 0 14px; }
.samepatient dl div { min-width: 118px; padding: 8px 14px; border: 1px solid #8885; border-radius: 8px; }
.samepatient dl div dt, .samepatient dl div dd { float: none; width: auto; margin: 0; padding: 0; font-weight: 400; }
.samepatient dl div dd { font-size: 24px; font-weight: 600; }
.samepatient table { margin: 0 0 10px; border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; }
.samepatient table th, .samepatient table td { padding: 3px 12px; border-bottom: 1px solid #8883; text-align: right; }
.samepatient table .words { text-align: left; }
.samepatient p { margin: 2px 0; }
</style>"""


def format_summary(figures: dict[str, Any]) -> str:
    cards = format_cards([(label, f"{count:,}") for label, count in content.get_headline_counts(figures)])
    quality = format_table(content.QUALITY_HEADINGS, content.get_quality_rows(figures), words=2)
    source_rows = content.get_source_rows(figures)
    sources = format_table(content.SOURCE_HEADINGS, source_rows, words=3) if source_rows else ""
    remarks = format_paragraphs([*content.get_warnings(figures), *content.get_remarks(figures)])
    return add_style(cards + quality + sources + remarks)


def format_cards(cards: Sequence[tuple[str, str]]) -> str:
    return f"<dl>{''.join(f'<div><dt>{label}</dt><dd>{value}</dd></div>' for label, value in cards)}</dl>"


def format_paragraphs(lines: Sequence[str]) -> str:
    return "".join(f"<p>{escape(line)}</p>" for line in lines)


def format_match(found: dict[str, Any]) -> str:
    evidence = format_table(content.EVIDENCE_HEADINGS, content.get_evidence_rows(found), words=4)
    return add_style(
        f"<p><strong>{escape(content.format_grade(found))}</strong></p><p>{escape(found['reason'])}</p>{evidence}"
    )


def add_style(body: str) -> str:
    # The other two classes stop a notebook from typesetting text between dollar signs.
    return f'{_STYLE}<div class="samepatient tex2jax_ignore mathjax_ignore">{body}</div>'


def format_table(headings: Sequence[str], rows: Sequence[Sequence[str]], words: int) -> str:
    def format_row(cells: Sequence[str], tag: str) -> str:
        opening = (f'<{tag} class="words">' if index < words else f"<{tag}>" for index in range(len(cells)))
        return "".join(f"{start}{escape(cell)}</{tag}>" for start, cell in zip(opening, cells, strict=True))

    body = "".join(f"<tr>{format_row(row, 'td')}</tr>" for row in rows)
    return f"<table><thead><tr>{format_row(headings, 'th')}</tr></thead><tbody>{body}</tbody></table>"
