"""The guard's look at the checkout before one call, and what its alerts gain from that."""

import os
import time
from collections.abc import Callable, Sequence

from seance.alerts import Alert
from seance.checkouts.checkout import Checkout, GitError
from seance.checkouts.safe_git import content_in_use
from seance.checkouts.snapshots import take
from seance.checkouts.unsaved import Work
from seance.events import Step
from seance.guard.failures import note_failure
from seance.guard.stakes import stakes_of
from seance.indexer.retention import prune_snapshots
from seance.reasons import Reason
from seance.settings import Settings
from seance.shell.actions import Place, shown
from seance.store import Store, snapshots
from seance.store.erasing import Name
from seance.store.schema import StoreError
from seance.text import clean, clean_name

_STORE_TIMEOUT = 0.2
_NAMED, _LISTED = 5, 100
_TIME_TO_ANSWER = 0.2


class Look:
    def __init__(self, steps: Sequence[Step], project: str, deadline: float) -> None:
        self._place = Place.of(project)
        self._calls = stakes_of(steps, self._place, deadline)
        self._others: dict[int | str, list[Work]] = {}

    @property
    def last_write(self) -> float:
        """When the newest of the files that are at stake was changed."""
        works = (work for _, stakes in self._calls for works in stakes.parts.values() for work in works)
        return max((work.changed for work in works), default=0.0)

    def steps_seen(self, is_own: Callable[[Work], bool]) -> list[Step]:
        """The call's steps, each with a reason for every part about which the checkout has something to say."""
        steps, self._others = [], {}
        for call, stakes in self._calls:
            seen: dict[int | str, Reason] = dict.fromkeys(stakes.in_doubt, Reason.DESTROYS_WORK)
            for part, works in stakes.parts.items():
                if others := [work for work in works if not is_own(work)]:
                    self._others.setdefault(part, []).extend(others)
                harmless = Reason.DISPOSABLE if part in stakes.chores else Reason.NOTHING_LOST
                seen[part] = Reason.OTHERS_WORK if others else Reason.ONLY_OWN_WORK if works else harmless
            steps += [step._replace(seen=(*step.seen, *seen.items())) for step in call]
        return steps

    def names_for(self, alert: Alert) -> str:
        """Such as "a.py, b.py in stash@{0} and 3 more"."""
        names = [shown(w.path, self._place) + (w.holder and f" in {w.holder}") for w in self._lost_by(alert)]
        more = f" and {len(names) - _NAMED} more" if names[_NAMED:] else ""
        return clean(", ".join(names[:_NAMED]), 400) + more

    def with_names(self, alert: Alert) -> Alert:
        if alert.path or not (works := self._lost_by(alert)):
            return alert
        files = "\n".join(dict.fromkeys(clean_name(work.path) for work in works[:_LISTED]))
        return alert._replace(detail=f"{alert.detail} Not this session's: {self.names_for(alert)}.", files=files)

    def _lost_by(self, alert: Alert) -> list[Work]:
        parts = [alert.path] if alert.path else list(self._others)
        works = (work for part in parts if alert.reason == Reason.OTHERS_WORK for work in self._others.get(part, ()))
        return list({(work.path, work.holder): work for work in works}.values())

    def take_snapshots(self, session: Name, settings: Settings, deadline: float) -> None:
        """One that fails or would be late is only counted, since the call has its verdict."""
        folders = {folder for _, stakes in self._calls for folder in stakes.folders}
        folders.update(os.path.dirname(works[0].path) for works in self._others.values())
        checkouts = set(filter(None, map(Checkout.holding, folders)))
        for checkout in (checkout for checkout in checkouts if settings.snapshots.covers(checkout.root) and session[1]):
            try:
                with content_in_use(_STORE_TIMEOUT), Store.open(_STORE_TIMEOUT) as store:
                    if snapshots.admits(store, session, self._place.project):
                        seconds = min(deadline - time.monotonic() - _TIME_TO_ANSWER, 10)
                        snapshots.keep(
                            store, session, snapshots.Moment.GUARD, take(checkout, settings.snapshots, seconds)
                        )
                        prune_snapshots(store, settings)  # It is seldom due, unless no service runs.
            except (GitError, StoreError):
                note_failure("no snapshot could be taken before a call that may destroy files")
