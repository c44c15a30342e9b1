"""What a training learns. It never changes, and holds nobody's events."""

from dataclasses import dataclass

from polytaste_models.config import ModelConfig
from polytaste_models.data.meaning import Meaning
from polytaste_models.data.trends import Trends
from polytaste_models.findings import Findings
from polytaste_models.ranking.ranker import Ranker
from polytaste_models.related.lists import Related
from polytaste_models.rerankers.defaults import Defaults
from polytaste_models.rerankers.variety import Variety
from polytaste_models.retrieval.retriever import Retriever
from polytaste_models.retrieval.reuse import Precomputed
from polytaste_models.sequence.model import Sequence


@dataclass(frozen=True, eq=False)
class Model:
    config: ModelConfig
    meaning: Meaning
    retriever: Retriever
    ranker: Ranker | None
    """None beside a `sequence`, whose scores are in proportion to chances already."""
    variety: Variety
    defaults: Defaults
    findings: Findings
    precomputed: Precomputed | None = None
    trends: Trends | None = None
    """As they were at training, if the events had times."""
    sequence: Sequence | None = None
    related: Related | None = None
    """None in models of format 1."""
