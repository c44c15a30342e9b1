"""The saved scenarios, as a server holds them: read once, and followed by their times of writing."""

import threading
from collections.abc import Mapping
from typing import NamedTuple

from pydantic import ValidationError

from polytaste.api.schemas.shelves import ScenarioBody, ScenarioParams
from polytaste.errors import InvalidInput, NotFound
from polytaste.store import scenarios
from polytaste.store.database import Database


class _Saved(NamedTuple):
    updated: float
    params: ScenarioParams | None
    """None for a definition that is not valid, as one from an edited export can be."""


class Scenarios:
    def __init__(self, database: Database) -> None:
        self._database, self._lock = database, threading.Lock()
        self._saved: Mapping[str, _Saved] = {}

    def params(self, name: str) -> ScenarioParams:
        if (saved := self._saved.get(name)) is None:
            raise missing(name)
        if saved.params is None:
            raise InvalidInput(
                f"The stored scenario {name!r} is not valid. Write it again.", field="scenario"
            )
        return saved.params

    def refresh(self) -> None:
        with self._lock, self._database.read() as connection:
            times = scenarios.times(connection)
            kept = {name: each for name, each in self._saved.items() if times.get(name) == each.updated}
            if len(kept) < len(times):
                new = scenarios.read(connection, times.keys() - kept.keys())
                kept |= {name: _Saved(times[name], _params(definition)) for name, definition in new.items()}
            self._saved = kept


def missing(name: str) -> NotFound:
    return NotFound(f"There is no scenario {name!r}.", field="scenario")


def _params(definition: scenarios.Definition) -> ScenarioParams | None:
    try:
        return ScenarioBody.model_validate(definition).params
    except ValidationError:
        return None
