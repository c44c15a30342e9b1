"""Training jobs."""

from typing import Annotated

from fastapi import APIRouter, Query

from polytaste.api.access import ADMIN_KEY
from polytaste.api.openapi import failures
from polytaste.api.routing import Injected, Route
from polytaste.api.schemas.admin import Job, Jobs
from polytaste.api.schemas.requests import JobsQuery, PathId, TrainBody
from polytaste.services.training import runs
from polytaste.store import jobs

router = APIRouter(route_class=Route, tags=["Training"], dependencies=[ADMIN_KEY])


@router.post("/v1/admin/train", responses=failures(429), status_code=202)
def train(service: Injected, body: TrainBody) -> Job:
    """Queue a training. `{}` retrains `default` as it is configured."""
    job = runs.submit(service.database, body.name, body.recommender, body.pool, body.params)
    return Job.model_validate(job)


@router.get("/v1/admin/jobs")
def list_jobs(service: Injected, query: Annotated[JobsQuery, Query()]) -> Jobs:
    """The latest jobs."""
    return Jobs(jobs=[Job.model_validate(job) for job in jobs.recent(service.database, query.n)])


@router.get("/v1/admin/jobs/{job_id}", responses=failures(404))
def get_job(service: Injected, job_id: PathId) -> Job:
    """A job's status. A process that reports `succeeded` has loaded the outcome."""
    job = jobs.get(service.database, job_id)
    if job.status == "succeeded":
        service.serving.refresh()
    return Job.model_validate(job)


@router.post("/v1/admin/jobs/{job_id}/cancel", responses=failures(404, 409))
def cancel_job(service: Injected, job_id: PathId) -> Job:
    """Cancel a queued or running job."""
    return Job.model_validate(jobs.cancel(service.database, job_id))
