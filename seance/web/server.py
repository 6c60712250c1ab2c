"""The server's life: its port, its token, and stopping cleanly."""

import asyncio
import errno
import signal
import socket
from collections.abc import Callable
from contextlib import ExitStack, closing

import uvicorn

from seance.errors import UserError, reason
from seance.paths import make_state_folder
from seance.sessions.discovery import Warn
from seance.settings import Settings
from seance.store import Store
from seance.web.access import ADDRESS, Gate
from seance.web.browser import opened_in_browser
from seance.web.credentials import Cookies
from seance.web.feed import Feed
from seance.web.lookout import Lookout
from seance.web.page_api import PageApi
from seance.web.routes import application
from seance.web.watch_api import WatchApi

_SHUTDOWN_TIMEOUT = 2
_TICK = 0.5


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, feed: Feed) -> None:
        super().__init__(config)
        self._feed = feed

    async def main_loop(self) -> None:
        """Uvicorn's own looks for a signal ten times a second, which would be much of what an idle server costs."""
        while not await self.on_tick(0):
            await asyncio.sleep(_TICK)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Uvicorn waits for every response to end, and a stream of events never would."""
        self._feed.close()
        await super().shutdown(sockets)


def serve(port: int, settings: Settings, announce: Callable[..., None], warn: Warn, opens_browser: bool) -> None:
    """Run until SIGINT or SIGTERM. `announce` is given the address, and any proxy's, once it can be opened."""
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(port))
        Store.open().close()  # A store that cannot be used is reported here, before any page depends on it.
        port, feed = listener.getsockname()[1], Feed()
        lookout = stack.enter_context(closing(Lookout(settings, feed)))
        app = application(PageApi(lookout, feed), WatchApi(lookout), feed)
        gate = Gate(app, port, Cookies(make_state_folder()), settings.web_origin)
        config = uvicorn.Config(
            gate,
            access_log=False,  # It would show the token.
            log_level="error",
            proxy_headers=False,
            server_header=False,
            lifespan="off",
            ws="none",
            workers=1,
            timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT,
        )
        server = _Server(config, feed)
        # Uvicorn raises the signal again when it has stopped, which would otherwise end us before we clean up.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, server.handle_exit)
        announce(*gate.addresses())
        if opens_browser:
            stack.enter_context(opened_in_browser(gate.address_for_one_visit(), warn))
        server.run([listener])


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((ADDRESS, port))
    except OSError as error:
        is_busy = error.errno == errno.EADDRINUSE
        problem = f"Port {port} is already in use" if is_busy else f"Cannot listen on port {port}: {reason(error)}"
        raise UserError(f"{problem}. Name another with --port, or let --port 0 pick a free one.") from error
    # Connections inherit this. Without it, a small response waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener
