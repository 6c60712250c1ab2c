"""Usage limits, which belong to an account while each of its sessions logs only the last figure that it got."""

import time
from collections.abc import Iterable

from seance.events import Limit
from seance.sessions.followed import FollowedSession
from seance.text.times import format_duration

NEARLY_SPENT = 90  # percent
_DRIFT = 300.0  # The server reports one window's reset time a few seconds apart from one request to the next.


def is_same_window(one: Limit, other: Limit) -> bool:
    return (one.name, one.window) == (other.name, other.window) and abs(one.resets - other.resets) < _DRIFT


def limits_of(session: FollowedSession, now: float, others: Iterable[FollowedSession] = ()) -> tuple[Limit, ...]:
    """Those that have not reset yet. Another session that shares a window may have logged a higher figure."""
    heard = [limit for other in (session, *others) for limit in other.limits.values()]
    return tuple(
        max((limit for limit in heard if is_same_window(own, limit)), key=lambda limit: limit.used)
        for own in session.limits.values()
        if own.resets > now
    )


def describe(limit: Limit) -> str:
    """Such as "92% of the 5h limit, resets 14:30"."""
    window = f"{format_duration(limit.window)} " if limit.window else ""
    return f"{int(limit.used)}% of the {window}limit, resets {_reset_time(limit)}"


def in_brief(limit: Limit) -> str:
    return f"{int(limit.used)}% until {_reset_time(limit)}"


def _reset_time(limit: Limit) -> str:
    resets = time.localtime(limit.resets)
    return time.strftime("%H:%M" if resets[:3] == time.localtime()[:3] else "%d %b %H:%M", resets)
