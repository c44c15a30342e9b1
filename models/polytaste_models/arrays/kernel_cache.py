"""Where compiled kernels are kept, and when they are stale.

A kernel holds a copy of every function and constant that it uses, but numba notices a change only in the
kernel's own file. Here a cached kernel is named after the text of its module and of all that this imports
from Polytaste. The cache only saves time: whatever goes wrong with it, the kernel is compiled instead.
"""

import os
import re
import stat
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core import caching
from xxhash import xxh3_64_hexdigest

# Parsing every module would add a tenth of a second to each start.
_IMPORT = re.compile(r"\n *(?:from (polytaste[\w.]*) import (\([^)]*\)|.*)|import (polytaste[\w.]*))")


def cache_for(function: Callable[..., Any]) -> Any:
    """For a dispatcher. With nowhere to write, each process compiles for itself."""
    try:
        return _Cache(function)
    except RuntimeError:
        return caching.NullCache()


@cache
def _fingerprint(file: Path) -> str:
    """Taken when the module is imported, so it describes the code in memory even if an upgrade follows."""
    reached, waiting = {file}, [file]
    while waiting:
        new = _read(waiting.pop())[1] - reached
        reached |= new
        waiting += new
    return xxh3_64_hexdigest("".join(sorted(_read(each)[0] for each in reached)).encode())


@cache
def _read(file: Path) -> tuple[str, frozenset[Path]]:
    """A file's hash, and the files that it imports."""
    text, modules = file.read_bytes(), []
    for package, names, module in _IMPORT.findall("\n" + text.decode()):
        modules += [module or package, *(f"{package}.{name}" for name in re.findall(r"\w+", names))]
    return xxh3_64_hexdigest(text), frozenset(filter(None, map(_source, modules)))


@cache
def _source(module: str) -> Path | None:
    top, *rest = module.split(".")
    for root in getattr(sys.modules.get(top), "__path__", ()):
        path = Path(root, *rest)
        for file in path / "__init__.py", path.with_suffix(".py"):
            if file.is_file():
                return file
    return None


class _InTemporaryFolder(caching.InTreeCacheLocator):  # type: ignore[misc]
    """The last resort, when neither the installation nor the user's home can be written."""

    def __init__(self, function: Callable[..., Any], file: str) -> None:
        super().__init__(function, file)
        self._subfolder = self.get_suitable_cache_subpath(file)

    def get_cache_path(self) -> str:
        return str(Path(tempfile.gettempdir(), f"polytaste-kernels-{os.getuid()}", self._subfolder))

    def ensure_cache_path(self) -> None:
        if not hasattr(os, "getuid"):
            raise PermissionError("a folder's owner cannot be checked here")
        root = Path(self.get_cache_path()).parent
        root.mkdir(mode=0o700, exist_ok=True)
        found = root.lstat()
        # What is cached gets run, so nobody else may have put it there.
        if found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode) or found.st_mode & 0o022:
            raise PermissionError(f"others can write to {root}")
        super().ensure_cache_path()


class _Files(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = [
        caching.UserProvidedCacheLocator,
        caching.InTreeCacheLocator,
        caching.UserWideCacheLocator,
        _InTemporaryFolder,
    ]

    def __init__(self, function: Callable[..., Any]) -> None:
        self.source = Path(function.__code__.co_filename)
        super().__init__(function)

    def get_filename_base(self, name: str, abiflags: str) -> str:
        """In the name, not the index: numba unpickles a stale index, and renews it before its data."""
        return f"{super().get_filename_base(name, abiflags)}.{_fingerprint(self.source)}"


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Files

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            found = super().load_overload(signature, context)
        # A file that was cut short can raise nearly anything as it is unpickled.
        except Exception:
            with suppress(OSError):
                self.flush()
            return None
        # Two processes that save different signatures at once may choose the same file.
        return found if found and found.signature.args == signature else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)
            source = self._impl.source
            for file in Path(self.cache_path).glob(f"{source.stem}.*.nb[ic]"):
                if _fingerprint(source) not in file.name:
                    file.unlink(missing_ok=True)
