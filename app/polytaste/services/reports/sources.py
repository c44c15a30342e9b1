"""Where an experiment's data and stored models come from."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from polytaste.services.importing import parse_options, read_dataset
from polytaste.settings import Settings
from polytaste.store import snapshot, versions
from polytaste.store.database import Database
from polytaste_models import Dataset


def data(
    settings: Settings, path: Path | None, reading: Mapping[str, Any] | None = None
) -> tuple[str, Dataset]:
    """A name for the data, and the data. Files are read as `reading` says, without touching the store."""
    if path is not None:
        return path.absolute().name, read_dataset(path, **parse_options(reading or {}))
    with Database.open(settings) as database:
        return "the store", snapshot.read(database)[0]


def models(settings: Settings, names: Sequence[str]) -> list[versions.Model]:
    if not names:
        return []
    with Database.open(settings) as database:
        return [versions.model(database, name) for name in names]
