"""Who may come in. Other users and other web pages can reach a loopback port, so every request passes through here."""

import os
import secrets
import socket
import sys
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from seance.paths import make_state_folder, replace_file

ADDRESS = "127.0.0.1"
_SECRET_BYTES = 32
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_ESTABLISHED = "01"
_ROOT = 0

Endpoint = tuple[str, int]


def new_token() -> str:
    return secrets.token_hex(_SECRET_BYTES)


def cookie_secret() -> str:
    """Unlike the token, it outlives the server, so that an open tab can reconnect after a restart."""
    path, fresh = Path(make_state_folder(), "web-cookie"), new_token()
    with suppress(OSError, UnicodeError):
        if len(kept := path.read_text("ascii")) == len(fresh) and kept.isalnum():
            return kept
    with suppress(OSError):  # In a read-only folder it lasts only as long as the server.
        replace_file(str(path), fresh)
    return fresh


class Gate:
    """Middleware that refuses strangers, exchanges the token for a cookie, and adds the security headers."""

    def __init__(self, app: ASGIApp, port: int, token: str, cookie: str) -> None:
        self._app, self._port, self._token, self._cookie = app, port, token, cookie
        self._cookie_name = f"seance-monitor-{port}"  # All ports of a host share their cookies.
        suffix = "" if port == 80 else f":{port}"
        self._hosts = (f"{ADDRESS}{suffix}", f"localhost{suffix}")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._own_answer(Request(scope)) or self._app)(scope, receive, send_with_headers)

    def _own_answer(self, request: Request) -> Response | None:
        """None lets the request through."""
        host = request.headers.get("host", "")
        if host not in self._hosts:
            return refusal(request, HTTPStatus.FORBIDDEN, "This server answers only to its own address.")
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return refusal(request, HTTPStatus.FORBIDDEN, "Another site may not use this server.")
        if request.method == "GET" and _matches(request.query_params.get("token", ""), self._token):
            return self._exchange(request) if request.scope["path"] == "/" else None
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and _matches(bearer, self._token):
            return None
        return self._check_cookie(request)

    def _check_cookie(self, request: Request) -> Response | None:
        """A browser sends the cookie to every port, and counts them all as one site, so SameSite is not enough."""
        if not _matches(request.cookies.get(self._cookie_name, ""), self._cookie):
            message = "Open the address that `seance-monitor web` printed. It holds the token that lets you in."
            return refusal(request, HTTPStatus.UNAUTHORIZED, message)
        if request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            return refusal(request, HTTPStatus.FORBIDDEN, "Another site may not use this server.")
        if request.scope["path"].startswith("/static/"):  # These hold nothing private, and the next check is slow.
            return None
        if not (request.client and _is_own_connection(request.client, (ADDRESS, self._port))):
            return refusal(request, HTTPStatus.FORBIDDEN, "The cookie works only for the user who runs the server.")
        return None

    def _exchange(self, request: Request) -> Response:
        # A redirect carries on the navigation that led here. If that began elsewhere, as in the file that opens the
        # browser, it would not be given a strict cookie. A refresh begins a new navigation, from this site.
        if request.headers.get("sec-fetch-site", "none") == "none":
            response = Response(status_code=HTTPStatus.SEE_OTHER, headers={"Location": "/"})
        else:
            response = HTMLResponse("<!doctype html><title>seance-monitor</title>", headers={"Refresh": "0; url=/"})
        response.set_cookie(self._cookie_name, self._cookie, httponly=True, samesite="strict")
        return response


def _matches(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def refusal(request: Request, status: HTTPStatus, message: str) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if status is HTTPStatus.UNAUTHORIZED else {}
    if request.scope["path"].startswith("/api/"):
        return JSONResponse({"error": message}, status, headers)
    return PlainTextResponse(f"{message}\n", status, headers)


def _is_own_connection(peer: Endpoint, server: Endpoint) -> bool:
    """Whether the peer's socket is this user's or root's, who could read the logs anyway.

    The kernel lists a socket that its owner has closed as root's, so only an established one counts.
    """
    wanted = f"{_as_listed(peer)} {_as_listed(server)} {_ESTABLISHED} "
    with open("/proc/net/tcp", encoding="ascii") as table:
        row = next((row for row in table if wanted in row), None)
    return row is not None and int(row.split()[7]) in (os.geteuid(), _ROOT)


def _as_listed(endpoint: Endpoint) -> str:
    address, port = endpoint
    return f"{int.from_bytes(socket.inet_aton(address), sys.byteorder):08X}:{port:04X}"
