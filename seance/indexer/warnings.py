"""Telling the user what we could not read: everything, but each thing once."""

from collections import Counter
from collections.abc import Callable

from seance.bounded import remember
from seance.paths import abbreviate
from seance.store import Store
from seance.store.positions import not_understood
from seance.text import clean

_REMEMBERED = 1000


class Warnings:
    def __init__(self, show: Callable[[str], None]) -> None:
        self._show = show
        self._shown: dict[str, bool] = {}

    def __call__(self, message: str) -> None:
        if message not in self._shown:
            remember(self._shown, message, True, _REMEMBERED)
            self._show(clean(message))

    def not_understood(self, store: Store) -> None:
        """One line for each kind, over all the logs in the store's scope."""
        totals: Counter[str] = Counter()
        logs: dict[str, list[str]] = {}
        for key, counts in not_understood(store):
            totals.update(counts)
            for what in counts:
                logs.setdefault(what, []).append(key)
        for what, times in totals.most_common():
            others = f" and {len(logs[what]) - 1} more" if len(logs[what]) > 1 else ""
            self(f"Not understood: {times} x {what}, in {abbreviate(logs[what][0])}{others}")
