"""`wait --verified`: whether a session's checks passed on the checkout as it stands."""

import os
from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from seance.checkouts.checkout import GitError
from seance.checkouts.snapshots import Snapshot, last_write
from seance.indexer.named import history_of, with_subagents
from seance.linux.birth import FILE_CLOCK_LAG
from seance.live.rows import AgentRow
from seance.live.trees import code_written, look_at, tree_of, was_edited_meanwhile
from seance.reports.recap import SessionRecap, recap
from seance.sessions.discovery import Discovery, Warn
from seance.settings import Settings
from seance.shell.regenerable import REGENERABLE
from seance.store import Store
from seance.store.turns import has_just_settled, logs_with_keys
from seance.turns.checks import standing
from seance.turns.edits import is_by_product, is_code, is_source
from seance.turns.files import total_files
from seance.turns.headline import warnings_in
from seance.turns.receipt import Work, logged_files
from seance.turns.standing import Tree

_MOST_FOLDERS = 20_000


def objections(row: AgentRow, discovery: Discovery, settings: Settings, warn: Warn) -> list[str]:
    """The warnings in the session's line, with the files' times standing in for any snapshot that is missing."""
    logs = with_subagents(
        log for log in discovery.logs_at([row.log]) if log.has_own_file or log.session_id == row.session_id
    )
    with history_of(logs, discovery, settings, warn) as store:
        keys = [log.key for log in logs]
        session = _session_in(store, keys)
        if session and has_just_settled(store, session.turns[-1].own):
            session = _session_in(store, keys)
        if not session:
            return ["its log holds no turn"]
        try:
            return _warnings_now(store, session, settings)
        except GitError as error:
            return [f"the checkout could not be read: {error}"]


def _session_in(store: Store, keys: Sequence[str]) -> SessionRecap | None:
    return next((one for one in recap(store, logs_with_keys(store, keys)) if not one.turns[-1].own.log.is_helper), None)


def _warnings_now(store: Store, session: SessionRecap, settings: Settings) -> list[str]:
    first, last, works = session.turns[0].own, session.turns[-1], session.works
    runs = standing(run for work in works for run in work.runs)
    now = look_at(last.own.work.project, settings.snapshots)
    tree = tree_of(store, session.session[:2], runs, now) if now else Tree()
    paths = _code_in_checkout(now, works, first.started) if now else _code_in_folder(last.own.work.project)
    written = max(map(last_write, paths), default=0.0) - FILE_CLOCK_LAG
    unproven = (run for run in runs if run.ended and run.key not in dict(tree.tested))
    outdated = (run for run in unproven if written > run.ended or (now and was_edited_meanwhile(run, works, now)))
    tree = replace(tree, tested=(*tree.tested, *((run.key, False) for run in outdated)))
    session = session.held_against(tree)
    receipt = session.total([turn.receipt() for turn in session.turns])
    # Where the log has no times, any call that may have changed the code is taken to have done so.
    has_changed = written > first.started if first.started else any(work.upsets.has_any for work in works)
    return list(warnings_in(replace(receipt, unchecked=True) if has_changed and not runs else receipt))


def _code_in_checkout(now: Snapshot, works: Sequence[Work], since: float) -> Iterator[str]:
    """With the files that have gone: those that the session wrote, and those that a commit has deleted since."""
    files = (file for file in total_files(logged_files(works)) if file.change != "deleted")
    own = (os.path.relpath(os.path.realpath(file.path), now.root) for file in files)
    paths = [*now.checkout.tracked(), *now.checkout.deleted_since(now.commit, since), *own]
    return (os.path.join(now.root, path) for path in code_written(now, 0.0, also=paths))


def _code_in_folder(project: str) -> Iterator[str]:
    """Without git's ignore rules, only a file's name tells source from output."""
    for parent, folders, names in islice(os.walk(project), _MOST_FOLDERS):
        folders[:] = (name for name in folders if not (name.startswith(".") or REGENERABLE.fullmatch(name)))
        paths = (os.path.join(parent, name) for name in names if is_source(name, or_data=True))
        yield from (path for path in paths if is_code(path) and not is_by_product(os.path.basename(path)))
