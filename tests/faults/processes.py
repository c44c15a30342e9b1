"""Real processes on loopback, for tests that start and kill them."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

KEY = "a-key-for-tests-0123456789"
ROOT = Path(__file__).parents[2]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def until(condition, seconds=180, pause=0.05):
    """The first true value of `condition()`. The limit allows for compiling kernels on a busy machine."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(pause)
    return value


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Service:
    """A command that runs for the length of a `with` block, and can be killed and started again in it."""

    def __init__(self, *command, log=None, **options):
        self.command, self.log, self.options = [str(word) for word in command], log, options

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with Path(self.log or os.devnull).open("ab") as output:
            self.process = psutil.Popen(self.command, stdout=output, stderr=output, **self.options)

    def family(self):
        with suppress(psutil.NoSuchProcess):
            return [self.process, *self.process.children(recursive=True)]
        return []

    @contextmanager
    def paused(self):
        """SIGSTOP for the process and all that it has started, as when its machine freezes."""
        self.process.suspend()
        family = self.family()
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.suspend()
        try:
            yield
        finally:
            for member in reversed(family):
                with suppress(psutil.NoSuchProcess):
                    member.resume()

    def kill(self):
        """SIGKILL for the process and all that it has started."""
        with suppress(psutil.NoSuchProcess):
            self.process.suspend()
        family = self.family()
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        self.process.wait()
        until(lambda: all(map(gone, family)))


def command(*arguments):
    return [str(Path(sys.executable).with_name("polytaste")), *map(str, arguments)]


def environment(settings):
    """The variables that give another process these settings, and a known admin key."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("POLYTASTE_")}
    given = settings.model_dump(exclude_defaults=True)
    named = {f"POLYTASTE_{name.upper()}": str(value) for name, value in given.items()}
    return {**inherited, **named, "POLYTASTE_ADMIN_KEY": KEY}


def polytaste(settings, *arguments):
    """A long-running Polytaste command. It logs to a file beside its home."""
    log = settings.home.with_name(f"{settings.home.name}-{arguments[0]}.log")
    return Service(*command(*arguments), env=environment(settings), log=log)


def run(settings, *arguments, **options):
    return subprocess.run(
        command(*arguments), env=environment(settings), capture_output=True, text=True, **options
    )


def client(port):
    headers = {"Authorization": f"Bearer {KEY}"}
    return httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=30, trust_env=False)


def ready(http):
    try:
        return http.get("/readyz").status_code == 200
    except httpx.TransportError:
        return False
