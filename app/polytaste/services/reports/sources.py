"""Where an experiment's data and stored models come from."""

from collections.abc import Sequence
from pathlib import Path

from polytaste.services.importing import read_dataset
from polytaste.settings import Settings
from polytaste.store import snapshot, versions
from polytaste.store.database import Database
from polytaste_models import Dataset


def data(settings: Settings, path: Path | None) -> tuple[str, Dataset]:
    """A name for the data, and the data. Files are read without touching the store."""
    if path is not None:
        return path.absolute().name, read_dataset(path)
    with Database.open(settings) as database:
        return "the store", snapshot.read(database)[0]


def models(settings: Settings, names: Sequence[str]) -> list[versions.Model]:
    if not names:
        return []
    with Database.open(settings) as database:
        return [versions.model(database, name) for name in names]
