"""The heavy part of a job: from a snapshot of the store to verified model files."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from polytaste import systems
from polytaste.errors import InvalidInput
from polytaste.services.training.runs import (
    Built,
    Progress,
    checked_request,
    configure,
    current_version,
    patiently,
    run_job,
)
from polytaste.settings import Settings
from polytaste.store import artifacts, jobs, snapshot
from polytaste.store.database import Database
from polytaste.store.jobs import Lease
from polytaste.store.versions import Version
from polytaste_models import Dataset, ModelError, Pipeline, Runner, train


def train_now(
    settings: Settings,
    name: str = "default",
    recommender: str | None = None,
    pool: str | None = None,
    params: Mapping[str, Any] | None = None,
    *,
    progress: Progress | None = None,
) -> Version:
    """Train in this process and publish the result. It is listed, and can be cancelled, like any job."""
    systems.require_supported()
    with Database.open(settings) as database:
        lease = jobs.begin(database, name, checked_request(database, name, recommender, pool, params))
        return run_job(database, settings, lease, build, progress)


def build(settings: Settings, lease: Lease, progress: Progress) -> Built:
    """Train as the lease asks. This only reads the database; publishing is the caller's part."""
    progress(0.0, "reading events")
    artifacts.check(settings)
    with runner_for(settings) as runner, patiently(Database.open, settings) as database:
        current = patiently(current_version, database, lease.model)
        dataset, (position, mark) = patiently(snapshot.read_with_mark, database)
        config = configure(lease.request, current)
        # Asking for anything, even `auto` again, starts a new search.
        previous = current.findings if current and not lease.request else None
        trained = 0.55 if lease.scheduled else 0.95
        pipeline = train(
            dataset, config, previous=previous, runner=runner, progress=_between(progress, 0.05, trained)
        )
        progress(trained, "writing the model")
        draft = Version(
            model=lease.model,
            folder=lease.token,
            position=position,
            config=config.model_dump(mode="json"),
            findings=pipeline.model.findings,
            users=len(dataset.user_ids),
            items=len(dataset.items),
            events=len(dataset.log.item),
            size=artifacts.write(settings, lease.token, pipeline),
        )
        del pipeline
        if not lease.scheduled or current is None:
            return Built(draft, mark=mark)
        stand_in = partial(
            train,
            config=config.changed({"validation": False, "retrieval.precompute_mb": 0}, pool="fold-in"),
            runner=runner,
            progress=_between(progress, 0.6, 0.95, f"comparing with version {current.number}"),
        )
        return replace(_compare(database, settings, dataset, draft, current, stand_in), mark=mark)


def _compare(
    database: Database,
    settings: Settings,
    dataset: Dataset,
    draft: Version,
    current: Version,
    stand_in: Callable[..., Pipeline],
) -> Built:
    from polytaste.services.training import comparison

    try:
        artifacts.verify(settings, current.folder)
    except ModelError as error:
        passed, note = (
            True,
            f"Activated without a comparison: version {current.number} is unusable ({error}).",
        )
    else:
        late = patiently(comparison.late_events, database, dataset, current.position, draft.position)
        old, new = (partial(stand_in, previous=each.findings) for each in (current, draft))
        passed, note = comparison.judge(dataset, late, old, new)
    return Built(replace(draft, note=note), go_live=passed, over=current.number)


def runner_for(settings: Settings) -> AbstractContextManager[Runner]:
    if settings.cluster is None:
        return nullcontext(Runner())
    try:
        from polytaste.services.training import cluster
    except ImportError as error:
        raise InvalidInput(
            "Training on a cluster needs Dask: install Polytaste's `cluster` extra."
        ) from error
    return cluster.connect(settings.cluster)


def _between(progress: Progress, start: float, stop: float, label: str | None = None) -> Progress:
    return lambda fraction, stage: progress(start + fraction * (stop - start), label or stage)
