"""Temporary folders for users' data, which must not outlive the work that they are for.

A folder goes when its block ends, also at SIGTERM. That of a killed process goes when the next is made.
"""

import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

IMPORT, UPLOAD, EXPORT = "polytaste-import-", "polytaste-upload-", ".export-"

_LOCK = ".lock"
_LOCKED = ".locked"
"""Made once the lock is held, so that a folder is never taken for a leftover while it is being set up."""
_UNLOCKED_FOR_SECONDS = 86_400
"""Release 0.1.0 locked nothing. No import of its runs for so long without writing."""
_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def folder(prefix: str, parent: Path | None = None) -> Iterator[Path]:
    """A private folder in `parent`, or else in the system's place for them."""
    for kind in {prefix} if parent else {prefix, IMPORT, UPLOAD}:
        for left in (parent or Path(tempfile.gettempdir())).glob(f"{kind}*"):
            _remove_if_abandoned(left)
    with (
        _unwinding_at_signals(),
        tempfile.TemporaryDirectory(prefix=prefix, dir=parent) as name,
        FileLock(Path(name, _LOCK), thread_local=False),
    ):
        Path(name, _LOCKED).touch()
        (inner := Path(name, "files")).mkdir()
        yield inner


def _remove_if_abandoned(path: Path) -> None:
    # A lock that is held raises `Timeout`, which is an `OSError`, as does another user's folder.
    with suppress(OSError):
        if path.is_symlink():
            return
        if (path / _LOCKED).exists():
            FileLock(path / _LOCK, blocking=False).acquire().lock.release()
        elif time.time() - path.stat().st_mtime < _UNLOCKED_FOR_SECONDS:
            return
        shutil.rmtree(path)


@contextmanager
def _unwinding_at_signals() -> Iterator[None]:
    """Put off a signal that would end the process until the block has cleaned up after itself."""
    is_main = threading.current_thread() is threading.main_thread()
    fatal = [number for number in _ENDING_SIGNALS if is_main and signal.getsignal(number) == signal.SIG_DFL]
    received: list[int] = []

    def unwind(number: int, _frame: object) -> None:
        received.append(number)
        if len(received) == 1:
            raise SystemExit(128 + number)

    for number in fatal:
        signal.signal(number, unwind)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
