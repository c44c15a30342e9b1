"""Running the app under uvicorn, in one process or several."""

import gc
import logging
import os
import signal
import socket
import sys
import tempfile
from collections.abc import Callable
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from polytaste import logs, systems
from polytaste.api.app import create_app
from polytaste.api.metrics import SHARED_FOLDER
from polytaste.api.protocol import Protocol
from polytaste.api.service import Service
from polytaste.errors import Unavailable
from polytaste.services.training.isolation import on_parent_exit
from polytaste.settings import Settings

logger = logging.getLogger(__name__)

_OPTIONS: dict[str, Any] = {
    "lifespan": "on",
    "http": Protocol,
    "ws": "none",
    "log_config": None,
    "access_log": False,
    "proxy_headers": False,
    "server_header": False,
    # Load balancers keep an idle connection for a minute, and must never find it closed.
    "timeout_keep_alive": 75,
    "timeout_graceful_shutdown": 20,
}


def free_port(host: str, port: int) -> int:
    """Fail early and plainly if no server can run at this address. Port 0 stands for any free one."""
    systems.require_supported()
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.socket(family) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((host, port))
            return int(probe.getsockname()[1])
    except OSError as error:
        raise Unavailable(f"Cannot listen on {host} port {port}: {error.strerror}.") from error


def exit_on_sigterm() -> None:
    """Make SIGTERM unwind the stack, so that child processes and temporary folders go too."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


class Server(uvicorn.Server):
    def __init__(self, service: Service, host: str, port: int, on_ready: Callable[[], None] | None = None):
        super().__init__(uvicorn.Config(create_app(service), host=host, port=port, **_OPTIONS))
        self._on_ready = on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started and self._on_ready:
            self._on_ready()


def run(service: Service, host: str, port: int, on_ready: Callable[[], None] | None = None) -> None:
    """Serve in this process until a signal stops it."""
    _tune_interpreter()
    Server(service, host, port, on_ready).run()


def run_workers(host: str, port: int, workers: int) -> None:
    """Serve in several processes, which read their settings from the environment."""
    with tempfile.TemporaryDirectory(prefix="polytaste-metrics-") as folder:
        os.environ[SHARED_FOLDER] = folder
        uvicorn.run(f"{__name__}:worker_app", factory=True, host=host, port=port, workers=workers, **_OPTIONS)


def worker_app() -> ASGIApp:
    logs.configure()
    on_parent_exit()
    app = create_app(Service(Settings()))
    _tune_interpreter()
    return app


def _tune_interpreter() -> None:
    # A full collection would walk everything that the imports made, and hold up requests for tens of ms.
    gc.freeze()
    # A replay makes many records and no cycles. At the usual 700, collections take a third of its time.
    gc.set_threshold(10_000)
    # While a thread is busy, the event loop waits this long for each turn; the default is 5 ms.
    sys.setswitchinterval(0.0002)
