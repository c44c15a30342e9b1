"""Everything that one server process holds, and the threads that keep it current."""

import logging
import threading
from collections.abc import Callable

from polytaste.api.access_log import AccessLog
from polytaste.api.asking import Asked, settle
from polytaste.api.metrics import Metrics
from polytaste.api.scenarios import Scenarios
from polytaste.api.schemas.requests import ListOptions
from polytaste.errors import Unavailable
from polytaste.services.keys import Keys
from polytaste.services.serving import Serving
from polytaste.settings import Settings
from polytaste.store.database import Database
from polytaste.store.patience import PROMPT
from polytaste.store.scrubbing import Scrubber

_POLL_SECONDS = 0.2
_KEY_POLL_SECONDS = 0.9
_UPKEEP_SECONDS = 0.5
_FIRST_LOAD_SECONDS = 30

logger = logging.getLogger(__name__)


class Service:
    def __init__(self, settings: Settings, *, open_reads: bool = False) -> None:
        self.settings = settings
        self.open_reads = open_reads
        self.database = Database.open(settings, PROMPT)
        self.keys = Keys(settings, self.database)
        self.serving = Serving(settings, self.database)
        self.scenarios = Scenarios(self.database)
        self.metrics = Metrics(self.serving)
        self.access_log = AccessLog() if settings.access_log else None
        self._closing = threading.Event()
        self._threads: list[threading.Thread] = []

    def ask(self, *layers: ListOptions) -> Asked:
        """What a request's parameters come to, with their scenarios."""
        options, steering = settle(self.scenarios, layers)
        return Asked(self.serving.model(options.model).view, options, steering)

    def start(self) -> None:
        """Return once the models are loaded, so that a new worker takes no request that it would fail.

        A load that takes over half a minute goes on behind `/readyz`, and `/healthz` answers meanwhile.
        """
        # Loading has a thread of its own: others' writes must go on arriving while a version warms.
        loaded = self._repeat(self.serving.refresh, _POLL_SECONDS)
        self._repeat(self.serving.follow, _POLL_SECONDS)
        saved = self._repeat(self.scenarios.refresh, _POLL_SECONDS)
        self._repeat(self.keys.refresh, _KEY_POLL_SECONDS)
        self._repeat(self.serving.check, _UPKEEP_SECONDS)
        if self.database.is_sqlite:
            self._repeat(Scrubber(self.database).scrub, _UPKEEP_SECONDS)
        loaded.wait(_FIRST_LOAD_SECONDS)
        saved.wait(_FIRST_LOAD_SECONDS)

    def close(self) -> None:
        self._closing.set()
        for thread in self._threads:
            thread.join(timeout=2)
        if self.access_log:
            self.access_log.flush()
        self.database.close()

    def _repeat(self, step: Callable[[], None], seconds: float) -> threading.Event:
        """Run `step` in a thread until the service closes. The event is set after its first run."""
        ran = threading.Event()

        def run() -> None:
            failing = False
            while not self._closing.is_set():
                try:
                    step()
                    failing = False
                except Exception as error:
                    if not failing:
                        unexpected = not isinstance(error, Unavailable)
                        logger.error("%s failed: %s", step.__qualname__, error, exc_info=unexpected)
                    failing = True
                ran.set()
                self._closing.wait(seconds)

        self._threads.append(threading.Thread(target=run, name=step.__qualname__, daemon=True))
        self._threads[-1].start()
        return ran
