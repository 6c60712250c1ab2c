"""The way back from an alert through the snapshots of its turn."""

import os
from contextlib import suppress

from seance.alerts import Alert
from seance.checkouts.blobs import read_blobs
from seance.checkouts.checkout import GitError
from seance.checkouts.snapshots import Entry
from seance.paths import is_under
from seance.reports.chosen_turn import turn_with_alert
from seance.reports.story.old_text import paths_at_stake
from seance.store import Store, snapshots
from seance.store.snapshots import Kept, Moment
from seance.text import count


def offer_undo(store: Store, alert: Alert) -> str:
    """The result is empty unless `undo` can put back some file that the alert is about. This runs no git."""
    at_stake = _real(paths_at_stake(alert) or [os.path.join(alert.cwd, path) for path in alert.paths])
    if not (at_stake and alert.ran and (chosen := turn_with_alert(store, alert))):
        return ""
    own = chosen.turn.own
    way = f"`seance-monitor undo {alert.id}` puts back the files that this turn changed"
    if not own.facts:
        start = None if own.work.receipt.ending else chosen.first_snapshot(store)
        is_kept = start and any(
            is_under(path, start.root) and not start.leaves_out(os.path.relpath(path, start.root)) for path in at_stake
        )
        return f"Once the turn has ended, {way}." if is_kept else ""
    settled = snapshots.settled_turn(store, own.key)
    if not (settled and snapshots.numbered(store, settled.before) and snapshots.numbered(store, settled.after)):
        return ""
    files = [file for file in own.facts.files if any(is_under(file.path, path) for path in at_stake)]
    if not (kept := sum(not file.left_out for file in files)):
        return ""
    lost = f" No snapshot holds {count(len(files) - kept, 'path')}, which it will name." if files[kept:] else ""
    return f"{way}, and `seance-monitor changes {alert.id}` shows them first.{lost}"


def copies_in_snapshots(store: Store, alert: Alert) -> dict[str, bytes]:
    """The uncommitted files from before the call, by path. They outlive the repository, and need no later snapshot."""
    if not (at_stake := _real(paths_at_stake(alert))) or not (chosen := turn_with_alert(store, alert)):
        return {}
    key, held = chosen.turn.own.key, dict[str, Entry]()
    earlier = [kept.snapshot for kept in snapshots.taken_since(store, key[:2], key.started) if _precedes(kept, alert)]
    for snapshot in earlier:
        files = ((os.path.join(snapshot.root, name), entry) for name, entry in snapshot.files.items())
        held |= {path: entry for path, entry in files if entry and any(is_under(path, at) for at in at_stake)}
    if not held:
        return {}
    with suppress(GitError), earlier[-1].checkout.opened() as git:
        contents = read_blobs(git, held.values(), skip_lost=True)
        return {path: contents[entry] for path, entry in held.items() if entry in contents}
    return {}


def _precedes(kept: Kept, alert: Alert) -> bool:
    """The guard takes its snapshot after the call is logged, so the files' times say whether the call had run."""
    if kept.moment == Moment.GUARD:
        return kept.last_write <= alert.time
    return kept.moment in (Moment.START, Moment.CHECK) and kept.snapshot.began <= alert.time


def _real(paths: list[str]) -> list[str]:
    """A snapshot knows a file by its real path, and a link by its own."""
    return [*paths, *map(os.path.realpath, paths)]
