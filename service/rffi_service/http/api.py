"""The FastAPI application, and the whole ASGI application around it."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from starlette.types import ASGIApp

from rffi_service.http.errors import EXPECTED, problem_response
from rffi_service.http.gateway import Gateway
from rffi_service.http.openapi import refusals, shared_schemas
from rffi_service.http.routes import (
    console,
    devices,
    enrolment,
    events,
    gallery,
    health,
    incidents,
    inspection,
    keys,
    learning,
    models,
    protocols,
    receivers,
    strangers,
    verdicts,
)
from rffi_service.state.worker import Worker


class Api(FastAPI):
    def __init__(self, lifespan: Callable[[FastAPI], AbstractAsyncContextManager[None]] | None = None) -> None:
        super().__init__(
            title="rffi",
            version=version("rffi"),
            summary="Authenticate radio transmitters by the flaws in their hardware",
            lifespan=lifespan,
            # FastAPI's own pages load their scripts from other hosts.
            docs_url=None,
            redoc_url=None,
            redirect_slashes=False,
            generate_unique_id_function=lambda route: route.name,
            exception_handlers=dict.fromkeys((*EXPECTED, Exception), _refuse),
        )
        of_fleet = devices, incidents, learning, strangers, receivers, gallery
        for module in (verdicts, enrolment, inspection, *of_fleet, events, models, protocols, keys):
            self.include_router(module.router, responses=refusals(401, 403, 503))
        for module in (health, console):
            self.include_router(module.router)

    def openapi(self) -> dict[str, Any]:
        description = super().openapi()
        description["components"]["schemas"].update(shared_schemas())
        return description


def create_app(worker: Worker) -> ASGIApp:
    return Gateway(worker, Api(lambda _: worker.running()))


async def _refuse(request: Request, error: Exception) -> Response:
    return problem_response(error, request.scope["call"].request_id)
