"""A pipeline on disk: `manifest.json` describes it, and `arrays.bin` holds its arrays end to end.

Nothing is pickled. Loading builds only the classes named here, checks both files against their
checksums, and maps the arrays, so that processes serving one version share its memory.
"""

import os
from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray
from xxhash import xxh3_128, xxh3_128_hexdigest

from polytaste_models.arrays.rows import Rows
from polytaste_models.catalogue.catalogue import Catalogue
from polytaste_models.catalogue.taxonomy import Taxonomy
from polytaste_models.catalogue.text import Features
from polytaste_models.config import ModelConfig
from polytaste_models.data.feedback import Feedback, Signals
from polytaste_models.errors import ModelError
from polytaste_models.options import Options
from polytaste_models.pipeline import Pipeline, Precomputed
from polytaste_models.recommenders.base import Scorer, Strength
from polytaste_models.recommenders.blend import BlendScorer
from polytaste_models.recommenders.neighbours import Neighbourhood
from polytaste_models.retrieval.candidates import Slates
from polytaste_models.retrieval.pools import CategoryPools, FoldIn, SharedPool
from polytaste_models.retrieval.retriever import Retriever

FORMAT = 1
MANIFEST, ARRAYS = "manifest.json", "arrays.bin"

_ALIGNMENT = 64
_PARTS: tuple[type, ...] = (
    *(Pipeline, ModelConfig, Feedback, Taxonomy, Signals, Catalogue, Features, Rows, Retriever),
    *(Precomputed, Slates, FoldIn, SharedPool, CategoryPools, BlendScorer, Strength, Neighbourhood),
)
Array = NDArray[Any]


def save(pipeline: Pipeline, folder: str | Path) -> None:
    """Write both files and flush them to disk, the manifest last."""
    check_finite(pipeline)
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    chunks: list[Array] = []
    size = 0

    def place(array: Array) -> list[Any]:
        nonlocal size
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        chunks.extend((data, np.zeros(-len(data) % _ALIGNMENT, np.uint8)))
        start, size = size, size + len(data) + len(chunks[-1])
        return [array.dtype.str, array.shape, start]

    tree = _encode(pipeline, place)
    checksums = {ARRAYS: _write(folder / ARRAYS, (chunk.data for chunk in chunks)), "pipeline": _digest(tree)}
    manifest = {"format": FORMAT, "checksums": checksums, "pipeline": tree}
    _write(folder / MANIFEST, [orjson.dumps(manifest)])


def load(folder: str | Path) -> Pipeline:
    folder = Path(folder)
    try:
        manifest = orjson.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] != FORMAT:
            raise ModelError(f"{folder} has model format {manifest['format']}, which needs a newer Polytaste")
        # Copy-on-write, since numba compiles a second time for read-only arrays. Nothing writes to them.
        data = np.asarray(np.memmap(folder / ARRAYS, np.uint8, mode="c"))
        if manifest["checksums"] != {
            ARRAYS: xxh3_128_hexdigest(data.data),
            "pipeline": _digest(manifest["pipeline"]),
        }:
            raise ModelError(f"the model in {folder} is damaged: its checksum does not match")
        pipeline: Pipeline = _decode(manifest["pipeline"], data, _classes())
    except ModelError:
        raise
    except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
        raise ModelError(f"the model in {folder} is damaged or incomplete: {error}") from error
    return pipeline


def check_finite(pipeline: Pipeline) -> None:
    """Refuse a model that would score with NaN or infinity. Signals are exempt: there NaN means unknown."""

    def check(array: Array) -> None:
        if array.dtype.kind == "f" and not np.isfinite([array.min(initial=0), array.max(initial=0)]).all():
            raise ModelError("training gave a model that is not finite; raise l2 or lower the learning rate")

    _encode(
        [pipeline.retriever, pipeline.precomputed, pipeline.calibration, pipeline.catalogue.vectors], check
    )


def _write(path: Path, chunks: Iterable[bytes | memoryview]) -> str:
    checksum = xxh3_128()
    with path.open("wb") as file:
        for chunk in chunks:
            file.write(chunk)
            checksum.update(chunk)
        file.flush()
        os.fsync(file.fileno())
    return checksum.hexdigest()


def _digest(tree: object) -> str:
    return xxh3_128_hexdigest(orjson.dumps(tree))


def _classes() -> dict[str, type]:
    found = list(_PARTS)
    pending: list[type] = [Scorer]
    while pending:
        found.append(pending.pop())
        pending += found[-1].__subclasses__()
    return {cls.__name__: cls for cls in found}


def _encode(value: Any, place: Callable[[Array], object]) -> Any:
    """A JSON tree in which every object is a map with one key that says what it is."""
    if isinstance(value, np.ndarray):
        return {"array": place(value)}
    if isinstance(value, Options):
        return {type(value).__name__: value.model_dump(mode="json")}
    if is_dataclass(value) or isinstance(value, tuple):
        names = [field.name for field in fields(value)] if is_dataclass(value) else value._fields  # type: ignore[attr-defined]
        return {type(value).__name__: {name: _encode(getattr(value, name), place) for name in names}}
    if isinstance(value, dict):
        return {"map": value}
    if isinstance(value, list):
        if all(entry is None or isinstance(entry, str) for entry in value):
            return {"texts": place(np.frombuffer(orjson.dumps(value), np.uint8))}
        return [_encode(entry, place) for entry in value]
    return value


def _decode(node: Any, data: Array, classes: dict[str, type]) -> Any:
    if isinstance(node, list):
        return [_decode(entry, data, classes) for entry in node]
    if not isinstance(node, dict):
        return node
    ((kind, body),) = node.items()
    if kind in ("array", "texts"):
        array: Array = np.ndarray(body[1], body[0], data, body[2])
        return array if kind == "array" else orjson.loads(array.data)
    if kind == "map":
        return body
    if issubclass(classes[kind], Options):
        return classes[kind](**body)
    return classes[kind](**{name: _decode(entry, data, classes) for name, entry in body.items()})
