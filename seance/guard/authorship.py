"""Whether work that the checkout holds is one session's alone. Without proof, it is someone else's."""

import math
import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain

from seance.checkouts.status import Status
from seance.checkouts.unsaved import Work
from seance.events import Event, Step
from seance.linux.birth import FILE_CLOCK_LAG
from seance.paths import is_under
from seance.rules.attention.own_work import OwnWork
from seance.store import Store
from seance.store.edits import named_by_others
from seance.store.erasing import Name
from seance.store.schema import StoreError
from seance.store.snapshots import Kept, Moment, taken_since
from seance.turns.files import Edit
from seance.turns.spans import Span, Spans, covers

_STORE_TIMEOUT, _SNAPSHOTS_READ_FOR = 0.1, 86400
_ROUNDED_OFF = 0.001  # A log rounds its times down, and a command's last write can come this close to its end.
_BRINGS_OTHERS_WORK = re.compile(r"\bstash (?:pop|apply)|\bmv |\bgit reset --(?:soft|mixed)")


class Authorship:
    def __init__(self, session: Name, own_work: OwnWork, timed_events: Sequence[tuple[Event, float]]) -> None:
        self._own_work, self._timed_events = own_work, timed_events
        self._snapshots: list[Kept] = []
        self._others_edits: list[Edit] = []
        with suppress(StoreError), Store.existing(_STORE_TIMEOUT) as store:
            if kept := taken_since(store, session, time.time() - _SNAPSHOTS_READ_FOR):
                with store.connection() as database:
                    edits = named_by_others(database, session, kept[0].snapshot.began, time.time())
                self._snapshots, self._others_edits = kept, list(chain(*edits.values()))

    def is_own(self, work: Work) -> bool:
        """Either the log has the edits, or the file began clean or new and one of the session's commands wrote it."""
        own, path = self._own_work, work.path
        if work.saved is not None and work.text is not None and own.wrote(path, work.saved, work.text):
            return True
        if (was_clean := self._was_clean(os.path.realpath(path))) is False:
            return False
        if work.holder:  # Git gives a commit's time in whole seconds.
            is_new = was_clean or own.git.was_clean(path) or own.git.began(work.holder) or own.surely_created(path)
            return is_new and all(covers(self._commands, moment, moment + 1) for moment in work.authored)
        is_new = own.surely_created(path)
        if work.status is Status.CHANGED and work.saved != "":
            is_new = is_new or bool(was_clean) or own.git.was_clean(path)
        elif own.created(path) or not own.edited(path):  # An edit may replace the file, which is then born again.
            is_new = is_new or self._is_born_of_a_command(work)
        # A server that the session started goes on writing its ignored files.
        return is_new and (work.status is Status.IGNORED or covers(self._commands, work.changed, work.changed))

    def _is_born_of_a_command(self, work: Work) -> bool:
        if work.born is None or self._own_work.created(work.path):
            return work.born is not None and covers(self._commands, work.born, work.born)
        return any(span.began - FILE_CLOCK_LAG <= work.born <= span.ended for span in self._commands)

    @cached_property
    def _commands(self) -> list[Span]:
        """When the session's calls that could write any file were running."""
        spans = Spans(0.0, logs_calls_late=False)
        for event, moment in self._timed_events:
            if not (type(event) is Step and _BRINGS_OTHERS_WORK.search(event.command)):
                spans.take(event, moment, moment)
        return [span._replace(ended=span.ended + _ROUNDED_OFF) for span in spans.open_ended() if span.ended < math.inf]

    def _was_clean(self, path: str) -> bool | None:
        """Whether the file has changed only within the session's turns since it was last clean, if snapshots tell."""
        at_start, is_pending = None, False
        for kept in reversed(self._snapshots):
            snapshot = kept.snapshot
            name = path.removeprefix(f"{snapshot.root}/")
            if name == path or snapshot.leaves_out(name):
                continue
            if kept.moment == Moment.START:
                if name not in snapshot.files:
                    return not any(is_under(path, e.path) and e.ended > snapshot.began for e in self._others_edits)
                at_start, is_pending = snapshot.files[name], True
            elif kept.moment == Moment.END and is_pending:
                if name not in snapshot.files or snapshot.files[name] != at_start:
                    return False
                is_pending = False
        return None
