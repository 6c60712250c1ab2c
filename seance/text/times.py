"""Reading and writing moments and durations."""

import time
from datetime import UTC, datetime

LAST_MOMENT = datetime(9999, 1, 1, tzinfo=UTC).timestamp()  # A later one may not be printable in every zone.


def parse_time(stamp: str) -> float | None:
    """Seconds since the epoch for an RFC 3339 time. One without an offset is local time."""
    try:
        moment = datetime.fromisoformat(stamp)
    except ValueError:
        return None
    # `timestamp` refuses a local time on the first day of year 1, which is a common way to say "always".
    seconds = moment.timestamp() if moment.tzinfo else time.mktime(moment.timetuple()) + moment.microsecond / 1e6
    return min(max(seconds, 0.0), LAST_MOMENT)


def format_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def now() -> str:
    return format_time(time.time())


def format_duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{seconds // size:.0f}{unit}"
    return f"{max(seconds, 0):.0f}s"
