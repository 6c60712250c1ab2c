"""Who may come in. Other users and other web pages can reach a loopback port, so every request passes through here."""

import os
import socket
import sys
from http import HTTPStatus
from urllib.parse import quote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from seance.text import clean
from seance.web.credentials import COOKIE_SECONDS, Cookies, Ticket, matches, new_secret

ADDRESS = "127.0.0.1"
_PROXYS_HOST = "x-forwarded-host"
_FOREIGN_HOST = (
    "This server does not answer to “{host}”. Open http://127.0.0.1:{port}/, and if you forward the port, use {port} at"
    " both ends. If your own HTTPS proxy serves it, have that pass on the Host header with its port, give its"
    " address as `origin` under [web] in config.toml, and restart `seance-monitor web`."
)
_HOST_REWRITTEN = "Your proxy hides the address that you opened. Have it pass on the Host header unchanged."
_FOREIGN_SITE = "Another site may not use this server. Open its address yourself."
_NOT_SIGNED_IN = "Open the address that `seance-monitor web` printed, or scan its QR code. Its token lets you in."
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


class Gate:
    """Middleware that refuses strangers, exchanges the token for a cookie, and adds the security headers.

    `origin` is where the user's own proxy serves this server, or empty. A request that came that way is marked as
    `request.state.is_remote`.
    """

    def __init__(self, app: ASGIApp, port: int, cookies: Cookies, origin: str = "") -> None:
        self._app, self._port, self._cookies, self._origin = app, port, cookies, origin
        self.token, self.ticket = new_secret(), Ticket()
        self._local = f"http://{ADDRESS}:{port}"
        suffix = "" if port == 80 else f":{port}"
        # For each Host that is answered, the origin that a browser gives to a page from there.
        self._origins = {host: f"http://{host}" for host in (f"{ADDRESS}{suffix}", f"localhost{suffix}")}
        if host := origin.removeprefix("https://"):
            self._origins |= {host: origin, f"{host}:443": origin}

    def addresses(self) -> list[str]:
        """Each holds the token. The proxy's is marked, so that a proxy which hides its own name can be told of."""
        remote = [f"{self._origin}/?proxy&token={self.token}"] if self._origin else []
        return [f"{self._local}/?token={self.token}", *remote]

    def address_for_one_visit(self) -> str:
        return f"{self._local}/?ticket={self.ticket.secret}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request = Request(scope)
        await (self._check_site(request) or self._check_secret(request) or self._app)(scope, receive, send_with_headers)

    def _check_site(self, request: Request) -> Response | None:
        """None lets the request through. A page can make up X-Forwarded-Host, so Host has to be ours as well."""
        headers = request.headers
        hosts = [host.lower() for host in (headers.get("host", ""), *headers.getlist(_PROXYS_HOST))]
        if (foreign := next((host for host in hosts if host not in self._origins), None)) is not None:
            message = _FOREIGN_HOST.format(host=clean(foreign, 100), port=self._port)
            return refusal(request, HTTPStatus.FORBIDDEN, message)
        origin = self._origins[hosts[-1]]
        request.state.is_remote = is_remote = origin == self._origin
        if is_remote and headers.get("x-forwarded-proto", "https") != "https":
            return refusal(request, HTTPStatus.FORBIDDEN, f"This server is served only over HTTPS. Open {origin}/.")
        if not is_remote and ("proxy" in request.query_params or (self._origin and "x-forwarded-for" in headers)):
            return refusal(request, HTTPStatus.FORBIDDEN, _HOST_REWRITTEN)
        if headers.get("origin", origin) != origin:
            return refusal(request, HTTPStatus.FORBIDDEN, _FOREIGN_SITE)
        return None

    def _check_secret(self, request: Request) -> Response | None:
        path, given = request.scope["path"], request.query_params
        if request.method == "GET":
            if path.startswith("/open/"):  # This gives nothing away, and the page that it leads to needs the cookie.
                return _onward(request, f"/#/{quote(path.removeprefix('/open/'))}?{urlencode(given)}")
            if matches(given.get("token", ""), self.token):
                return self._exchange(request) if path == "/" else None
            if "ticket" in given and not request.state.is_remote and self.ticket.spend(given["ticket"]):
                return self._exchange(request)
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and matches(bearer, self.token):
            return None
        return self._check_cookie(request)

    def _check_cookie(self, request: Request) -> Response | None:
        """A browser sends the cookie to every port, and counts them all as one site, so SameSite is not enough."""
        site, name = self._site_and_cookie_name(request)
        if not self._cookies.is_valid(site, request.cookies.get(name, "")):
            return refusal(request, HTTPStatus.UNAUTHORIZED, _NOT_SIGNED_IN)
        if request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            return refusal(request, HTTPStatus.FORBIDDEN, _FOREIGN_SITE)
        # A proxy may run as any user. The page's own files hold nothing private, and the next check is slow.
        if request.state.is_remote or request.scope["path"].startswith("/static/"):
            return None
        if not (request.client and _is_own_connection(request.client, (ADDRESS, self._port))):
            return refusal(request, HTTPStatus.FORBIDDEN, "The cookie works only for the user who runs the server.")
        return None

    def _exchange(self, request: Request) -> Response:
        (site, name), response = self._site_and_cookie_name(request), _onward(request, "/")
        cookie = self._cookies.issue(site, request.cookies.get(name, ""))
        is_remote = request.state.is_remote
        response.set_cookie(name, cookie, COOKIE_SECONDS, secure=is_remote, httponly=True, samesite="strict")
        return response

    def _site_and_cookie_name(self, request: Request) -> tuple[str, str]:
        """All ports of a host share their cookies. The prefix keeps a neighbouring host from setting ours."""
        if request.state.is_remote:
            return self._origin, "__Host-seance-monitor"
        return self._local, f"seance-monitor-{self._port}"


def _onward(request: Request, address: str) -> Response:
    """A redirect carries on the navigation that led here, which gets no strict cookie if it began elsewhere, as in a
    chat or in the file that opens the browser. A refresh begins a new navigation, from this site."""
    if request.headers.get("sec-fetch-site", "none") == "none":
        return Response(status_code=HTTPStatus.SEE_OTHER, headers={"Location": address})
    return HTMLResponse("<!doctype html><title>seance-monitor</title>", headers={"Refresh": f"0; url={address}"})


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
