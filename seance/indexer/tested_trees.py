"""What the checkout shows at a turn's end: which of its checks saw this code, and where the work stands in git."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from seance.checkouts.checkout import GitError
from seance.checkouts.snapshots import Snapshot
from seance.indexer.turn_changes import EndedTurn, TurnChanges
from seance.live.trees import changes_code, code_written, tree_of, was_edited_meanwhile
from seance.store import Store, snapshots
from seance.store.snapshots import Moment
from seance.turns.checks import standing
from seance.turns.edits import needs_check
from seance.turns.receipt import Work, evidence_of
from seance.turns.standing import Tree


def tree_at_end(
    store: Store, turn: EndedTurn, team: Sequence[Work], last: Snapshot, changes: TurnChanges | None
) -> Tree:
    """Call it straight after the last snapshot, while the files' times still tell."""
    name, evidence, outdated = turn.key[:2], evidence_of(team, None), []
    changed = [change.path for change in (*changes.own, *changes.others)] if changes else []
    for run in (run for run in standing(evidence.runs) if run.ended and evidence.is_current(run)):
        kept = snapshots.taken_for(store, name, Moment.CHECK, run.ended)
        was_changed_since = not kept and any(code_written(last, run.ended, also=changed))
        ran_alone = sum(span.began <= run.ended and span.ended > run.started[0] for span in turn.spans.all) <= 1
        if was_changed_since or (ran_alone and was_edited_meanwhile(run, team, last)):
            snapshots.drop(store, [kept.id] if kept else [])
            outdated.append((run.key, False))
        elif not kept:  # Nothing has touched the code since the run, so this is the tree that it saw.
            snapshots.keep(store, name, Moment.CHECK, last, run.ended)
    tree = tree_of(store, name, evidence.runs, last)
    with suppress(GitError):
        if changes:
            own = set(filter(needs_check, (path for change in changes.own for path in (change.path, change.old_path))))
            tree = replace(tree, changed_code=bool(own) and changes_code(changes.before, last, among=own))
    return replace(tree, tested=(*tree.tested, *outdated))
