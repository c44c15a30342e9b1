"""A report as plain blocks, which the terminal, Markdown and HTML each draw in their own way."""

from collections.abc import Sequence
from typing import Any, NamedTuple

METRIC_LABELS = {
    "ndcg": "nDCG",
    "precision": "Precision",
    "recall": "Recall",
    "alpha_ndcg": "α-nDCG",
    "err_ia": "ERR-IA",
    "s_recall": "S-recall",
    "topic_coverage": "Topic coverage",
    "ild": "ILD",
    "dispersion": "Dispersion",
    "novelty": "Novelty",
    "look_alikes": "Look-alikes",
    "families": "Families",
    "categories_per_item": "Categories per item",
    "catalogue_coverage": "Catalogue coverage",
    "gini": "Gini",
}


class Heading(NamedTuple):
    text: str


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    """How many leading columns hold names. The rest hold figures."""


class Point(NamedTuple):
    x: float
    y: float
    note: str


class Panel(NamedTuple):
    title: str
    x_label: str
    y_label: str
    series: dict[str, list[Point]]


class Figure(NamedTuple):
    """A grid of line plots with one legend."""

    name: str
    panels: Sequence[Panel]
    columns: int


Block = Heading | Table | Figure | str


class Report(NamedTuple):
    title: str
    blocks: Sequence[Block]
    """The whole report, for files."""
    summary: Sequence[Block]
    """What the terminal shows."""
    data: dict[str, Any]
    """Every figure, for JSON."""
