"""What the snapshot at the start of a log's latest turn shows, for the scan to judge that turn's calls by."""

import math

from seance.checkouts.snapshots import Snapshot, Why
from seance.checkouts.turn_start import TurnStart
from seance.store import Store
from seance.store.edits import named_by_others
from seance.store.snapshots import Moment

_LATEST = """
    SELECT agent, session_id, due, snapshot FROM logs JOIN snapshots USING (agent, session_id)
    WHERE key = ? AND moment = ? ORDER BY began DESC LIMIT 1"""


def latest_turn_start(store: Store, log_key: str) -> TurnStart | None:
    for agent, session_id, due, text in list(store.rows(_LATEST, log_key, Moment.START)):
        snapshot = Snapshot.from_text(text)
        with store.connection() as database:
            others = named_by_others(database, (agent, session_id), snapshot.began, math.inf)
        ignored = {name for name, left in snapshot.left_out.items() if left.why is Why.IGNORED}
        names = {*(name for name, entry in snapshot.files.items() if entry), *snapshot.left_out}
        uncommitted, hidden = (
            [f"{snapshot.root}/{name}".rstrip("/") for name in of] for of in (names - ignored, ignored)
        )
        uncommitted += [edit.path for edits in others.values() for edit in edits]
        return TurnStart(snapshot.root, due, snapshot.ended, uncommitted, hidden)
    return None
