"""Opening an address that holds a secret. Every user can read a process's arguments, so it must not be in any."""

import html
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from seance.paths import remove_file, replace_file


@contextmanager
def opened_in_browser(address: str, page: Path) -> Iterator[None]:
    """The browser is given `page`, an owner-only file that leads on to the address and is removed afterwards."""
    target = html.escape(address)
    replace_file(
        str(page),
        f'<!doctype html><meta http-equiv="refresh" content="0; url={target}"><a href="{target}">seance-monitor</a>\n',
    )
    # Some browsers do not return until they are closed.
    threading.Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()
    try:
        yield
    finally:
        remove_file(str(page))
