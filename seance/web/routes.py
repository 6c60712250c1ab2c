"""Every address that the server answers. docs/reference/json.md lists them. Only a POST changes anything."""

from collections.abc import AsyncIterator, Callable
from http import HTTPStatus
from itertools import starmap
from pathlib import Path
from typing import TypeVar

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from seance.errors import UserError, reason
from seance.store.schema import StoreError
from seance.text import clean
from seance.web import inputs, shapes, undo_api
from seance.web.access import refusal
from seance.web.feed import Feed
from seance.web.page_api import PageApi
from seance.web.shapes import Json
from seance.web.watch_api import WatchApi

_Asked = TypeVar("_Asked", bound=msgspec.Struct)
_STATIC = Path(__file__).parent / "static"
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def application(page: PageApi, watch: WatchApi, feed: Feed) -> Starlette:
    async def events(_: Request) -> Response:
        unbuffered = {"X-Accel-Buffering": "no"}  # nginx would otherwise hold the events back.
        return StreamingResponse(_events(feed), headers=unbuffered, media_type="text/event-stream")

    async def answer(request: Request) -> Response:
        asked = await inputs.body(request, inputs.Answer)
        return _json(await run_in_threadpool(page.answer, asked, request.state.is_remote))

    files = {f"/static/{x.relative_to(_STATIC)}": x for x in _STATIC.rglob("*") if x.suffix in _MEDIA_TYPES}
    # Without this, a browser learns of each module only when the one that imports it has arrived.
    preloads = ", ".join(f"<{path}>; rel=modulepreload" for path in files if path.endswith(".js"))
    routes = [
        Route("/api/watch", lambda _: _json(watch.snapshot())),
        Route("/api/watch/digest", lambda _: _download(watch.digest())),
        Route("/api/report", lambda request: _download(page.report(inputs.parameters(request, inputs.AlertSearch)))),
        Route("/api/events", events),
        _get("/api/totals", inputs.Paged, page.totals),
        _get("/api/requests", inputs.Paged, page.requests),
        _get("/api/timeline", inputs.Hours, page.timeline),
        _get("/api/alerts", inputs.AlertSearch, page.alerts),
        _get("/api/alert", inputs.OneAlert, page.alert),
        _get("/api/story", inputs.OneAlert, page.story),
        _get("/api/mutes", inputs.Paged, page.mutes),
        _get("/api/sessions", inputs.Search, page.sessions),
        _get("/api/turns", inputs.Turns, page.turns),
        _get("/api/conversation", inputs.Conversation, page.conversation),
        _get("/api/changes", undo_api.WhichTurn, undo_api.changes),
        _get("/api/undo-preview", undo_api.WhichTurn, undo_api.preview),
        _post("/api/undo-turn", undo_api.WhichTurn, undo_api.undo),
        _post("/api/acknowledge", inputs.Alerts, page.acknowledge),
        _post("/api/acknowledge-all", inputs.AllAlerts, page.acknowledge_all),
        _post("/api/reopen", inputs.Alerts, page.reopen),
        _post("/api/mute", inputs.NewMute, page.mute),
        _post("/api/unmute", inputs.OneAlert, page.unmute),
        Route("/api/answer", answer, methods=["POST"]),
        _post("/api/jump", inputs.OneAgent, page.jump),
        _post("/api/dismiss", inputs.OneAgent, page.dismiss),
        _post("/api/restore", inputs.OneAgent, page.restore),
        _file("/", _STATIC / "index.html", Link=preloads),
        *starmap(_file, files.items()),
    ]
    app = Starlette(routes=routes, exception_handlers=dict.fromkeys((HTTPException, UserError, OSError), _failure))
    app.router.default = _nothing_here
    return app


async def _nothing_here(scope: Scope, receive: Receive, send: Send) -> None:
    message = "There is nothing at this address. The page is at /."
    await refusal(Request(scope), HTTPStatus.NOT_FOUND, message)(scope, receive, send)


def _get(path: str, shape: type[_Asked], answer: Callable[[_Asked], Json]) -> Route:
    return Route(path, lambda request: _json(answer(inputs.parameters(request, shape))))


def _post(path: str, shape: type[_Asked], act: Callable[[_Asked], Json]) -> Route:
    async def endpoint(request: Request) -> Response:
        return _json(await run_in_threadpool(act, await inputs.body(request, shape)))

    return Route(path, endpoint, methods=["POST"])


def _file(path: str, file: Path, **headers: str) -> Route:
    """Each file has a route of its own, so no part of a request ever becomes a path to open."""
    content = file.read_bytes()

    async def endpoint(_: Request) -> Response:
        return Response(content, headers=headers, media_type=_MEDIA_TYPES[file.suffix])

    return Route(path, endpoint)


async def _events(feed: Feed) -> AsyncIterator[bytes]:
    async for present in feed.listen():
        if present:
            yield b"event: state\ndata: " + msgspec.json.encode(shapes.present(present)) + b"\n\n"
        else:
            yield b"event: heartbeat\ndata: {}\n\n"


def _download(report: str) -> Response:
    attachment = {"Content-Disposition": 'attachment; filename="seance-report.md"'}
    return Response(report.encode(errors="replace"), headers=attachment, media_type="text/markdown")


def _json(content: Json, status: int = HTTPStatus.OK) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


def _failure(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        response = _json({"error": clean(error.detail, 600)}, error.status_code)
        response.headers.update(error.headers or {})
        return response
    is_ours = isinstance(error, StoreError | OSError)
    status = HTTPStatus.SERVICE_UNAVAILABLE if is_ours else HTTPStatus.BAD_REQUEST
    return _json({"error": clean(reason(error), 600)}, status)
