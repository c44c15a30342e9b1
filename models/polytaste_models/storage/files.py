"""A pipeline's files: `manifest.json` has its values and says where each named array is in the other two.

`histories.bin` holds the users' events, and `arrays.bin` the model and the catalogue. Nothing is pickled.
Loading checks every file against its checksum and maps the arrays, so that processes share their memory.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray
from xxhash import xxh3_128, xxh3_128_hexdigest

from polytaste_models.errors import ModelError
from polytaste_models.pipeline import Pipeline
from polytaste_models.storage import format_1, format_2

FORMAT = 2
_MANIFEST, _ARRAYS, _HISTORIES = "manifest.json", "arrays.bin", "histories.bin"
_ALIGNMENT = 64
"""A cache line, which is also the widest vector that a kernel loads."""

Array = NDArray[Any]


class _ArrayFile:
    """Arrays end to end. Equal ones are written once."""

    def __init__(self) -> None:
        self.chunks: list[Array] = []
        self._offsets: dict[str, int] = {}
        self._size = 0

    def place(self, array: Array) -> int:
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        content = xxh3_128_hexdigest(data.data)
        if content not in self._offsets:
            self._offsets[content] = self._size
            self.chunks += data, np.zeros(-len(data) % _ALIGNMENT, np.uint8)
            self._size += len(data) + len(self.chunks[-1])
        return self._offsets[content]


def save(pipeline: Pipeline, folder: str | Path) -> None:
    """Write the files and flush them to disk, the manifest last."""
    check_finite(pipeline)
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    tree, files, arrays = (
        format_2.PIPELINE.pack(pipeline),
        {_ARRAYS: _ArrayFile(), _HISTORIES: _ArrayFile()},
        {},
    )
    for path, parent, key in list(_arrays_in(tree)):
        array, file = parent[key], _HISTORIES if path[0] == "histories" else _ARRAYS
        place = {
            "file": file,
            "offset": files[file].place(array),
            "dtype": array.dtype.str,
            "shape": array.shape,
        }
        arrays["/".join(path)], parent[key] = place, None
    checksums = {
        name: _write(folder / name, (each.data for each in file.chunks)) for name, file in files.items()
    }
    content = {"values": tree, "arrays": arrays}
    manifest = {
        "format": FORMAT,
        "checksums": checksums | {"pipeline": _digest(content)},
        "pipeline": content,
    }
    _write(folder / _MANIFEST, [orjson.dumps(manifest)])


def load(folder: str | Path) -> Pipeline:
    folder = Path(folder)
    try:
        manifest = orjson.loads((folder / _MANIFEST).read_bytes())
        if (number := manifest["format"]) > FORMAT:
            raise ModelError(f"{folder} has model format {number}, which needs a newer Polytaste")
        content = manifest["pipeline"]
        files, checksums = {}, {}
        for name in (_ARRAYS,) if number == 1 else (_ARRAYS, _HISTORIES):
            files[name], checksums[name] = _map(folder / name)
        if manifest["checksums"] != checksums | {"pipeline": _digest(content)}:
            raise ModelError(f"the model in {folder} is damaged: its checksum does not match")
        tree = format_1.to_format_2(content, files[_ARRAYS]) if number == 1 else _with_arrays(content, files)
        pipeline: Pipeline = format_2.PIPELINE.unpack(tree)
    except ModelError:
        raise
    except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
        raise ModelError(f"the model in {folder} is damaged or incomplete: {error}") from error
    return pipeline


def check_finite(pipeline: Pipeline) -> None:
    """Refuse a model that would score with NaN or infinity."""
    arrays = [parent[key] for _, parent, key in _arrays_in(format_2.MODEL.pack(pipeline.model))]
    arrays += [np.array(pipeline.model.ranker.weights)] if pipeline.model.ranker else []
    for array in (*arrays, pipeline.catalogue.vectors.to_array()):
        if array.dtype.kind == "f" and not np.isfinite([array.min(initial=0), array.max(initial=0)]).all():
            raise ModelError("training gave a model that is not finite; raise l2 or lower the learning rate")


def _arrays_in(node: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    """The path of each array in a tree, with the map or list that holds it and its key there."""
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        if isinstance(child, np.ndarray):
            yield (*path, str(key)), node, key
        elif isinstance(child, dict | list):
            yield from _arrays_in(child, (*path, str(key)))


def _with_arrays(content: dict[str, Any], files: dict[str, Array]) -> Any:
    for name, place in content["arrays"].items():
        *parents, key = name.split("/")
        node = content["values"]
        for parent in parents:
            node = node[int(parent) if isinstance(node, list) else parent]
        node[key] = np.ndarray(place["shape"], place["dtype"], files[place["file"]], place["offset"])
    return content["values"]


def _map(path: Path) -> tuple[Array, str]:
    """A file's bytes and their checksum, which is read on the side: only what is used becomes resident."""
    with path.open("rb") as file:
        checksum = hashlib.file_digest(file, xxh3_128).hexdigest()
        # Copy-on-write, since numba compiles a second time for read-only arrays. Nothing writes to them.
        return np.asarray(np.memmap(file, np.uint8, mode="c")), checksum


def _write(path: Path, chunks: Iterable[bytes | memoryview]) -> str:
    """Under another name first: a pipeline that was loaded from `path` may still be mapped from it."""
    checksum, unfinished = xxh3_128(), path.with_suffix(".part")
    with unfinished.open("wb") as file:
        for chunk in chunks:
            file.write(chunk)
            checksum.update(chunk)
        file.flush()
        os.fsync(file.fileno())
    unfinished.replace(path)
    return checksum.hexdigest()


def _digest(tree: object) -> str:
    return xxh3_128_hexdigest(orjson.dumps(tree))
