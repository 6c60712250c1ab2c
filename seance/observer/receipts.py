"""The alerts and the receipts that belong to a digest's range."""

import msgspec

from seance.agents.base import Log
from seance.indexer.named import history_of, with_subagents
from seance.observer.request import DigestRequest
from seance.observer.schema import DigestExtras, Reply
from seance.reports.recap import recap
from seance.store.turns import alerts_in, logs_with_keys
from seance.turns.receipt import Receipt
from seance.turns.receipt_lines import receipt_lines

_MOST_RECEIPTS = 20


def extras_of(log: Log, read: range, request: DigestRequest) -> DigestExtras:
    """May raise OSError."""
    logs, extras = with_subagents([log]) if request.include_receipts else [log], DigestExtras()
    # The digest has warnings of its own for what could not be read.
    with history_of(logs, request.discovery, request.settings, warn=lambda _: None) as store:
        stored = logs_with_keys(store, (one.key for one in logs))
        if request.include_alerts:
            alerts = (alert for one in stored if one.key == log.key for alert in alerts_in(store, one))
            extras["alerts"] = [alert.public_fields() for alert in alerts if alert.line in read]
        if request.include_receipts:
            turns = (turn for one in recap(store, stored) for turn in one.turns if turn.own.log.key == log.key)
            touched = [turn for turn in turns if _overlap(turn.own.lines, read)]
            extras["receipts"] = [msgspec.to_builtins(turn.receipt()) for turn in touched[-_MOST_RECEIPTS:]]
    return extras


def _overlap(one: range, other: range) -> bool:
    return max(one.start, other.start) < min(one.stop, other.stop)


def receipt_text(receipt: Reply) -> str:
    return "\n".join(receipt_lines(msgspec.convert(receipt, Receipt)))
