"""The migration from model format 1, which stored the objects of release 0.1.0 under their class names."""

from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from polytaste_models.arrays.ids import PackedIds
from polytaste_models.arrays.rows import Rows, sparse_product
from polytaste_models.catalogue.taxonomy import lineage
from polytaste_models.data.events import ADDS
from polytaste_models.data.histories import EventLog
from polytaste_models.data.meaning import OTHER_TYPE
from polytaste_models.rerankers.variety import TASTES_ALONE

Tree = dict[str, Any]

_KINDS = {
    "PopularScorer": "popular",
    "ContentScorer": "content",
    "UserKNNScorer": "user-knn",
    "ItemKNNScorer": "item-knn",
    "MFScorer": "mf",
    "PLSAScorer": "plsa",
    "ListRankScorer": "listrank",
    "ALSScorer": "als",
    "EASEScorer": "ease",
    "BlendScorer": "blend",
    "FoldIn": "fold-in",
    "SharedPool": "shared",
    "CategoryPools": "by-category",
}
_RENAMED = {"boost": "factors", "features": "descriptions", "slates": "lists"}
_AS_WRITTEN = ("map", "ModelConfig", "Feedback", "Taxonomy")
_CALIBRATION = (
    *("bias", "log_likes", "log_top_score", "log_relative_score"),
    *("subprofile_score", "subprofile_lift", "neglect"),
)
_TYPE_OF_ROLE = [OTHER_TYPE, "rating", "dislike", "impression"]
"""An event was kept as its role and its weighted value. These types have those roles, and weigh 1."""
_ABOVE_THE_BOTTOM = 1e-4
_NO_AMOUNT = -1e-30
"""For an event that added 0, which now stands for a missing value."""


def to_format_2(pipeline: Tree, data: NDArray[np.uint8]) -> Tree:
    old = _plain(pipeline, data)
    model = {
        "config": old["config"],
        "meaning": {"feedback": _feedback(old["feedback"]), "type_names": _texts(_TYPE_OF_ROLE)},
        "retriever": old["retriever"],
        "ranker": {"weights": dict(zip(_CALIBRATION, old["calibration"].tolist(), strict=True))},
        "variety": TASTES_ALONE._asdict(),
        "defaults": {
            "algorithm": old["algorithm"],
            "default_lambda": old["lam"],
            "usual_lambda": old["usual_lam"],
            "usual_breadth": old["usual_breadth"],
        },
        "findings": old["findings"],
        "precomputed": old["precomputed"],
        "trends": None,
        "sequence": None,
        "related": None,
    }
    if model["precomputed"]:
        model["precomputed"]["lists"]["inputs"] = None
    histories = _histories(orjson.loads(old["user_ids"].data), old["signals"])
    return {"model": model, "catalogue": _catalogue(old["catalogue"]), "histories": histories}


def _plain(node: Any, data: NDArray[np.uint8]) -> Any:
    """Each object was a map with one key, which said what it was."""
    if isinstance(node, list):
        return [_plain(entry, data) for entry in node]
    if not isinstance(node, dict):
        return node
    ((kind, body),) = node.items()
    if kind in ("array", "texts"):
        return np.ndarray(body[1], body[0], data, body[2])
    if kind in _AS_WRITTEN:
        return body
    fields = {_RENAMED.get(name, name): _plain(entry, data) for name, entry in body.items()}
    if kind == "Features":
        # The weights were multiplied into the vectors.
        fields["vector_weights"] = np.ones(len(fields["vectors"]), np.float32)
    if kind == "CategoryPools" and not isinstance(fields["pools"], list):
        # A list of nothing but nulls was taken for texts.
        fields["pools"] = orjson.loads(fields["pools"].data)
    return fields | {"kind": _KINDS.get(kind)}


def _feedback(old: Tree) -> Tree:
    """The rules that it was trained under: only the bottom rating, or a negative one, was a dislike."""
    low, high = old["rating_scale"] or (1, 5)
    return old | {"like_from": max(_ABOVE_THE_BOTTOM, -low / (high - low)), "aversion": 0}


def _catalogue(old: Tree) -> Tree:
    described = old["descriptions"]
    vocabulary = {
        "terms": described["vocabulary"],
        "idf": described["idf"],
        "dimensions": described["vectors"].shape[1],
    }
    trained = {"vocabulary": vocabulary, "descriptions": described, "complete": False}
    return {
        "trained": trained | {name: old[name] for name in ("popularity", "taxonomy", "mined")},
        **{name: old[name] for name in ("ids", "titles", "hidden", "vectors", "proxies")},
        "categories": {"names": old["aspect_names"], "of_items": old["aspects"]},
        "labels": _labels(old),
        "attributes": [],
        # No description has this digest, so each item's first write is taken in full.
        "digests": np.zeros(len(old["hidden"]), np.uint64),
        "revisions": old["changed"].astype(np.int64),
    }


def _labels(old: Tree) -> Tree:
    """Categories were kept as written. Filters also found their ancestors, and the mined ones."""
    index: dict[str, int] = {}
    written = [dict.fromkeys(lineage(name), 1.0) for name in orjson.loads(old["label_names"].data)]
    mined = [{name: 1.0} for name in orjson.loads(old["aspect_names"].data)]
    meanings = Rows.from_maps(written, index), Rows.from_maps(mined[: old["mined"]], index)
    labels, aspects = (Rows(*map(old[name].get, Rows._fields)) for name in ("labels", "aspects"))
    found = []
    for rows, meaning in zip((labels, aspects.where(aspects.indices < old["mined"])), meanings, strict=True):
        marks = rows.with_values(np.ones(len(rows.values)))
        found.append(sparse_product(marks, meaning._replace(width=len(index))).to_scipy())
    total = (found[0] + found[1]).sorted_indices()
    rows = Rows.of(total.indptr, total.indices, np.ones(total.nnz), len(index))
    return {"names": _texts(list(index)), "of_items": rows._asdict()}


def _histories(user_ids: list[str], signals: Tree) -> Tree:
    """They were in order of item. Among events of one time, the order of arrival is known only per item."""
    log = EventLog(*map(signals.get, ("indptr", "item", "role", "amount", "time")))  # type: ignore[arg-type]
    log = log._replace(value=np.where((log.type == ADDS) & (log.value == 0), _NO_AMOUNT, log.value))
    return {
        "user_ids": vars(PackedIds.of(user_ids)),
        **EventLog.of(len(user_ids), log.owners, *log[1:])._asdict(),
    }


def _texts(names: list[str]) -> NDArray[np.uint8]:
    return np.frombuffer(orjson.dumps(names), np.uint8)
