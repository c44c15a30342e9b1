"""Every failure as an RFC 9457 problem document."""

import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from polytaste.api.schemas.problems import MEDIA_TYPE, FieldError, Problem
from polytaste.errors import PolytasteError
from polytaste_models.errors import ModelError
from polytaste_models.rules.expression import RuleError

# These keep the answer short and quick, however many faults a request has and however long their names are.
_MAX_ERRORS = 20
_MAX_ERRORS_TO_READ = 10_000
_MAX_FIELD_LENGTH = 200

logger = logging.getLogger(__name__)


def response(error: Exception, request_id: str) -> Response:
    problem, headers = describe(error, request_id)
    return Response(problem.model_dump_json(), problem.status, headers, MEDIA_TYPE)


def describe(error: Exception, request_id: str) -> tuple[Problem, dict[str, str]]:
    """The problem document for an exception, and the headers that go with it."""
    errors: list[FieldError] = []
    headers: dict[str, str] = {}
    if isinstance(error, ValidationError | RequestValidationError):
        errors = _field_errors(error)
        status, detail = 422, "; ".join(f"{each.field}: {each.message}" for each in errors)
    elif isinstance(error, PolytasteError):
        status, detail = error.status, str(error)
        if error.field:
            errors = [FieldError(field=error.field[:_MAX_FIELD_LENGTH], message=detail)]
    elif isinstance(error, ModelError):
        status, detail = 422, str(error)
        if isinstance(error, RuleError):
            errors = [FieldError(field=error.parameter, message=detail)]
    elif isinstance(error, HTTPException):
        status, detail, headers = error.status_code, error.detail, dict(error.headers or {})
    else:
        log(error, request_id)
        status, detail = 500, f"The server failed. Its log has the cause under request id {request_id}."
    if status in (429, 503):
        headers["Retry-After"] = "1"
    title = HTTPStatus(status).phrase
    return Problem(title=title, status=status, detail=detail, errors=errors, request_id=request_id), headers


def log(error: Exception, request_id: str) -> None:
    logger.error("A request failed", exc_info=error, extra={"request_id": request_id})


def _field_errors(error: ValidationError | RequestValidationError) -> list[FieldError]:
    if isinstance(error, RequestValidationError):
        # FastAPI starts each location with the part of the request, such as "query".
        return [_field_error(each, each["loc"][1:] or each["loc"]) for each in error.errors()[:_MAX_ERRORS]]
    if error.error_count() > _MAX_ERRORS_TO_READ:
        # pydantic can only list all of them, which for a million takes seconds.
        return [FieldError(field="body", message=f"{error.error_count():,} fields are unknown or not valid")]
    found = error.errors(include_url=False, include_input=False, include_context=False)
    return [_field_error(each, each["loc"]) for each in found[:_MAX_ERRORS]]


def _field_error(error: Mapping[str, Any], location: Sequence[int | str]) -> FieldError:
    path = ".".join(map(str, location))
    message = "Unknown name" if error["type"] == "extra_forbidden" else error["msg"]
    return FieldError(field=path[:_MAX_FIELD_LENGTH] or "body", message=message.removeprefix("Value error, "))
