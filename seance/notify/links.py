"""The address in `web` of what a notice tells of. It holds no token, so only a browser with its cookie opens it."""

from collections.abc import Mapping
from urllib.parse import urlencode


def link_to(notice: Mapping[str, object], origin: str) -> str:
    if notice["kind"] == "alert":
        return f"{origin}/open/alerts?{urlencode({'alert': notice['id']})}"
    if agent := notice.get("agent"):
        # An agent that waits before its first prompt has no session yet.
        card = f"{agent}:{notice['session_id'] or notice['pid']}"
        return f"{origin}/open/?{urlencode({'card': card}, safe=':')}"
    return f"{origin}/open/"
