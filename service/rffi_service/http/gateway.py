"""The ASGI entry. It checks the key of every request, and calls the routes that give verdicts itself.

Those calls skip FastAPI, whose routing, dependencies and middleware cost about as much as an identification does.
"""

from time import perf_counter

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.routing import Match
from starlette.types import Message, Receive, Scope, Send

from rffi_service.console.files import FILES
from rffi_service.http.call import Call
from rffi_service.http.errors import problem_response
from rffi_service.http.routes.verdicts import identify, scan, verify
from rffi_service.reporting.logs import log
from rffi_service.state.worker import Worker

PUBLIC_PATHS = frozenset({"/healthz", "/readyz", "/metrics", "/openapi.json", *FILES})
DIRECT_ROUTES = {"/identify": identify, "/verify": verify, "/scan": scan}
SAMPLE_PATHS = frozenset({*DIRECT_ROUTES, "/enroll", "/inspect"})
MAX_OTHER_BODY_BYTES = 1 << 18
MAX_INVENTORY_BYTES = 8 << 20


class Gateway:
    def __init__(self, worker: Worker, api: Starlette) -> None:
        self._worker = worker
        self._api = api

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._api(scope, receive, send)
        started, worker, path = perf_counter(), self._worker, scope["path"]
        call, direct = Call(worker, scope, receive), DIRECT_ROUTES.get(path)
        reply = _Reply(send, call.request_id)
        try:
            if path not in PUBLIC_PATHS:
                await call.admit()
            if direct and scope["method"] == "POST":
                call.require("identify")
                response = await direct(call)
                reply.status, headers = response.status_code, [*response.raw_headers, reply.id_header]
                await send({"type": "http.response.start", "status": reply.status, "headers": headers})
                await send({"type": "http.response.body", "body": response.body})
            else:
                await self._pass_on(call, reply)
        except Exception as error:
            # FastAPI answers an unexpected error itself, and then raises it again.
            if not reply.status:
                await problem_response(error, call.request_id)(scope, receive, reply.send)
        finally:
            worker.release(call.held_bytes)
        seconds = perf_counter() - started
        endpoint = path if path in SAMPLE_PATHS else getattr(scope.get("route"), "path", "other")
        worker.metrics.request_seconds(endpoint, reply.status).observe(seconds)
        # Verdicts have the event log, and a line for each refusal would deepen an overload.
        if not (reply.status == 200 and direct) and reply.status != 429:
            _log_request(call, endpoint, reply.status, seconds)

    async def _pass_on(self, call: Call, reply: "_Reply") -> None:
        # A route that takes samples reads its own body from the call, under its own limits.
        body = b"" if call.scope["path"] in SAMPLE_PATHS else await self._read_small_body(call)

        async def receive() -> Message:
            return {"type": "http.request", "body": body}

        call.scope["call"] = call
        await self._api(call.scope, receive, reply.send)

    async def _read_small_body(self, call: Call) -> bytes:
        if call.scope["path"] == "/learning" and "admin" in call.holder.scopes:
            return bytes(await call.read(MAX_INVENTORY_BYTES))
        # Samples sent to a mistyped path are no matter of size.
        too_long = (call.length or 0) > MAX_OTHER_BODY_BYTES
        if too_long and all(route.matches(call.scope)[0] is Match.NONE for route in self._api.routes):
            raise HTTPException(404)
        return bytes(await call.read(MAX_OTHER_BODY_BYTES))


class _Reply:
    """Adds the request's id to a response, and notes its status."""

    __slots__ = ("_send", "id_header", "status")

    def __init__(self, send: Send, request_id: str) -> None:
        self._send = send
        self.id_header = (b"x-request-id", request_id.encode())
        self.status = 0

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
            message["headers"] = [*message["headers"], self.id_header]
        await self._send(message)


def _log_request(call: Call, endpoint: str, status: int, seconds: float) -> None:
    if endpoint not in PUBLIC_PATHS:
        fields = {"request_id": call.request_id, "method": call.scope["method"], "endpoint": endpoint, "status": status}
        client = call.scope.get("client")
        log.info("request", extra={"fields": fields | {"ms": round(seconds * 1e3, 2), "client": client and client[0]}})
