"""A file that the user asks a command to write. It never takes the place of a log."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain

from seance.agents.any_agent import AnyAgent
from seance.cli.common import discover
from seance.errors import UserError, reason
from seance.paths import Home, abbreviate, config_file, is_under
from seance.reports.report_file import write_report
from seance.sessions.discovery import client_roots
from seance.sessions.recognition import recognise
from seance.settings import Settings
from seance.store.schema import store_path
from seance.tail.layout import Layout


class OutputFile:
    """It is checked when it is named, so that a refusal comes before any work is done."""

    def __init__(self, path: str, settings: Settings, home: str | None = None, inputs: Sequence[str] = ()) -> None:
        if not os.path.basename(path):
            raise UserError(f"Cannot write {path!r}: that is not the name of a file.")
        if objection := next(_objections(path, settings, home, inputs), None):
            raise UserError(f"{path} was not written, because {objection}. Choose another name.")
        self._path = path

    def write(self, lines: Iterable[str]) -> None:
        """A missing folder is made."""
        try:
            with suppress(FileExistsError):  # A file stands in the folder's place, and `open` says so more clearly.
                os.makedirs(os.path.dirname(self._path) or ".", exist_ok=True)
            write_report(self._path, lines)
        except OSError as error:
            raise UserError(f"Cannot write {self._path}: {reason(error)}") from error


def _objections(path: str, settings: Settings, home: str | None, inputs: Sequence[str]) -> Iterator[str]:
    # This also takes `..` out of a path whose folders `write` has yet to make.
    real = os.path.realpath(path)
    roots = [root for folder in {None, home} for root in discover(settings, folder).roots]
    layouts = [root.layout for root in roots]
    if os.path.isfile(real):
        logs = chain.from_iterable(layout.walk() for layout in (*layouts, *_layouts_of_other_agents(settings)))
        if log := _same_file(real, logs):
            yield f"it is an agent's log ({abbreviate(log)})"
        if real.endswith(".jsonl") and any(is_under(real, os.path.realpath(root.path)) for root in roots):
            yield "it is a record that an agent keeps"
        if _same_file(real, inputs):
            yield "this command reads it"
        if own := _same_file(real, (store_path(), f"{store_path()}-wal", config_file())):
            yield f"it is seance-monitor's own {os.path.basename(own)}"
        with suppress(OSError, UserError):
            yield f"it holds a {recognise(real).client} log"
    elif any(layout.holds(real) or layout.holds(os.path.abspath(path)) for layout in layouts):
        yield "a file of that name would be taken for an agent's log"


def _layouts_of_other_agents(settings: Settings) -> Iterator[Layout]:
    for name, agent in settings.agents.items():
        if agent.log_dir:
            client = AnyAgent(name, agent.log_dir, agent.pattern)
            yield from (root.layout for root in client_roots(client, Home.current(), {}))


def _same_file(path: str, others: Iterable[str]) -> str | None:
    """The first of `others` that is this very file, through whatever links."""
    status = os.stat(path)
    for other in others:
        with suppress(OSError):
            if os.path.samestat(status, os.stat(other)):
                return other
    return None
