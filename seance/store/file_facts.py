"""All that the store adds to a turn's own log about its files. Stored and live receipts both come through here."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from seance.store import Store
from seance.store.edits import OwnEdit, own_edits
from seance.store.erasing import Name
from seance.turns.files import FileFacts


def with_other_logs(store: Store, name: Name, settled: dict[float, FileFacts | None]) -> dict[float, FileFacts | None]:
    """`settled` has what the snapshots showed of a session's last turns, by the start of each."""
    starts, by_turn = sorted(settled), defaultdict[float, list[OwnEdit]](list)
    with store.connection() as database:
        edits = own_edits(database, name, starts[0]) if starts else []
    last = {edit.path: edit for edit in edits if not edit.made_by}
    for edit in edits:  # Nothing is lost of a file that the session has gone back to.
        counted = edit if last.get(edit.path) is edit else edit._replace(overwritten_by=None)
        by_turn[starts[bisect_right(starts, edit.began) - 1]].append(counted)
    return {start: _with_edits(facts, by_turn[start]) for start, facts in settled.items()}


def _with_edits(facts: FileFacts | None, edits: Sequence[OwnEdit]) -> FileFacts | None:
    own = {edit.path for edit in edits if not edit.made_by}
    made_by = {edit.path: edit.made_by for edit in edits if edit.made_by and edit.path not in own}
    overwritten_by = {edit.path: edit.overwritten_by for edit in edits if edit.overwritten_by}
    if not (made_by or overwritten_by):
        return facts
    return replace(facts or FileFacts(), made_by=made_by, overwritten_by=overwritten_by)
