"""The models that a server answers from, and how they follow the store."""

import logging
import threading
import time
from collections.abc import Mapping
from contextlib import suppress

from threadpoolctl import threadpool_limits

from polytaste.errors import NotFound, PolytasteError, Unavailable
from polytaste.services.serving.live import LiveModel
from polytaste.settings import Settings
from polytaste.store import artifacts, changes, versions
from polytaste.store.changes import Change
from polytaste.store.database import Database
from polytaste.store.versions import Live, Version
from polytaste_models import ModelError, Pipeline
from polytaste_models.warmup import warm

_RETRY_SECONDS = 5

logger = logging.getLogger(__name__)


class Serving:
    """`model` reads memory only. Every other method may block, and belongs off the event loop."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self.models: Mapping[str, LiveModel] = {}
        """Replaced whole and never changed, so that requests need no lock."""
        self.database_up = True
        self._settings = settings
        self._database = database
        self._loading = threading.Lock()
        self._swapping = threading.Lock()
        self._active: Mapping[str, Live] = {}
        self._active_as_of = -1
        self._retry_at: dict[str, float] = {}

    def model(self, name: str) -> LiveModel:
        found = self.models.get(name)
        if found is not None:
            return found
        if name in self._active:
            raise Unavailable(f"The model {name!r} is not loaded yet. If this lasts, the log says why.")
        raise _missing(name, self._active)

    def take(self, change: Change | None) -> None:
        """Show a write of this process at once."""
        if change is None:
            return
        with self._swapping:
            for model in self.models.values():
                # The write is durable. If the log is out of reach now, `follow` brings it in later.
                with suppress(Unavailable):
                    model.take(change)

    def follow(self) -> None:
        """Take in the events, items and erasures that other processes have written."""
        try:
            head = changes.head(self._database)
            for model in self.models.values():
                if model.position < head:
                    model.catch_up()
        except Unavailable:
            self.database_up = False
            raise
        self.database_up = True

    def refresh(self) -> None:
        """Serve each model's active version. Until one is loaded and warm, the version before it serves."""
        with self._loading:
            reached = {name: model.position for name, model in self.models.items()}
            head = changes.head(self._database)
            if moved := head != self._active_as_of:
                self._active, self._active_as_of = versions.active(self._database), head
            # A log that has become shorter belongs to a database that was restored from a backup.
            self.models = {
                name: model
                for name, model in self.models.items()
                if name in self._active and reached[name] <= head
            }
            for name, live in self._active.items():
                current = self.models.get(name)
                if current is not None:
                    current.set_defaults(live)
                if current is None or current.source.folder != live.version.folder:
                    self._replace(live)
            if moved:
                in_use = [live.version for live in self._active.values()]
                in_use += [each.source for each in self.models.values()]
                artifacts.trim_cache(self._settings, {version.folder for version in in_use})

    def _replace(self, live: Live) -> None:
        name = live.version.model
        if self._install(live, live.version) or name in self.models:
            return
        history = next((each.versions for each in versions.models(self._database) if each.name == name), [])
        for older in history:
            if older.number < live.version.number and self._install(live, older):
                return

    def _install(self, live: Live, version: Version) -> bool:
        if time.monotonic() < self._retry_at.get(version.folder, 0):
            return False
        about = {"model": version.model, "version": version.number}
        try:
            pipeline = artifacts.load(self._settings, version.folder)
            warm(pipeline)
        except Exception as error:
            self._retry_at[version.folder] = time.monotonic() + _RETRY_SECONDS
            unexpected = not isinstance(error, ModelError | PolytasteError)
            logger.error("Cannot load a version: %s", error, extra=about, exc_info=unexpected)
            return False
        # A request's products are too small to share out, and idle BLAS threads spin on others' cores.
        threadpool_limits(1, user_api="blas")
        model = _up_to_date(self._database, live, version, pipeline)
        # A write acknowledged during that replay reached only the old version. Holding back further
        # acknowledgements for this last, short step keeps it from vanishing at the swap.
        with self._swapping:
            model.catch_up()
            self.models = {**self.models, version.model: model}
        logger.info("Serving a version", extra=about)
        return True


def load_active(settings: Settings, database: Database, name: str) -> LiveModel:
    """One model as it stands now, for a process that answers once."""
    active = versions.active(database)
    if name not in active:
        raise _missing(name, active)
    live = active[name]
    return _up_to_date(database, live, live.version, artifacts.load(settings, live.version.folder))


def _up_to_date(database: Database, live: Live, version: Version, pipeline: Pipeline) -> LiveModel:
    model = LiveModel(database, version, pipeline)
    model.set_defaults(live)
    model.catch_up()
    return model


def _missing(name: str, trained: Mapping[str, Live]) -> PolytasteError:
    if not trained and name == "default":
        return Unavailable("No model is trained yet. Run `polytaste train`, or POST /v1/admin/train.")
    known = ", ".join(sorted(trained)) or "none"
    return NotFound(f"There is no model {name!r}. Trained models: {known}.", field="model")
