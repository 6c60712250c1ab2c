"""The two routes that AgentBench has, for the scripts that were written against it."""

from seance.agentbench.watch import watch_snapshot
from seance.alerts import AlertFilter
from seance.indexer.catch_up import catch_up, with_less_gc
from seance.reports.markdown import alert_report
from seance.store import Store
from seance.web.lookout import Lookout
from seance.web.shapes import Json


class WatchApi:
    """Each answer covers all that was logged before it was asked for, so it first reads whatever is still unread."""

    def __init__(self, lookout: Lookout) -> None:
        self._lookout = lookout

    @with_less_gc()
    def snapshot(self) -> Json:
        with self._current_store() as store:
            return watch_snapshot(store, (client.id for client in self._lookout.discovery().installed()))

    @with_less_gc()
    def digest(self) -> str:
        with self._current_store() as store, store.read_transaction():
            return "".join(f"{line}\n" for line in alert_report(store.sessions(), store.alerts(AlertFilter())))

    def _current_store(self) -> Store:
        lookout = self._lookout
        with Store.open() as store:
            catch_up(store, lookout.discovery().logs(), lookout.settings, lookout.warn)
        return Store.open()
