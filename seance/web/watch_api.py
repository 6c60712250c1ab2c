"""The two routes that AgentBench has, for the scripts that were written against it."""

from collections import defaultdict

from seance.alerts import Alert, AlertFilter
from seance.outputs.report import alert_report
from seance.store.browsing import BrowsableStore
from seance.store.catch_up import catch_up, collecting_seldom
from seance.story.numbering import step_indexes
from seance.text import clean_name
from seance.web.lookout import Lookout
from seance.web.shapes import Json, client_name


class WatchApi:
    """Each answer covers all that was logged before it was asked for, so it first reads whatever is still unread."""

    def __init__(self, lookout: Lookout) -> None:
        self._lookout = lookout
        self._indexes: dict[tuple[str, int, str], int | None] = {}  # by an alert's log, line and id

    @collecting_seldom()
    def snapshot(self) -> Json:
        with self._current_store() as store, store.snapshot():
            sessions, paths = list(store.sessions()), store.main_log_keys()
            alerts = list(store.alerts(AlertFilter()))
        self._indexes = indexes = self._number(alerts)
        by_session: dict[tuple[str, str], list[Json]] = defaultdict(list)
        for alert in alerts:
            fields = alert.public_fields() | {"step_index": indexes[alert.log, alert.line, alert.id]}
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

    def _number(self, alerts: list[Alert]) -> dict[tuple[str, int, str], int | None]:
        """Only a log that has a new alert is read."""
        known, by_log = dict(self._indexes), defaultdict(list)
        for alert in (alert for alert in alerts if (alert.log, alert.line, alert.id) not in known):
            by_log[alert.log].append(alert)
        for new in by_log.values():
            found = step_indexes(new)
            known |= {(alert.log, alert.line, alert.id): found.get(alert.id) for alert in new}
        return known
