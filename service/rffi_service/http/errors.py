"""Gives whatever a handler raised its status code and problem document."""

import orjson
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from rffi_inference.admission import NotEnrolled
from rffi_inference.burst_limit import TooManyBursts
from rffi_inference.enrolment import EnrolmentConflict
from rffi_radio.checks.errors import RadioError
from rffi_radio.checks.validation import first_fault
from rffi_service.http.problems import MEDIA_TYPE, Problem
from rffi_service.reporting.errors import Busy, Conflict, Invalid, NotFound, NotPermitted, ServiceError, Unavailable
from rffi_service.reporting.logs import log
from rffi_store.bundle import BundleError

STATUSES = {NotPermitted: 403, NotFound: 404, Conflict: 409, Invalid: 422, Busy: 429, Unavailable: 503}
INPUT_STATUSES: dict[type, int] = {NotEnrolled: 404, TooManyBursts: 413}
EXPECTED = (
    Problem,
    ServiceError,
    RadioError,
    EnrolmentConflict,
    BundleError,
    RequestValidationError,
    HTTPException,
    OSError,
)


def problem_response(error: Exception, request_id: str) -> Response:
    problem = _as_problem(error, request_id)
    headers = error.headers if isinstance(error, HTTPException) else problem.headers()
    body = orjson.dumps(problem.document(request_id), option=orjson.OPT_SERIALIZE_NUMPY)  # details hold scores
    return Response(body, problem.status, headers, MEDIA_TYPE)


def _as_problem(error: Exception, request_id: str) -> Problem:
    match error:
        case Problem():
            return error
        case ServiceError():
            extras = error.extras if isinstance(error, Conflict) else {}
            return Problem(STATUSES[type(error)], error.field, error.cause, **extras)
        case RadioError():
            return Problem(INPUT_STATUSES.get(type(error), 422), error.field, error.cause)
        case EnrolmentConflict():
            return Problem(409, "body", str(error), kind=error.kind, details=error.details)
        case BundleError():
            return Problem(422, "name", str(error))
        case RequestValidationError():
            first = error.errors()[0]
            if isinstance(first.get("input"), bytes):  # FastAPI leaves any other kind of body unparsed
                return Problem(415, "Content-Type", "must be application/json")
            names = [name for name in first["loc"][1:] if isinstance(name, str)]
            return Problem(422, ".".join(names) or "body", first_fault([first])[1])
        case HTTPException():
            return Problem(error.status_code, "request", error.detail)
        case MemoryError():
            return Problem(429, "queue", "the service is short of memory; try again, or send less")
        case OSError():
            log.error("%s", error, extra={"fields": {"request_id": request_id}})
            return Problem(503, "storage", "the database or the disk is unavailable or full; try again")
    log.error("request failed", exc_info=error, extra={"fields": {"request_id": request_id}})
    return Problem(500, "request", "an internal fault; the service's log has it under this request_id")
