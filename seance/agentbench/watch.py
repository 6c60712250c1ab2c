"""Every session with its alerts, in the shape of AgentBench's `/api/watch`."""

from collections import defaultdict
from collections.abc import Iterable

from seance.agents import client_name
from seance.agents.base import path_in_key
from seance.agents.fields import Record
from seance.alerts import AlertFilter
from seance.store import Store
from seance.store.sessions import main_log_keys
from seance.text import clean_name


def watch_snapshot(store: Store, installed: Iterable[str]) -> Record:
    with store.read_transaction():
        sessions, keys = list(store.sessions()), main_log_keys(store)
        alerts = list(store.alerts(AlertFilter()))
    by_session: dict[tuple[str, str], list[Record]] = defaultdict(list)
    for alert in alerts:
        fields = alert.public_fields() | {"step_index": alert.step}
        by_session[alert.agent, alert.session_id].append(fields)
        keys.setdefault((alert.agent, alert.session_id), alert.log)
    # A fork repeats the calls of a session whose own log may have gone.
    summaries = {(alert.agent, alert.session_id): (alert.cwd, "", 0) for alert in alerts}
    summaries |= {(session.agent, session.session_id): session[2:] for session in sessions}
    detected = list(dict.fromkeys([*installed, *(session.agent for session in sessions)]))
    return {
        "detected_agents": detected,
        "clients": [{"name": agent, "display": client_name(agent), "parsed": True} for agent in detected],
        "sessions": [
            {
                "agent": agent,
                "client": client_name(agent),
                "session_id": session_id,
                "path": clean_name(path_in_key(keys[agent, session_id], session_id)),
                "cwd": cwd or None,
                "model": model or None,
                "steps": steps,
                "alerts": by_session[agent, session_id],
            }
            for (agent, session_id), (cwd, model, steps) in sorted(summaries.items())
        ],
    }
