"""`wait --verified`: whether a turn's checks passed on the checkout as it stands."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from seance.checkouts.checkout import GitError
from seance.indexer.named import history_of, with_helpers
from seance.live.rows import AgentRow
from seance.live.trees import code_written, look_at, tree_of
from seance.reports.recap import SessionRecap, recap
from seance.sessions.discovery import Discovery, Warn
from seance.settings import Settings
from seance.store import Store
from seance.store.turns import logs_with_keys
from seance.turns.checks import standing
from seance.turns.headline import warnings_in


def objections(row: AgentRow, discovery: Discovery, settings: Settings, warn: Warn) -> list[str]:
    """What keeps the agent's last turn from being verified. May raise OSError."""
    logs = with_helpers(
        log for log in discovery.logs_at([row.log]) if log.has_own_file or log.session_id == row.session_id
    )
    with history_of(logs, discovery, settings, warn) as store:
        recaps = recap(store, logs_with_keys(store, (log.key for log in logs)))
        if not (session := next((one for one in recaps if not one.turns[-1].own.log.is_helper), None)):
            return ["its log holds no turn"]
        session, has_unseen_changes = _held_against_checkout(store, session, settings)
    receipts = [turn.receipt() for turn in session.turns]
    # A turn that neither checked nor changed anything leaves the work as the earlier ones did.
    receipt = receipts[-1] if receipts[-1].checks or receipts[-1].unchecked else session.total(receipts)
    return list(warnings_in(replace(receipt, unchecked=True) if has_unseen_changes else receipt))


def _held_against_checkout(store: Store, session: SessionRecap, settings: Settings) -> tuple[SessionRecap, bool]:
    """Where a run has no snapshot, the files' times speak. Also tells whether code changed in a session with no run."""
    last, runs = session.turns[-1], [run for turn in session.turns for part in turn.parts for run in part.work.runs]
    if not (now := look_at(last.own.work.project, settings.snapshots)):
        return session, False
    tree = tree_of(store, session.session[:2], runs, now)
    tracked: Sequence[str] = ()
    with suppress(GitError):
        tracked = now.checkout.tracked()

    def is_written_after(moment: float) -> bool:
        return bool(moment) and any(code_written(now, moment, also=tracked))

    unproven = (run.ended for run in standing(runs) if run.ended not in dict(tree.tested))
    tree = replace(tree, tested=(*tree.tested, *((ended, False) for ended in unproven if is_written_after(ended))))
    session = session._replace(turns=[*session.turns[:-1], last._replace(now=tree)])
    return session, not runs and is_written_after(session.turns[0].own.started)
