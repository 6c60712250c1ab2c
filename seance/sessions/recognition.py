"""Knowing a log by its records, wherever it lies."""

import os

from seance.agents import all_clients
from seance.agents.base import Log
from seance.agents.sources.json_lines import CR_LINE_ENDS
from seance.errors import UserError
from seance.events import Unread
from seance.sessions.reader import SessionReader

SAMPLE_BYTES = 2 * 1024 * 1024


def recognise(path: str) -> Log:
    """The file goes to the client that makes the most of its first records. May raise OSError."""
    scores = {}
    for client in (client for client in all_clients() if not client.shares_logs_with):
        log = Log(client.id, path, os.path.basename(path).partition(".")[0])
        events = [event for entry in SessionReader(log).entries(until=SAMPLE_BYTES) for event in entry.events]
        scores[log] = sum(not isinstance(event, Unread) for event in events)
        if events == [CR_LINE_ENDS]:
            raise UserError(f"{path} holds {CR_LINE_ENDS.what}.")
    if not any(scores.values()):
        raise UserError(f"{path} is neither a trajectory nor a log of a client that is known here.")
    return max(scores, key=scores.__getitem__)
