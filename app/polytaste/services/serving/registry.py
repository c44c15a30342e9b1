"""The models that a server answers from, and how they follow the store."""

import logging
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from threadpoolctl import threadpool_limits

from polytaste.errors import NotFound, PolytasteError, Unavailable
from polytaste.services.serving.live import LiveModel
from polytaste.settings import Settings
from polytaste.store import artifacts, changes, versions
from polytaste.store.changes import Change, Diverged, Point
from polytaste.store.database import Database
from polytaste.store.versions import Live, Version
from polytaste_models import ModelError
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
        self._swapping = threading.RLock()
        self._active: Mapping[str, Live] = {}
        self._active_as_of: Point | None = None
        self._withdrawn = False
        self._retry_at: dict[str, float] = {}

    def model(self, name: str) -> LiveModel:
        found = self.models.get(name)
        if found is not None:
            return found
        if name in self._active:
            raise Unavailable(f"The model {name!r} is not loaded yet. If this lasts, the log says why.")
        raise _missing(name, self._active)

    def take(self, change: Change | None) -> None:
        """Show a write of this process at once. None is a write that found the store as it wanted it."""
        # The write is durable. If the log is out of reach now, `follow` brings it in later.
        if change is None:
            with suppress(Unavailable):
                self.follow()
        else:
            with self._swapping:
                for model in self.models.values():
                    with suppress(Unavailable), self._withdrawing(model):
                        model.take(change)
        # An outdated model may differ from the store in the very thing that this write left as it was.
        outdated = any(model.outdated for model in self.models.values())
        if self._withdrawn or (outdated and not (change and change.events)):
            with suppress(Unavailable):
                self.refresh()

    def follow(self) -> None:
        """Take in the events, items and erasures that other processes have written."""
        tip = changes.tip(self._database)
        for model in self.models.values():
            if model.trail.end != tip:
                with self._withdrawing(model):
                    model.catch_up()

    def check(self) -> None:
        """Keep `database_up` true to what a write would meet."""
        try:
            self._database.check()
        except Unavailable:
            self.database_up = False
            raise
        self.database_up = True

    def refresh(self) -> None:
        """Serve each model's active version. Until one is loaded and warm, the version before it serves."""
        with self._loading:
            withdrawn = self._withdrawn
            tip = changes.tip(self._database)
            if moved := tip != self._active_as_of:
                self._active, self._active_as_of = versions.active(self._database), tip
            for name, model in self.models.items():
                if name not in self._active:
                    self._remove(model)
            for name, live in self._active.items():
                current = self.models.get(name)
                if current is not None:
                    current.set_defaults(live)
                if current is None or current.outdated or current.source.folder != live.version.folder:
                    self._replace(live)
            if withdrawn:
                self._withdrawn = False
            if moved:
                in_use = [live.version for live in self._active.values()]
                in_use += [each.source for each in self.models.values()]
                artifacts.trim_cache(self._settings, {version.folder for version in in_use})

    @contextmanager
    def _withdrawing(self, model: LiveModel) -> Iterator[None]:
        """Stop serving a version whose snapshot the log has lost: nothing tells which erasures it lacks."""
        try:
            yield
        except Diverged:
            self._withdrawn = True
            self._remove(model)

    def _remove(self, model: LiveModel) -> None:
        with self._swapping:
            self.models = {name: each for name, each in self.models.items() if each is not model}

    def _replace(self, live: Live) -> None:
        name = live.version.model
        if self._install(live, live.version):
            return
        current = self.models.get(name)
        if current is not None and (not current.outdated or self._install(live, current.source)):
            return
        for older in self._kept(name):
            if older.number < live.version.number and self._install(live, older):
                return

    def _kept(self, name: str) -> list[Version]:
        return next((each.versions for each in versions.models(self._database) if each.name == name), [])

    def _install(self, live: Live, version: Version) -> bool:
        if time.monotonic() < self._retry_at.get(version.folder, 0):
            return False
        try:
            pipeline = artifacts.load(self._settings, version.folder)
            warm(pipeline)
        except Exception as error:
            self._put_off(version, error)
            return False
        try:
            model = LiveModel(self._database, version, pipeline)
        except Diverged as error:
            self._put_off(version, error)
            return False
        # A request's products are too small to share out, and idle BLAS threads spin on others' cores.
        threadpool_limits(1, user_api="blas")
        # The pointer may have been read before a failover, from a log that the model's trail is not in.
        if all(kept.folder != version.folder for kept in self._kept(version.model)):
            return False
        view = _bring_up(model, live).view
        # The first count reads every event, and the first visitor should not wait for it.
        view.popularity.count(view.pipeline, None, None)
        if view.trends:
            view.trends.count(None)
        # A write acknowledged during that replay reached only the old version. Holding back further
        # acknowledgements for this last, short step keeps it from vanishing at the swap.
        with self._swapping:
            model.catch_up()
            self.models = {**self.models, version.model: model}
        logger.info("Serving a version", extra=_about(version))
        return True

    def _put_off(self, version: Version, error: Exception) -> None:
        self._retry_at[version.folder] = time.monotonic() + _RETRY_SECONDS
        unexpected = not isinstance(error, ModelError | PolytasteError)
        logger.error("Cannot load a version: %s", error, extra=_about(version), exc_info=unexpected)


def load_active(settings: Settings, database: Database, name: str) -> LiveModel:
    """One model as it stands now, for a process that answers once."""
    active = versions.active(database)
    if name not in active:
        raise _missing(name, active)
    live = active[name]
    model = LiveModel(database, live.version, artifacts.load(settings, live.version.folder))
    return _bring_up(model, live)


def _bring_up(model: LiveModel, live: Live) -> LiveModel:
    model.set_defaults(live)
    model.catch_up()
    return model


def _about(version: Version) -> dict[str, object]:
    return {"model": version.model, "version": version.number}


def _missing(name: str, trained: Mapping[str, Live]) -> PolytasteError:
    if not trained and name == "default":
        return Unavailable("No model is trained yet. Run `polytaste train`, or POST /v1/admin/train.")
    known = ", ".join(sorted(trained)) or "none"
    return NotFound(f"There is no model {name!r}. Trained models: {known}.", field="model")
