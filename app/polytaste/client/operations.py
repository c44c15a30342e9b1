"""One method for each `/v1` route, named like its operation in the OpenAPI document."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, Unpack

import orjson

from polytaste.api.schemas import admin, lists
from polytaste.client import inputs
from polytaste.client.calls import Call, given, operation
from polytaste.client.inputs import Id, PageOptions
from polytaste.client.people import PeopleOperations
from polytaste_models.names import Algorithm, Pool, Recommender

_USERS = ("v1", "users")
_ITEMS = ("v1", "items")
_JOBS = ("v1", "admin", "jobs")
_SCENARIOS = ("v1", "admin", "scenarios")
_MODELS = ("v1", "admin", "models")

_list = lists.ItemList.model_validate_json
_tastes = lists.Tastes.model_validate_json
_written = lists.Written.model_validate_json
_job = admin.Job.model_validate_json
_model = admin.Model.model_validate_json


def _nothing(_: bytes) -> None:
    return None


class Operations(PeopleOperations):
    @operation
    def recommend(self, user_id: Id, **options: Unpack[PageOptions]) -> Call[lists.ItemList]:
        return Call("GET", (*_USERS, user_id, "recommendations"), _list, options)

    @operation
    def recommend_for_visitor(
        self, events: Iterable[inputs.VisitorEvent], user_id: Id | None = None, **options: Unpack[PageOptions]
    ) -> Call[lists.ItemList]:
        return Call(
            "POST", ("v1", "recommendations"), _list, body={"events": events, "user_id": user_id, **options}
        )

    @operation
    def recommend_batch(
        self, user_ids: Iterable[Id], **options: Unpack[inputs.ListOptions]
    ) -> Call[lists.Batch]:
        body = {"user_ids": user_ids, **options}
        return Call("POST", ("v1", "recommendations", "batch"), lists.Batch.model_validate_json, body=body)

    @operation
    def similar(
        self, item_id: Id, user_id: Id | None = None, **options: Unpack[PageOptions]
    ) -> Call[lists.ItemList]:
        return Call("GET", (*_ITEMS, item_id, "similar"), _list, {"user_id": user_id, **options})

    @operation
    def bought_together(
        self, item_ids: Iterable[Id], user_id: Id | None = None, **options: Unpack[PageOptions]
    ) -> Call[lists.ItemList]:
        body = {"item_ids": item_ids, "user_id": user_id, **options}
        return Call("POST", ("v1", "bought-together"), _list, body=body)

    @operation
    def popular(self, window: str | None = None, **options: Unpack[PageOptions]) -> Call[lists.ItemList]:
        return Call("GET", ("v1", "popular"), _list, {"window": window, **options})

    @operation
    def page(
        self,
        shelves: Iterable[inputs.Shelf],
        user_id: Id | None = None,
        events: Iterable[inputs.VisitorEvent] = (),
        **options: Unpack[inputs.ListOptions],
    ) -> Call[lists.Page]:
        """The options hold for every shelf."""
        body = {"shelves": list(map(given, shelves)), "user_id": user_id, "events": events, **options}
        return Call("POST", ("v1", "pages"), lists.Page.model_validate_json, body=body)

    @operation
    def rerank(
        self, candidates: Iterable[inputs.Candidate], **options: Unpack[inputs.RerankOptions]
    ) -> Call[lists.Ranked]:
        body = {"candidates": candidates, **options}
        return Call("POST", ("v1", "rerank"), lists.Ranked.model_validate_json, body=body)

    @operation
    def tastes(self, user_id: Id, *, model: str | None = None, n: int | None = None) -> Call[lists.Tastes]:
        return Call("GET", (*_USERS, user_id, "tastes"), _tastes, {"model": model, "n": n})

    @operation
    def visitor_tastes(
        self, events: Iterable[inputs.VisitorEvent], *, model: str | None = None, n: int | None = None
    ) -> Call[lists.Tastes]:
        return Call("POST", ("v1", "tastes"), _tastes, body={"events": events, "model": model, "n": n})

    @operation
    def add_events(self, events: Iterable[inputs.Event]) -> Call[lists.Written]:
        """Give each event an `event_id`, and the call is safe to repeat."""
        return Call("POST", ("v1", "events"), _written, body={"events": events})

    @operation
    def put_items(self, items: Iterable[inputs.Item]) -> Call[lists.Written]:
        return Call("PUT", _ITEMS, _written, body={"items": items})

    @operation
    def get_item(self, item_id: Id) -> Call[lists.ItemDetail]:
        return Call("GET", (*_ITEMS, item_id), lists.ItemDetail.model_validate_json)

    @operation
    def delete_item(self, item_id: Id) -> Call[None]:
        return Call("DELETE", (*_ITEMS, item_id), _nothing)

    @operation
    def train(
        self,
        name: str = "default",
        *,
        recommender: Recommender | None = None,
        pool: Pool | None = None,
        params: Mapping[str, Any] | None = None,
    ) -> Call[admin.Job]:
        body = {"name": name, "recommender": recommender, "pool": pool, "params": params}
        return Call("POST", ("v1", "admin", "train"), _job, body=body)

    @operation
    def list_jobs(self, n: int | None = None) -> Call[admin.Jobs]:
        return Call("GET", _JOBS, admin.Jobs.model_validate_json, {"n": n})

    @operation
    def get_job(self, job_id: str) -> Call[admin.Job]:
        return Call("GET", (*_JOBS, job_id), _job)

    @operation
    def cancel_job(self, job_id: str) -> Call[admin.Job]:
        return Call("POST", (*_JOBS, job_id, "cancel"), _job)

    @operation
    def served_models(self) -> Call[lists.ServedModels]:
        return Call("GET", ("v1", "models"), lists.ServedModels.model_validate_json)

    @operation
    def list_models(self) -> Call[admin.Models]:
        return Call("GET", _MODELS, admin.Models.model_validate_json)

    @operation
    def get_version(self, name: str, version: int) -> Call[admin.VersionDetail]:
        return Call("GET", (*_MODELS, name, "versions", version), admin.VersionDetail.model_validate_json)

    @operation
    def activate(self, name: str, version: int) -> Call[admin.Model]:
        return Call("POST", (*_MODELS, name, "activate"), _model, body={"version": version})

    @operation
    def lift_hold(self, name: str) -> Call[admin.Model]:
        return Call("DELETE", (*_MODELS, name, "hold"), _model)

    @operation
    def set_defaults(
        self, name: str, algorithm: Algorithm | None = None, lambda_: inputs.Lambda | None = None
    ) -> Call[admin.Model]:
        body = {"algorithm": algorithm, "lambda": lambda_}
        return Call("PUT", (*_MODELS, name, "defaults"), _model, body=body)

    @operation
    def prune(self, name: str, keep: int) -> Call[admin.Pruned]:
        return Call("POST", (*_MODELS, name, "prune"), admin.Pruned.model_validate_json, body={"keep": keep})

    @operation
    def delete_model(self, name: str) -> Call[None]:
        return Call("DELETE", (*_MODELS, name), _nothing)

    @operation
    def put_scenario(self, name: str, **params: Unpack[inputs.ScenarioParams]) -> Call[lists.Scenario]:
        body = {"params": given(params)}
        return Call("PUT", (*_SCENARIOS, name), lists.Scenario.model_validate_json, body=body)

    @operation
    def get_scenario(self, name: str) -> Call[lists.Scenario]:
        return Call("GET", (*_SCENARIOS, name), lists.Scenario.model_validate_json)

    @operation
    def list_scenarios(self) -> Call[lists.Scenarios]:
        return Call("GET", _SCENARIOS, lists.Scenarios.model_validate_json)

    @operation
    def delete_scenario(self, name: str) -> Call[None]:
        return Call("DELETE", (*_SCENARIOS, name), _nothing)

    @operation
    def stats(self) -> Call[admin.Stats]:
        return Call("GET", ("v1", "admin", "stats"), admin.Stats.model_validate_json)

    @operation
    def set_rating_scale(self, low: float, high: float) -> Call[admin.RatingScale]:
        body = {"low": low, "high": high}
        return Call("PUT", ("v1", "admin", "rating-scale"), admin.RatingScale.model_validate_json, body=body)

    @operation
    def upload(
        self,
        kind: Literal["events", "items", "users", "archive"],
        filename: str,
        content: bytes,
        **options: Unpack[inputs.UploadOptions],
    ) -> Call[dict[str, Any]]:
        query = {"kind": kind, "filename": filename, **options}
        return Call("POST", ("v1", "admin", "import"), orjson.loads, query, content)
