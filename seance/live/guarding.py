"""Whether the guard really runs in a session. Only the client's own calls can show that, and no test call can."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from heapq import nlargest
from pathlib import Path

from seance.agents.base import Client, Log
from seance.linux.birth import birth_time
from seance.live import hook_notes
from seance.paths import LAUNCHER, Home, launcher_file
from seance.sessions.followed import FollowedSession, Owner
from seance.settings import AgentSettings

NOT_GUARDED = "the guard is not running there"
_LOGS_TRIED = 5
_WRITING_LAG = 2.0  # A call that is this much older than its log is a copy, as in a fork.


def mentions_launcher(path: str) -> bool:
    """Whether a file may hold hooks of ours. Any other file is ignored, even if it is broken."""
    with suppress(OSError):
        return os.path.isfile(path) and LAUNCHER.encode() in Path(path).read_bytes()
    return False


def escapes_guard(session: FollowedSession, launched: float) -> bool:
    """Whether a call has run since the hook was installed and the agent was launched, and the hook reported none."""
    if session.last_call <= launched or hook_notes.last_call_reported(session.session_id) > launched:
        return False
    with suppress(OSError):
        if session.last_call > os.path.getmtime(launcher_file()) and (hooks := session.client.hooks()):
            path = hooks.placement(Home.current(), "").path
            return session.last_call > os.path.getmtime(path) and mentions_launcher(path)
    return False


def last_unguarded_log(client: Client, logs: Iterable[Log]) -> Log | None:
    """A log whose calls have escaped the guard, unless the client's hook has reported a call since."""
    reported = hook_notes.last_call_reported(client.id)
    own = (log for log in logs if log.client == client.id and not log.subagent and log.modified() > reported)
    for log in nlargest(_LOGS_TRIED, own, key=Log.modified):
        session = FollowedSession(client, log, AgentSettings(), Owner())
        session.read(time.time())
        if session.last_call > reported and escapes_guard(session, max((birth_time(log.path) or 0) - _WRITING_LAG, 0)):
            return log
    return None
