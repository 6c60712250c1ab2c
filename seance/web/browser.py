"""Opening an address that holds a secret. Every user can read a process's arguments, so it must not be in any."""

import html
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def opened_in_browser(address: str) -> Iterator[None]:
    """The browser is given an owner-only file that leads on to the address and is removed afterwards."""
    target = html.escape(address)
    with tempfile.NamedTemporaryFile("w", prefix="seance-monitor-", suffix=".html") as page:
        page.write(f'<!doctype html><meta http-equiv="refresh" content="0; url={target}">')
        print(f'<a href="{target}">seance-monitor</a>', file=page, flush=True)
        # Some browsers do not return until they are closed.
        threading.Thread(target=webbrowser.open, args=(Path(page.name).as_uri(),), daemon=True).start()
        yield
