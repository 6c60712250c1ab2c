"""Counting work once, although several logs hold it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from heapq import merge
from itertools import groupby
from math import inf

from seance.agents import get_client
from seance.linux.birth import birth_time
from seance.sessions.continuations import distinct
from seance.store.turns import StoredLog, StoredTurn


def best_logs(logs: Sequence[StoredLog]) -> list[StoredLog]:
    """Leave out each log that is a poorer copy of another, or another's second name."""
    by_session: dict[tuple[str, str], list[StoredLog]] = defaultdict(list)
    for log in logs:
        by_session[log.session.agent, log.session.session_id].append(log)
    best: list[StoredLog] = []
    for (agent, _), copies in by_session.items():
        stored = {copy.as_log(): copy for copy in copies}
        best += map(stored.__getitem__, distinct(get_client(agent).best_copies(stored))) if copies[1:] else copies
    return best


def without_copies(turns: Sequence[StoredTurn], keeps_inherited: bool) -> list[StoredTurn]:
    """Leave out the turns that a fork, a rewind or a move has copied. Each log's turns must stand together, in order.

    A log may show by itself that a turn is a copy. Unless `keeps_inherited`, such a turn is left out even if its
    original is not among these, since its time may be only that of the copying.
    """
    alike: dict[object, list[StoredTurn]] = defaultdict(list)
    for turn in turns:
        alike[likeness(turn)].append(turn)
    copies = {id(copy) for group in alike.values() if group[1:] for copy in _copies_among(group)}
    kept = []
    for _, of_log in groupby(turns, key=lambda turn: turn.log.id):
        own = list(of_log)
        # A client that marks copies by the clock may also mark a turn that comes straight after them.
        last_copy = max((turn.lines.start for turn in own if id(turn) in copies), default=inf)
        believed = (t for t in own if keeps_inherited or not t.work.is_inherited or t.lines.start > last_copy)
        kept.append([turn for turn in believed if id(turn) not in copies])
    return list(merge(*kept, key=lambda turn: turn.started or turn.log.written))


def likeness(turn: StoredTurn) -> tuple[object, ...]:
    """What a turn shares with its copies, even if those were given new times."""
    work = turn.work
    return turn.log.session.agent, work.receipt.prompt, work.identity or work.receipt.message


def _copies_among(alike: list[StoredTurn]) -> Iterable[StoredTurn]:
    """The original is the one that is not marked as a copy, went furthest, and is in the oldest file."""
    originals = {turn.log.id: turn for turn in alike if not turn.work.is_inherited}
    by_origin: dict[object, list[StoredTurn]] = defaultdict(list)
    for turn in alike:
        is_restamped = turn.work.identity and not get_client(turn.log.session.agent).copies_keep_times
        if turn.work.is_inherited and originals.keys() - {turn.log.id}:
            yield turn
        elif is_restamped or turn.started:
            by_origin[turn.work.project, 0.0 if is_restamped else turn.started].append(turn)
    for twins in (twins for twins in by_origin.values() if twins[1:]):
        original = min(twins, key=_precedence)
        yield from (turn for turn in twins if turn.log.id != original.log.id)


def _precedence(turn: StoredTurn) -> tuple[object, ...]:
    receipt = turn.work.receipt
    born = birth_time(turn.log.as_log().path) or 0.0
    return -receipt.commands, -len(receipt.files), not receipt.ending, born, turn.log.written, turn.log.key
