"""Holding sessions against their checkouts as those are now."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial

from seance.live.trees import look_at, tree_of
from seance.reports.recap import SessionRecap
from seance.settings import SnapshotSettings
from seance.store import Store
from seance.store.schema import StoreError

_RECENT = 86400  # After this long, what is uncommitted in a checkout is seldom that session's work.


def as_they_stand(recaps: Sequence[SessionRecap], limits: SnapshotSettings) -> Sequence[SessionRecap]:
    with suppress(StoreError), Store.existing() as store:  # Without the store, the logs must do.
        return list(_with_trees(store, recaps, limits))
    return recaps


def _with_trees(store: Store, recaps: Iterable[SessionRecap], limits: SnapshotSettings) -> Iterator[SessionRecap]:
    """Each checkout is looked at once, and only if some session has a tested tree or recent changes in it."""
    look = cache(partial(look_at, limits=limits))
    for one in recaps:
        last, works = one.turns[-1], one.works
        facts = [turn.own.facts for turn in one.turns if turn.own.facts]
        has_changes = any(work.receipt.files or work.receipt.commits for work in works) or any(f.files for f in facts)
        runs, is_recent = [run for work in works for run in work.runs], last.active > time.time() - _RECENT
        is_wanted = (runs and any(fact.tree.git for fact in facts)) or (has_changes and is_recent)
        if is_wanted and (now := look(last.own.work.project)):
            one = one.held_against(tree_of(store, one.session[:2], runs, now))
        yield one
