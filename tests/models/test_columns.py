"""Columns against plain lists: every version keeps its content, whichever version is written to next."""

import numpy as np
import pytest

from polytaste_models import Rows
from polytaste_models.arrays.columns import Column, RowColumn, TextColumn, VectorColumn
from polytaste_models.arrays.ids import Ids, PackedIds

WIDTH = 3


def sparse_row(random):
    return (random.integers(0, 3, WIDTH) * random.integers(0, 2, WIDTH)).tolist()


def matrix(rows):
    return np.array(rows, np.float32).reshape(-1, WIDTH)


# For each kind: a random value, the blank, and how values go in, a column grows, and all of it comes out.
KINDS = {
    "dense": (
        lambda random: int(random.integers(9)),
        0,
        np.array,
        Column,
        Column.grown,
        lambda c: c.values.tolist(),
    ),
    "text": (
        lambda random: [None, "", "a", f"é{random.integers(99)}"][random.integers(4)],
        *(None, list, TextColumn.of, TextColumn.grown, TextColumn.to_list),
    ),
    "rows": (
        *(sparse_row, [0] * WIDTH, lambda rows: Rows.from_dense(matrix(rows)), RowColumn.of),
        lambda column, size: column.grown(size, WIDTH),
        lambda column: column.spans.to_rows().to_scipy().toarray().tolist(),
    ),
    "vectors": (
        sparse_row,
        [0] * WIDTH,
        matrix,
        VectorColumn.of,
        VectorColumn.grown,
        lambda c: c.to_array().tolist(),
    ),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", KINDS)
def test_every_version_holds_what_a_copied_list_would(kind, seed):
    draw, blank, given, first, grown, content = KINDS[kind]
    random = np.random.default_rng(seed)
    plain = [draw(random) for _ in range(4)]
    versions = [(first(given(plain)), plain)]
    for _ in range(500):
        column, plain = versions[
            -1 if random.random() < 0.97 else -random.integers(1, min(len(versions), 4) + 1)
        ]
        plain = plain + [blank] * (random.random() < 0.2)
        rows = random.choice(len(plain), random.integers(4), replace=False).astype(np.int32)
        for row in rows:
            plain[row] = draw(random)
        versions.append((grown(column, len(plain)).written(rows, given([plain[row] for row in rows])), plain))
    for column, plain in versions:
        assert content(column) == plain


@pytest.mark.parametrize("seed", range(3))
def test_ids_of_every_version_and_branch(seed):
    random, names = np.random.default_rng(seed), [str(number) for number in range(60)]
    versions = [(Ids.of(["0"]), ["0"])]
    for _ in range(60):
        ids, plain = versions[random.integers(len(versions))]
        more = random.choice(names, 3).tolist()
        versions.append((ids.extended(more), list(dict.fromkeys(plain + more))))
    for ids, plain in versions:
        assert (list(ids), ids[1:], ids[-1]) == (plain, plain[1:], plain[-1])
        assert ids.positions(names).tolist() == [plain.index(name) if name in plain else -1 for name in names]
        assert [name for name in names if name in ids] == sorted(plain, key=int)


def test_packed_ids_tell_apart_names_with_one_hash():
    names = ["", "é", "\ud800", *map(hex, np.random.default_rng(0).integers(2**60, size=200_000))]
    ids = PackedIds.of(names)
    twins = np.flatnonzero(np.diff(ids.hashes) == 0)
    assert len(twins)
    for position in [0, 1, 2, *ids.owners[twins].tolist(), *ids.owners[twins + 1].tolist()]:
        assert (ids.position(names[position]), ids[position]) == (position, names[position])
    kept, left_out = (names[ids.owners[twins[0] + step]] for step in range(2))
    assert left_out not in PackedIds.of([kept])
    assert "a" not in PackedIds.of([])
