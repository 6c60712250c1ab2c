"""What `recap --new` has yet to show. Each turn is remembered by itself, so a filter loses none."""

import time
from collections.abc import Sequence
from hashlib import blake2b

from seance.reports.recap import RecapTurn, SessionRecap
from seance.reports.recap.copies import likeness
from seance.store import Store
from seance.store.sessions import is_recapped, note_recapped

DAY = 86400
_HORIZON = "recap horizon"  # No earlier turn can be new.


def horizon(store: Store) -> float:
    return float(store.bookmark(_HORIZON) or time.time() - DAY)


def unseen(store: Store, recaps: Sequence[SessionRecap]) -> list[SessionRecap]:
    news = ((one, [turn for turn in one.turns if not is_recapped(store, _checksum(turn))]) for one in recaps)
    return [one._replace(turns=turns) for one, turns in news if turns]


def note_seen(store: Store, recaps: Sequence[SessionRecap], new_horizon: float) -> None:
    note_recapped(store, [_checksum(turn) for one in recaps for turn in one.turns])
    store.set_bookmark(_HORIZON, str(new_horizon))


def _checksum(turn: RecapTurn) -> int:
    """It changes when the turn goes on or ends, and is the same for a fork's copy."""
    own, receipt = turn.own, turn.receipt()
    place = own.started or (own.log.session.session_id, own.lines.start)
    tests = receipt.tests and receipt.tests.verdict
    progress = (receipt.ending, receipt.message, receipt.commands, receipt.files, len(receipt.commits), tests)
    digest = blake2b(ascii((likeness(own), place, own.work.project, progress)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
