"""Recognising a folder or zip by its files: a published data set, or an export."""

import re
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter, ValidationError

from polytaste.errors import InvalidInput
from polytaste.services import exporting
from polytaste.services.importing import parquet, queries, tables, workbooks
from polytaste.services.importing.files import File, Source
from polytaste.services.importing.headers import ALIASES, EVENTS, ITEMS, USERS, Kind
from polytaste.services.importing.workspace import Table, Workspace, explain, quote
from polytaste.store.ratings import StoreScale

_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", *parquet.SUFFIXES, *workbooks.SUFFIXES)
_STEMS = ("events.", "items.")
_RATING_COLUMNS = ("user_id", "item_id", "rating", "timestamp")
_GENRE_FLAGS = (
    "unknown", "Action", "Adventure", "Animation", "Children's", "Comedy", "Crime", "Documentary", "Drama",
    "Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance", "Sci-Fi", "Thriller", "War", "Western",
)  # fmt: skip

_MAX_JSON_BYTES = 50_000_000
"""Of an export's manifest or scenarios, which are read whole."""

Parsed = TypeVar("Parsed")
Files = Mapping[str, File]


@dataclass(frozen=True)
class Loaded:
    source: str
    events: Table | None
    items: Table | None
    event_type: str | None = None
    exported_scale: StoreScale | None = None
    users: Table | None = None
    aliases: Table | None = None
    scenarios: Mapping[str, dict[str, Any]] = field(default_factory=dict)


def load(space: Workspace) -> Loaded:
    """The tables that the request names."""
    request = space.request
    if request.path is None:
        return _own_tables(space, request.events, request.items)
    if not request.path.exists():
        raise InvalidInput(f"Cannot read {request.path}: No such file or directory.")
    if request.path.suffix.lower() in parquet.SUFFIXES or (
        request.path.is_file() and request.path.suffix.lower() != ".zip"
    ):
        return _own_tables(space, request.path, None)
    with _folders(request.path) as folders:
        for folder, files in folders:
            for needed, reader in _LAYOUTS:
                if needed[0] in files:
                    if missing := [name for name in needed if name not in files]:
                        raise InvalidInput(
                            f"{request.path.name} has {needed[0]} but lacks {', '.join(missing)}."
                        )
                    return reader(space, files)
            events, items = ([f for name, f in files.items() if name.startswith(stem)] for stem in _STEMS)
            if max(len(events), len(items)) == 1:
                return _own_tables(space, next(iter(events), None), next(iter(items), None))
            found = [file for file in files.values() if Source(file).suffix in _TABLE_SUFFIXES]
            if _are_parts(folder, found):
                return _own_tables(space, folder, None)
            if len(found) == 1:
                return _own_tables(space, found[0], None)
    raise InvalidInput(
        f"{request.path.name or request.path} is not a MovieLens, MovieTweetings or HetRec Last.fm data set, "
        "nor an export. Name your own tables with --events FILE and --items FILE."
    )


@contextmanager
def _folders(path: Path) -> Iterator[list[tuple[File, Files]]]:
    """The files at the top, then those in its only subfolder, which is how archives usually unpack."""
    with ExitStack() as stack:
        try:
            top: File = path if path.is_dir() else zipfile.Path(stack.enter_context(zipfile.ZipFile(path)))
            inner = [
                entry for entry in top.iterdir() if entry.is_dir() and not entry.name.startswith(("__", "."))
            ]
            folders = [top, *inner] if len(inner) == 1 else [top]
            found: list[tuple[File, Files]] = [
                (folder, {f.name.lower(): f for f in folder.iterdir() if _is_table(f)}) for folder in folders
            ]
        except (OSError, zipfile.BadZipFile) as error:
            raise InvalidInput(f"Cannot read {path.name}: {error}.") from error
        yield found


def _is_table(entry: File) -> bool:
    return entry.is_file() or (Source(entry).suffix in parquet.SUFFIXES and entry.name.startswith(_STEMS))


def _are_parts(folder: File, found: list[File]) -> bool:
    """Whether a folder is one table: partitions, or Parquet files whose names differ only by numbers."""
    if any(entry.is_dir() and "=" in entry.name for entry in folder.iterdir()):
        return True
    stems = {re.split(r"\d", file.name)[0] for file in found}
    return (
        len(stems) == 1 and all(Source(file).suffix in parquet.SUFFIXES for file in found) and len(found) > 1
    )


def _own_tables(space: Workspace, events: File | None, items: File | None) -> Loaded:
    request = space.request

    def table(file: File | None, query: str | None, what: str, kind: Kind) -> Table | None:
        if query is not None:
            return tables.load(space, queries.fetch(space, query, what), kind)
        return None if file is None else tables.load(space, Source(file, request.encoding), kind)

    # Which of the items' columns are attributes depends on the users'.
    users = table(request.users, request.users_query, "users", USERS)
    loaded = Loaded(
        "tables",
        table(events, request.events_query, "events", EVENTS),
        table(items, request.items_query, "items", ITEMS),
        users=users,
    )
    if events is not None and loaded.events is not None and loaded.events.exported:
        return _with_the_rest(space, replace(loaded, source="export"), cast(File, events.parent))
    return loaded


def _with_the_rest(space: Workspace, loaded: Loaded, folder: File) -> Loaded:
    """An export's rating scale and, if it is imported as a whole, the other files in its manifest."""
    if not (folder / exporting.MANIFEST).is_file():
        return loaded
    manifest = _json(Source(folder / exporting.MANIFEST), TypeAdapter(exporting.Manifest))
    loaded = replace(loaded, exported_scale=manifest.scale)
    if space.request.path is None or space.request.path.name == exporting.EVENTS:
        return loaded

    def source(name: str, count: int | None) -> Source | None:
        if count and not (folder / name).is_file():
            space.notes.append(f"The export lacks its {name}.")
        return Source(folder / name) if count and (folder / name).is_file() else None

    users, aliases = source(exporting.USERS, manifest.users), source(exporting.ALIASES, manifest.aliases)
    scenarios = source(exporting.SCENARIOS, manifest.scenarios)
    return replace(
        loaded,
        scenarios=_json(scenarios, TypeAdapter(dict[str, dict[str, Any]])) if scenarios else {},
        users=tables.load(space, users, USERS) if users else None,
        aliases=tables.load(space, aliases, ALIASES) if aliases else None,
    )


def _json(source: Source, form: TypeAdapter[Parsed]) -> Parsed:
    with source.bytes() as stream:
        try:
            return form.validate_json(stream.read(_MAX_JSON_BYTES))
        except ValidationError as error:
            raise InvalidInput(
                f"{source.label} is damaged or from a newer Polytaste: {explain(error)}."
            ) from None


def _movielens_csv(space: Workspace, files: Files) -> Loaded:
    return replace(_own_tables(space, files["ratings.csv"], files["movies.csv"]), source="MovieLens")


def _movielens_dat(space: Workspace, files: Files) -> Loaded:
    ratings = Source(files["ratings.dat"], delimiter="::", header=_RATING_COLUMNS, quoted=False)
    movies = replace(ratings, file=files["movies.dat"], header=("item_id", "title", "genres"))
    events = tables.load(space, ratings, EVENTS)
    # MovieTweetings borrows the layout of MovieLens 1M, but has IMDb's ids and is written in UTF-8, like 10M.
    tweets = space.one(f"SELECT min(length({events.cell('item')})) >= 7 FROM {events.name}")[0]
    encoding = "utf-8" if tweets or "tags.dat" in files else "latin-1"
    items = tables.load(space, replace(movies, encoding=encoding), ITEMS)
    return Loaded("MovieTweetings" if tweets else "MovieLens", events, items)


def _movielens_100k(space: Workspace, files: Files) -> Loaded:
    events = tables.load(space, Source(files["u.data"], delimiter="\t", header=_RATING_COLUMNS), EVENTS)
    header = ("item_id", "title", "release date", "video release date", "URL", *_GENRE_FLAGS)
    genres = _GENRE_FLAGS[1:]
    flags = [("item", "item_id"), ("title", "title"), *(("categories", genre) for genre in genres)]
    movies = _fixed(space, Source(files["u.item"], "latin-1", "|", header, quoted=False), flags)
    names = [
        f"if({cell} = '1', {quote(genre)}, NULL)"
        for cell, genre in zip(movies.cells("categories"), genres, strict=True)
    ]
    query = f"SELECT c0, c1, concat_ws('|', {', '.join(names)}) FROM {movies.name} ORDER BY rowid"
    return Loaded("MovieLens", events, _reshaped(space, movies, query))


def _lastfm(space: Workspace, files: Files) -> Loaded:
    def source(name: str, encoding: str = "utf-8") -> Source:
        return Source(files[name], encoding, "\t", quoted=False)

    plays = tables.load(space, source("user_artists.dat"), EVENTS)
    artists = _fixed(space, source("artists.dat"), [("item", "id"), ("title", "name")])
    tags = _fixed(space, source("tags.dat", "latin-1"), [("item", "tagID"), ("title", "tagValue")])
    tagged = _fixed(space, source("user_taggedartists.dat"), [("item", "artistID"), ("categories", "tagID")])
    # A tag weighs as much as the number of listeners who gave it to the artist.
    query = f"""
        WITH counted AS (
            SELECT vote.{tagged.cell("item")} AS artist_id, {tags.name}.{tags.cell("title")} AS tag,
                count(*) AS votes
            FROM {tagged.name} AS vote
            JOIN {tags.name} ON vote.{tagged.cell("categories")} = {tags.name}.{tags.cell("item")}
            WHERE tag IS NOT NULL GROUP BY ALL
        ), weighted AS (
            SELECT artist_id, to_json(map_from_entries(list((tag, votes) ORDER BY votes DESC, tag))) AS tags
            FROM counted GROUP BY artist_id
        )
        SELECT {artists.cell("item")}, {artists.cell("title")}, tags
        FROM {artists.name} AS artist LEFT JOIN weighted ON artist_id = {artists.cell("item")}
        ORDER BY artist.rowid"""
    return Loaded("HetRec Last.fm", plays, _reshaped(space, artists, query), event_type="play")


def _fixed(space: Workspace, source: Source, columns: list[tuple[str, str]]) -> Table:
    """A side table, whose columns are known."""
    kind = Kind(("item",), dict.fromkeys((role for role, _ in columns), ()))
    return tables.load(replace(space, request=replace(space.request, columns=columns)), source, kind)


def _reshaped(space: Workspace, table: Table, query: str) -> Table:
    """The same rows as (item, title, categories)."""
    name = space.new_name()
    space.db.execute(f"CREATE TABLE {name} (c0 VARCHAR, c1 VARCHAR, c2 VARCHAR); INSERT INTO {name} {query}")
    roles = {"item": [0], "title": [1], "categories": [2]}
    return replace(table, name=name, header=("item_id", "title", "categories"), roles=roles)


_LAYOUTS: tuple[tuple[tuple[str, ...], Callable[[Workspace, Files], Loaded]], ...] = (
    (("ratings.dat", "movies.dat"), _movielens_dat),
    (("ratings.csv", "movies.csv"), _movielens_csv),
    (("u.data", "u.item"), _movielens_100k),
    (("user_artists.dat", "artists.dat", "tags.dat", "user_taggedartists.dat"), _lastfm),
)
