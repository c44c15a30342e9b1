"""Model format 2: every part, with the name and type of each array and value in it.

These names are a promise. When an attribute is renamed in the code, keep its stored name here and map it to
the new one. When a part gains, loses or changes a field, that is a new format, with a migration to it.
"""

from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polytaste_models.arrays.columns import Column, RowColumn, TextColumn, VectorColumn
from polytaste_models.arrays.ids import Ids, PackedIds
from polytaste_models.arrays.rows import Rows
from polytaste_models.arrays.spans import Spans
from polytaste_models.catalogue.attributes import Attribute
from polytaste_models.catalogue.catalogue import Catalogue, Trained, cold_items
from polytaste_models.catalogue.grouping import Grouping
from polytaste_models.catalogue.taxonomy import Taxonomy
from polytaste_models.catalogue.text import Descriptions, Vocabulary
from polytaste_models.config import ModelConfig
from polytaste_models.data.feedback import Feedback
from polytaste_models.data.histories import Histories
from polytaste_models.data.meaning import Meaning
from polytaste_models.data.trends import Trends
from polytaste_models.findings import Findings
from polytaste_models.model import Model
from polytaste_models.pipeline import Pipeline
from polytaste_models.ranking.features import Features
from polytaste_models.ranking.inputs import Inputs
from polytaste_models.ranking.network import Network, Networks
from polytaste_models.ranking.ranker import Ranker
from polytaste_models.recommenders.als import ALSScorer
from polytaste_models.recommenders.base import Strength
from polytaste_models.recommenders.blend import BlendScorer
from polytaste_models.recommenders.content import ContentScorer
from polytaste_models.recommenders.ease import EASEScorer
from polytaste_models.recommenders.item_knn import ItemKNNScorer
from polytaste_models.recommenders.listrank import ListRankScorer
from polytaste_models.recommenders.mf import MFScorer
from polytaste_models.recommenders.neighbours import Neighbourhood
from polytaste_models.recommenders.plsa import PLSAScorer
from polytaste_models.recommenders.popular import PopularScorer
from polytaste_models.recommenders.user_knn import UserKNNScorer
from polytaste_models.related.lists import Related
from polytaste_models.related.similar import Similar
from polytaste_models.related.terms import Terms
from polytaste_models.related.together import Together
from polytaste_models.rerankers.defaults import Defaults
from polytaste_models.rerankers.variety import Variety
from polytaste_models.retrieval.candidates import CandidateLists
from polytaste_models.retrieval.pools import CategoryPools, FoldIn, SharedPool
from polytaste_models.retrieval.retriever import Retriever
from polytaste_models.retrieval.reuse import Precomputed
from polytaste_models.sequence.embedding import Embedding
from polytaste_models.sequence.linear import Linear
from polytaste_models.sequence.links import Links
from polytaste_models.sequence.model import Sequence
from polytaste_models.sequence.sources import Sources
from polytaste_models.sequence.traits import Traits
from polytaste_models.storage.codecs import (
    AS_IS,
    TEXTS,
    Codec,
    array,
    by_name,
    each,
    one_of,
    optional,
    options,
    part,
)

_FLOATS, _INDICES, _OFFSETS = array("<f4"), array("<i4"), array("<i8")
_ROWS = part(Rows, indptr=_OFFSETS, indices=_INDICES, values=_FLOATS, width=AS_IS)
_DESCRIPTIONS = part(Descriptions, words=_ROWS, vectors=_FLOATS, vector_weights=_FLOATS)

_STRENGTH = part(Strength, power=AS_IS, unit=AS_IS)
_NEIGHBOURHOOD = part(
    Neighbourhood, by_column=_ROWS, sizes=_FLOATS, similarity=AS_IS, shrink=AS_IS, asymmetry=AS_IS, k=AS_IS
)
_EASE = {"steps": array("<i2"), "step_sizes": _FLOATS, "columns": _INDICES, "slots": _INDICES}
_RECOMMENDERS = [
    ("popular", PopularScorer, {"shares": _FLOATS}),
    ("content", ContentScorer, {"descriptions": _DESCRIPTIONS, "centred": AS_IS}),
    ("user-knn", UserKNNScorer, {"likes": _ROWS, "neighbourhood": _NEIGHBOURHOOD}),
    ("item-knn", ItemKNNScorer, {"similar": _ROWS, "strength": _STRENGTH}),
    ("mf", MFScorer, {"item_factors": _FLOATS, "strength": _STRENGTH}),
    ("plsa", PLSAScorer, {"item_factors": _FLOATS}),
    ("listrank", ListRankScorer, {"item_factors": _FLOATS, "start": _FLOATS, "rate": AS_IS, "l2": AS_IS}),
    ("als", ALSScorer, {"item_factors": _FLOATS, "strength": _STRENGTH, "alpha": AS_IS}),
    ("ease", EASEScorer, {**_EASE, "strength": _STRENGTH}),
]
_BLEND = {"scorers": each(one_of(_RECOMMENDERS)), "weights": AS_IS, "factors": optional(_FLOATS)}
_SCORER = one_of([*_RECOMMENDERS, ("blend", BlendScorer, _BLEND)])
_SHARED_POOL = ("shared", SharedPool, {"scorer": _SCORER, "columns": _INDICES})
_POOL = one_of(
    [
        ("fold-in", FoldIn, {}),
        _SHARED_POOL,
        ("by-category", CategoryPools, {"pools": each(optional(one_of([_SHARED_POOL])))}),
    ]
)
_RANKER_WEIGHTS = part(
    Features,
    bias=AS_IS,
    log_likes=AS_IS,
    log_top_score=AS_IS,
    log_relative_score=AS_IS,
    subprofile_score=AS_IS,
    subprofile_lift=AS_IS,
    neglect=AS_IS,
)
_BYTES = array("u1")
_INPUTS = part(
    Inputs,
    retrieved=_BYTES,
    factors=_FLOATS,
    newcomers=array("?"),
    latest=array("<f8"),
    own_indptr=_OFFSETS,
    own=_BYTES,
    days_since=_FLOATS,
)
_CANDIDATES = part(
    CandidateLists,
    items=_ROWS,
    base=_INDICES,
    likes=_INDICES,
    tastes=_ROWS,
    lists=_ROWS,
    inputs=optional(_INPUTS),
)
_NETWORK = part(Network, bounds=_BYTES, weights=_FLOATS, units=_FLOATS)
# A network's inputs, and the bytes that are kept for it, are in the order of `ranking/inputs.py`.
_SEQUENCE = part(
    Sequence,
    sources=part(
        Sources,
        links=part(Links, mixed=_ROWS, counts=array("<u2"), unit=AS_IS),
        linear=part(Linear, weights=array("i1"), units=_FLOATS, slots=_INDICES),
        embedding=part(Embedding, vectors=_FLOATS, common=_INDICES, priors=_FLOATS),
        likes=_FLOATS,
        usual=_FLOATS,
        trending=_FLOATS,
        repeat_rates=_FLOATS,
        traits=optional(
            part(
                Traits,
                values=_ROWS,
                owners=_INDICES,
                shares=_FLOATS,
                fades=_INDICES,
                weights=_FLOATS,
                levels=_FLOATS,
            )
        ),
    ),
    networks=part(Networks, new=_NETWORK, own=_NETWORK),
)
_RELATED = part(
    Related,
    similar=part(
        Similar,
        terms=part(Terms, words=TEXTS, idf=_FLOATS, of_items=_ROWS, postings=_ROWS, openings=_INDICES),
        trust=_FLOATS,
        pairs=_ROWS,
        masses=_FLOATS,
        audiences=_FLOATS,
        nearby=_ROWS,
        weights=_FLOATS,
    ),
    together=part(
        Together, partners=_ROWS, details=array("u1"), shares=_FLOATS, types=array("?"), weights=_FLOATS
    ),
)

MODEL = part(
    Model,
    config=options(ModelConfig),
    meaning=part(Meaning, feedback=options(Feedback), type_names=TEXTS),
    retriever=part(
        Retriever, scorer=_SCORER, pool=_POOL, usual_tastes=_ROWS, most_tastes=AS_IS, taste_depth=AS_IS
    ),
    ranker=optional(part(Ranker, weights=_RANKER_WEIGHTS)),
    variety=part(
        Variety,
        signatures=array("<u8"),
        log_popularity=_FLOATS,
        most_categories=AS_IS,
        obscurity=AS_IS,
        by_categories=AS_IS,
        by_title=AS_IS,
        by_vector=AS_IS,
    ),
    defaults=part(
        Defaults,
        {"default_lambda": "lam", "usual_lambda": "usual_lam"},
        algorithm=AS_IS,
        default_lambda=AS_IS,
        usual_lambda=AS_IS,
        usual_breadth=AS_IS,
    ),
    findings=options(Findings),
    precomputed=optional(part(Precomputed, lists=_CANDIDATES, rows=_INDICES)),
    trends=optional(part(Trends, counts=_FLOATS, time=AS_IS)),
    sequence=optional(_SEQUENCE),
    related=optional(_RELATED),
)


def _catalogue(trained: Trained, revisions: Column[np.int64], **columns: Any) -> Catalogue:
    """What follows from the stored columns is not stored."""
    cold = cold_items(trained.popularity, len(revisions.values))
    newcomers, revision = Column(cold.values[revisions.values[cold.values] > 0]), int(revisions.values.max())
    return Catalogue(
        trained, cold=cold, revisions=revisions, newcomers=newcomers, revision=revision, **columns
    )


def _column(dtype: str) -> Codec:
    return array(dtype).via(attrgetter("values"), Column)


_SPANS = _ROWS.via(Spans.to_rows, lambda rows: rows)
_GROUPING = part(Grouping.of, names=TEXTS, of_items=_SPANS)
_ATTRIBUTE = part(
    Attribute,
    kind=AS_IS,
    cells=AS_IS.via(attrgetter("values"), Column),
    words=optional(TEXTS.via(list, Ids.of)),
    held=AS_IS,
)

CATALOGUE = part(
    _catalogue,
    trained=part(
        Trained,
        popularity=_FLOATS,
        vocabulary=part(Vocabulary, terms=TEXTS, idf=_FLOATS, dimensions=AS_IS),
        descriptions=_DESCRIPTIONS,
        taxonomy=options(Taxonomy),
        mined=AS_IS,
        complete=AS_IS,
    ),
    ids=TEXTS.via(list, Ids.of),
    titles=TEXTS.via(TextColumn.to_list, TextColumn.of),
    hidden=_column("?"),
    attributes=by_name(_ATTRIBUTE),
    categories=_GROUPING,
    labels=_GROUPING,
    vectors=_FLOATS.via(VectorColumn.to_array, VectorColumn.of),
    proxies=_SPANS.via(attrgetter("spans"), RowColumn.of),
    digests=_column("<u8"),
    revisions=_column("<i8"),
)


def _histories(user_ids: PackedIds, indptr: NDArray[np.int64], **columns: NDArray[Any]) -> Histories:
    whole = {name: np.broadcast_to(column, indptr.item(-1)) for name, column in columns.items()}
    return Histories(user_ids, indptr, **whole)


def _event_column(narrow: str) -> Codec:
    """One value if every event has it; else of the `narrow` type if that loses nothing; else as it is."""

    def smallest(column: NDArray[Any]) -> NDArray[Any]:
        if np.array_equal(np.broadcast_to(column[:1], column.shape), column, equal_nan=True):
            return column[:1]
        with np.errstate(all="ignore"):
            narrowed = column.astype(narrow)
        return narrowed if np.array_equal(narrowed, column, equal_nan=True) else column

    return Codec(smallest, AS_IS.unpack)


# Most data has under 65,536 items, a few types, stars or small quantities, and whole seconds.
HISTORIES = part(
    _histories,
    user_ids=part(PackedIds, text=array("u1"), starts=_OFFSETS, hashes=array("<u4"), owners=_INDICES),
    indptr=_OFFSETS,
    item=_event_column("<u2"),
    type=_event_column("u1"),
    value=_event_column("<f2"),
    time=_event_column("<u4"),
)

PIPELINE = part(Pipeline, model=MODEL, catalogue=CATALOGUE, histories=HISTORIES)
