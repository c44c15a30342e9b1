"""Finding the primary among a URL's hosts, and setting up a session on it."""

import threading
from contextlib import suppress

import psycopg
from psycopg.errors import ConnectionTimeout

from polytaste.errors import InvalidInput
from polytaste.store.patience import PROMPT, Patience
from polytaste.store.postgresql.connection import Parameters, Silent, Watched

OLDEST_VERSION = 10
"""The first to show that a session is waiting for its client, and the oldest that psycopg supports."""

# With these, each end drops a connection 10 s after the other's machine has vanished.
_IDLE_SECONDS, _PROBE_SECONDS, _PROBES = 4, 2, 3
_UNACKNOWLEDGED_MS = (_IDLE_SECONDS + _PROBE_SECONDS * _PROBES) * 1000

_DEFAULTS = {
    "connect_timeout": int(PROMPT.silence),
    "keepalives_idle": _IDLE_SECONDS,
    "keepalives_interval": _PROBE_SECONDS,
    "keepalives_count": _PROBES,
    "tcp_user_timeout": _UNACKNOWLEDGED_MS,
    "client_encoding": "utf8",
    "application_name": "polytaste",
}

# Each with the version that brought it. A server's own timeouts cannot tell a long import from a dead one.
_SESSION = (
    (OLDEST_VERSION, "statement_timeout = 0"),
    (OLDEST_VERSION, "idle_in_transaction_session_timeout = 0"),
    (14, "idle_session_timeout = 0"),
    (17, "transaction_timeout = 0"),
    (OLDEST_VERSION, f"tcp_keepalives_idle = {_IDLE_SECONDS}"),
    (OLDEST_VERSION, f"tcp_keepalives_interval = {_PROBE_SECONDS}"),
    (OLDEST_VERSION, f"tcp_keepalives_count = {_PROBES}"),
    (12, f"tcp_user_timeout = {_UNACKNOWLEDGED_MS}"),
    # Below version 12, and wherever this is 0, a time would lose its last digit on the way out.
    (OLDEST_VERSION, "extra_float_digits = 3"),
    # At a stricter level, a writer that has waited for its turn fails instead of taking it.
    (OLDEST_VERSION, "default_transaction_isolation = 'read committed'"),
)
_DURABLE = (
    "SELECT set_config('synchronous_commit', 'local', false) "
    "WHERE current_setting('synchronous_commit') = 'off'"
)

# Enough to notice a server that is back on the same network, and short enough to clear a queue of requests.
_SEARCH_WAIT_SECONDS = 0.1


class Hosts:
    """The host that answered last is tried first, so that a vanished one costs its timeout only once."""

    def __init__(self, parameters: Parameters, patience: Patience) -> None:
        self._hosts = _split(_DEFAULTS | parameters)
        self._patience = patience
        self._hurried = False
        self._silent = False
        self._lock = threading.Lock()
        self._search: threading.Thread | None = None

    def connect(self) -> Watched:
        """While the server is silent, a thread waits for it in place of a server's requests."""
        if self._hurried and self._silent:
            self._searching().join(_SEARCH_WAIT_SECONDS)
            if self._silent:
                raise Silent
        connection = self._first_to_answer(hurried=self._hurried)
        self._hurried = self._patience is PROMPT
        return connection

    def open(self, host: Parameters) -> Watched:
        """A session in autocommit mode, which gives up on a silent server by itself."""
        connection = Watched.connect(**host, autocommit=True)
        try:
            connection.host, connection.pid = host, connection.info.backend_pid
            connection.silence_seconds = PROMPT.silence
            version = connection.info.server_version // 10_000
            if version < OLDEST_VERSION:
                found = connection.info.parameter_status("server_version")
                raise InvalidInput(
                    f"Polytaste needs PostgreSQL {OLDEST_VERSION} or later, and this server runs {found}."
                )
            settings = [setting for since, setting in _SESSION if since <= version]
            settings.append(f"lock_timeout = '{self._patience.lock}s'")
            connection.execute("; ".join([*(f"SET {setting}" for setting in settings), _DURABLE]))
        except BaseException:
            connection.close()
            raise
        return connection

    def fell_silent(self, host: Parameters) -> None:
        self._silent = True
        self._hosts = sorted(self._hosts, key=lambda each: each is host)

    def _first_to_answer(self, *, hurried: bool) -> Watched:
        failures: list[psycopg.OperationalError] = []
        silent = False
        for host in self._hosts:
            try:
                connection = self.open(host)
            except (ConnectionTimeout, Silent) as error:
                self.fell_silent(host)
                if hurried:
                    raise
                silent = True
                failures.append(error)
            except psycopg.OperationalError as error:
                failures.append(error)
            else:
                self._silent = False
                self._hosts = sorted(self._hosts, key=lambda each: each is not host)
                connection.autocommit, connection.silence_seconds = False, None
                return connection
        self._silent = silent
        raise psycopg.OperationalError("; ".join(str(error).partition("\n")[0] for error in failures))

    def _searching(self) -> threading.Thread:
        def search() -> None:
            with suppress(psycopg.Error):
                self._first_to_answer(hurried=False).close()

        with self._lock:
            if self._search is None or not self._search.is_alive():
                self._search = threading.Thread(target=search, name="polytaste-search", daemon=True)
                self._search.start()
            return self._search


def _split(parameters: Parameters) -> list[Parameters]:
    lists = {
        name: str(parameters[name]).split(",") for name in ("host", "hostaddr", "port") if name in parameters
    }
    count = max(map(len, lists.values()), default=1)
    if count == 1:
        return [parameters]
    if any(len(values) != count for values in lists.values()):
        raise InvalidInput("POLYTASTE_DATABASE_URL must give one port, or one for each host.")
    common = {"target_session_attrs": "read-write"} | parameters
    return [common | {name: values[at] for name, values in lists.items()} for at in range(count)]
