"""The heavy part of a job: from a snapshot of the store to verified model files."""

from contextlib import AbstractContextManager, nullcontext

from polytaste.errors import InvalidInput
from polytaste.services.training import Built, Progress, configure, current_version, patiently
from polytaste.settings import Settings
from polytaste.store import artifacts, snapshot
from polytaste.store.database import Database
from polytaste.store.jobs import Lease
from polytaste.store.versions import Version
from polytaste_models import Dataset, Runner, train


def build(settings: Settings, lease: Lease, progress: Progress) -> Built:
    """Train as the lease asks. This only reads the database; publishing is the caller's part."""
    progress(0.0, "reading events")
    current, dataset, position = patiently(_read, settings, lease.model)
    config = configure(lease.request, current)
    # Asking for anything, even `auto` again, starts a new search.
    previous = current.findings if current and not lease.request else None
    with _runner(settings) as runner:
        pipeline = train(
            dataset, config, previous=previous, runner=runner, progress=_between(progress, 0.05, 0.95)
        )
    progress(0.95, "writing the model")
    draft = Version(
        model=lease.model,
        folder=lease.token,
        position=position,
        config=config.model_dump(mode="json"),
        findings=dict(pipeline.findings),
        users=len(dataset.user_ids),
        items=len(dataset.items),
        events=len(dataset.log.item),
        size=artifacts.write(settings, lease.token, pipeline),
    )
    return Built(draft)


def _read(settings: Settings, name: str) -> tuple[Version | None, Dataset, int]:
    with Database.open(settings) as database:
        return current_version(database, name), *snapshot.read(database)


def _runner(settings: Settings) -> AbstractContextManager[Runner]:
    if settings.cluster is None:
        return nullcontext(Runner())
    try:
        from polytaste.services import cluster
    except ImportError as error:
        raise InvalidInput(
            "Training on a cluster needs Dask: install Polytaste's `cluster` extra."
        ) from error
    return cluster.connect(settings.cluster)


def _between(progress: Progress, start: float, stop: float) -> Progress:
    return lambda fraction, stage: progress(start + fraction * (stop - start), stage)
