"""The receipts of the turns that a digest's range touches. The whole log is read, since a turn may begin earlier."""

import msgspec

from seance.agents.base import Log
from seance.alerts import AlertFilter
from seance.observer.request import Request
from seance.observer.schema import Reply
from seance.reports.recap import alerts_in, recap, with_helpers
from seance.settings import Settings
from seance.turns.receipt import Receipt, receipt_lines

_MOST_RECEIPTS = 20


def receipts_in(log: Log, read: range, request: Request) -> list[Reply]:
    """May raise OSError."""

    def ignore(_: str) -> None:
        """The digest has warnings of its own for what could not be read."""

    logs = with_helpers([log])
    sessions = recap(logs, alerts_in(logs, Settings(rules=request.rules), ignore), AlertFilter(), ignore)
    touched = [
        receipt
        for session in sessions
        if session.log == log.key
        for receipt, lines in zip(session.turns, session.lines, strict=True)
        if max(lines.start, read.start) < min(lines.stop, read.stop)
    ]
    return [msgspec.to_builtins(receipt) for receipt in touched[-_MOST_RECEIPTS:]]


def receipt_text(receipt: Reply) -> str:
    return "\n".join(receipt_lines(msgspec.convert(receipt, Receipt)))
