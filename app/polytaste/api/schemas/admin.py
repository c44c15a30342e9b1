"""Responses of the admin routes."""

from datetime import datetime
from typing import Any, Literal

from pydantic import AliasChoices, Field

from polytaste.api.schemas.fields import Output
from polytaste_models.names import Algorithm

JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class Job(Output):
    job_id: str = Field(validation_alias=AliasChoices("job_id", "id"), examples=["5f2c9a01b7de"])
    model: str = Field(examples=["default"])
    status: JobStatus
    progress: float = Field(description="From 0 to 1.", examples=[0.4])
    stage: str | None = Field(description="What a running job is doing.")
    error: str | None = Field(description="Why the job failed.")
    note: str | None = Field(description="Why it was tried again, or why its version was not activated.")
    version: int | None = Field(description="The version that it made.")
    scheduled: bool
    attempts: int
    created: datetime
    started: datetime | None
    finished: datetime | None


class Jobs(Output):
    jobs: list[Job] = Field(description="Newest first.")


class VersionSummary(Output):
    version: int
    active: bool
    created: datetime
    recommender: str | None = Field(description="As configured.", examples=["auto"])
    users: int
    items: int
    events: int
    size: int = Field(description="Of its files, in bytes.")
    note: str | None
    scores: dict[str, Any] = Field(description="Metrics on held-out data.", examples=[{"ndcg": 0.41}])


class VersionDetail(VersionSummary):
    config: dict[str, Any]
    findings: dict[str, Any] = Field(description="What training found, the `tradeoff` curve included.")


class Model(Output):
    name: str = Field(examples=["default"])
    active_version: int | None
    held: bool = Field(
        default=False,
        description="A rollback holds: no scheduled retrain goes live until `DELETE` on the model's `/hold`.",
    )
    algorithm: Algorithm | None = Field(description="The admin's choice. Null: what training chose.")
    lambda_: float | Literal["auto"] | None = Field(alias="lambda", description="Likewise.")
    versions: list[VersionSummary] = Field(description="Newest first.")


class Models(Output):
    models: list[Model]


class Pruned(Output):
    deleted: list[int] = Field(description="The numbers of the versions that are gone.")


class Traffic(Output):
    """Since this server started, over all its worker processes."""

    requests: int
    server_errors: int
    events: int
    lists: int = Field(description="Lists served to users and visitors.")
    fallback_share: float | None = Field(description="The share of them whose source was `popular`.")


class RatingScale(Output):
    low: float
    high: float


class Stats(Output):
    users: int
    items: int
    events: int
    rating_scale: tuple[float, float] | None = Field(description="Null until there is a rating.")
    event_types: dict[str, str | None] = Field(
        description="Each stored type, and the usual type that it means. Null: none, so it counts as a view.",
        examples=[{"add_to_cart": "cart", "zoomed": None}],
    )
    jobs: dict[JobStatus, int]
    traffic: Traffic
