"""What a training learns. It never changes, and holds nobody's events."""

from dataclasses import dataclass

from polytaste_models.config import ModelConfig
from polytaste_models.data.meaning import Meaning
from polytaste_models.findings import Findings
from polytaste_models.ranking.ranker import Ranker
from polytaste_models.rerankers.defaults import Defaults
from polytaste_models.retrieval.retriever import Retriever
from polytaste_models.retrieval.reuse import Precomputed


@dataclass(frozen=True, eq=False)
class Model:
    config: ModelConfig
    meaning: Meaning
    retriever: Retriever
    ranker: Ranker
    defaults: Defaults
    findings: Findings
    precomputed: Precomputed | None = None
