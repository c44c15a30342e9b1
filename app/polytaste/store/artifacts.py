"""Model files, in a local folder or at any fsspec URL.

A folder is written once and never changed. It means nothing until a row of `model_versions` names it,
so no reader can meet a half-written one. Remote folders are copied here, because serving maps them.
"""

import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

import fsspec
from filelock import FileLock
from fsspec.implementations.local import LocalFileSystem

import polytaste_models
from polytaste.errors import InvalidInput, PolytasteError, Unavailable
from polytaste.settings import Settings
from polytaste.store import disk
from polytaste_models.errors import ModelError

if TYPE_CHECKING:
    from polytaste_models import Pipeline


def write(settings: Settings, folder: str, pipeline: "Pipeline") -> int:
    """Store a model, read it back, and return its size in bytes. A failure leaves no file behind."""
    system, path = _locate(settings, folder)
    try:
        with _faults("write"):
            if isinstance(system, LocalFileSystem):
                size = _save(pipeline, Path(path))
                # The database's pointer survives a power cut, so the names in these folders must as well.
                disk.flush(Path(path))
                disk.flush(Path(path).parent)
            else:
                with _staging(settings) as local:
                    size = _save(pipeline, local)
                    # An object store's paths start with a bucket, which this call would create.
                    if path.startswith("/"):
                        system.makedirs(path, exist_ok=True)
                    for file in local.iterdir():
                        system.put_file(str(file), f"{path}/{file.name}")
        verify(settings, folder)
    except BaseException:
        with suppress(Unavailable):
            remove(settings, folder)
        raise
    return size


def verify(settings: Settings, folder: str) -> "Pipeline":
    """The model as it is stored, never a cached copy. Raises `ModelError` if it is damaged or missing."""
    system, path = _locate(settings, folder)
    with _faults("read"):
        if isinstance(system, LocalFileSystem):
            return polytaste_models.load(Path(path))
        # A mapping outlives the removal of its file.
        with _staging(settings) as local:
            _download(system, path, local)
            return polytaste_models.load(local)


def load(settings: Settings, folder: str) -> "Pipeline":
    """Map a version for serving. The processes of one machine share one copy, on disk and in memory."""
    system, path = _locate(settings, folder)
    if isinstance(system, LocalFileSystem):
        return verify(settings, folder)
    cached = _cache(settings) / folder
    with _faults("read"), _staging(settings) as local:
        with suppress(ModelError):
            return polytaste_models.load(cached)
        # The copy is missing or damaged.
        shutil.rmtree(cached, ignore_errors=True)
        _download(system, path, local)
        cached.parent.mkdir(mode=0o700, exist_ok=True)
        return polytaste_models.load(local.rename(cached))


def trim_cache(settings: Settings, served: Collection[str]) -> None:
    """Delete this machine's copies of remote versions, other than the folders that are served."""
    for copy in _cache(settings).glob("*"):
        if copy.name not in served:
            shutil.rmtree(copy, ignore_errors=True)


def remove(settings: Settings, folder: str) -> None:
    system, path = _locate(settings, folder)
    with _faults("delete"):
        with suppress(FileNotFoundError):
            system.rm(path, recursive=True)
        # S3 answers 200 to a deletion of several objects even if it refuses each, and s3fs says nothing.
        system.invalidate_cache()
        if system.find(path):
            raise Unavailable(f"Cannot delete the model's files in {path}: the storage refuses.")


def check(settings: Settings) -> None:
    """Fail now, and not after a training, if the bucket does not exist or cannot be listed."""
    # No folder has this name. Unlike `ls`, `find` tells a missing bucket from an empty prefix.
    system, path = _locate(settings, "-")
    with _faults("reach"):
        system.find(path)


def names(settings: Settings) -> set[str]:
    """Every folder in the place for model files, whoever wrote it."""
    check(settings)
    system, root = _locate(settings, "")
    with _faults("list"), suppress(FileNotFoundError):
        return {PurePosixPath(path).name for path in system.ls(root, detail=False)}
    return set()


def _locate(settings: Settings, folder: str) -> tuple[Any, str]:
    try:
        system, root = fsspec.url_to_fs(settings.artifacts_url or str((settings.home / "models").absolute()))
    except (ImportError, ValueError) as error:
        raise InvalidInput(f"POLYTASTE_ARTIFACTS_URL cannot be used: {error}") from error
    # Other machines write here too, so a remembered listing would be wrong.
    system.invalidate_cache()
    return system, f"{root.rstrip('/')}/{folder}"


def _cache(settings: Settings) -> Path:
    return settings.home / "model-cache"


@contextmanager
def _staging(settings: Settings) -> Iterator[Path]:
    """A free path, held by one process at a time, which therefore can clear what a killed one left."""
    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = settings.home / "model-staging"
    with FileLock(path.with_suffix(".lock")):
        shutil.rmtree(path, ignore_errors=True)
        try:
            yield path
        finally:
            shutil.rmtree(path, ignore_errors=True)


def _save(pipeline: "Pipeline", folder: Path) -> int:
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    polytaste_models.save(pipeline, folder)
    return sum(file.stat().st_size for file in folder.iterdir())


def _download(system: Any, path: str, local: Path) -> None:
    local.mkdir(mode=0o700)
    for name in system.find(path):
        system.get_file(name, str(local / PurePosixPath(name).name))


@contextmanager
def _faults(action: str) -> Iterator[None]:
    try:
        yield
    except (ModelError, PolytasteError):
        raise
    # Each fsspec backend has errors of its own, with no common base.
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        hint = " Create it, or correct POLYTASTE_ARTIFACTS_URL." if "bucket does not exist" in cause else ""
        raise Unavailable(f"Cannot {action} the model's files: {cause.rstrip('.')}.{hint}") from error
