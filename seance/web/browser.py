"""Opening an address that holds a secret. Every user can read a process's arguments, so it must not be in any."""

import html
import tempfile
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from seance.errors import reason

_PAGE = '<!doctype html><meta http-equiv="refresh" content="0; url={0}"><a href="{0}">seance-monitor</a>'
_FAILURE = "Cannot open the browser: {}. Open the address yourself."


@contextmanager
def opened_in_browser(address: str, warn: Callable[[str], None]) -> Iterator[None]:
    """The browser is given an owner-only file that leads on to the address and is removed afterwards."""

    def launch() -> None:
        if not webbrowser.open(Path(page.name).as_uri()):
            warn(_FAILURE.format("none would start"))

    with ExitStack() as stack:
        try:
            page = stack.enter_context(tempfile.NamedTemporaryFile("wb", 0, prefix="seance-monitor-", suffix=".html"))
            page.write(_PAGE.format(html.escape(address)).encode())
        except OSError as error:
            warn(_FAILURE.format(reason(error)))
        else:
            threading.Thread(target=launch, daemon=True).start()  # Some browsers do not return until they are closed.
        yield
