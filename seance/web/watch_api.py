"""The two routes that AgentBench has, for the scripts that were written against it."""

from collections import defaultdict

from seance.alerts import AlertFilter
from seance.indexer.catch_up import catch_up, collecting_seldom
from seance.reports.markdown import alert_report
from seance.store.browsing import BrowsableStore
from seance.text import clean_name
from seance.web.lookout import Lookout
from seance.web.shapes import Json, client_name


class WatchApi:
    """Each answer covers all that was logged before it was asked for, so it first reads whatever is still unread."""

    def __init__(self, lookout: Lookout) -> None:
        self._lookout = lookout

    @collecting_seldom()
    def snapshot(self) -> Json:
        with self._current_store() as store, store.snapshot():
            sessions, paths = list(store.sessions()), store.main_log_keys()
            alerts = list(store.alerts(AlertFilter()))
        by_session: dict[tuple[str, str], list[Json]] = defaultdict(list)
        for alert in alerts:
            fields = alert.public_fields() | {"step_index": alert.step}
            by_session[alert.agent, alert.session_id].append(fields)
            paths.setdefault((alert.agent, alert.session_id), alert.log)
        # A fork repeats the calls of a session whose own log may have gone.
        summaries = {(alert.agent, alert.session_id): (alert.cwd, "", 0) for alert in alerts}
        summaries |= {(session.agent, session.session_id): session[2:] for session in sessions}
        installed = (client.id for client in self._lookout.discovery().installed())
        detected = list(dict.fromkeys([*installed, *(session.agent for session in sessions)]))
        return {
            "detected_agents": detected,
            "clients": [{"name": agent, "display": client_name(agent), "parsed": True} for agent in detected],
            "sessions": [
                {
                    "agent": agent,
                    "client": client_name(agent),
                    "session_id": session_id,
                    "path": clean_name(paths[agent, session_id].removesuffix(f"#{session_id}")),
                    "cwd": cwd or None,
                    "model": model or None,
                    "steps": steps,
                    "alerts": by_session[agent, session_id],
                }
                for (agent, session_id), (cwd, model, steps) in sorted(summaries.items())
            ],
        }

    @collecting_seldom()
    def digest(self) -> str:
        with self._current_store() as store, store.snapshot():
            return "".join(f"{line}\n" for line in alert_report(store.sessions(), store.alerts(AlertFilter())))

    def _current_store(self) -> BrowsableStore:
        lookout = self._lookout
        with BrowsableStore.open() as store:
            catch_up(store, lookout.discovery().logs(), lookout.settings, lookout.warn)
        return BrowsableStore.open()
