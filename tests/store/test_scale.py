"""What a screen asks again and again must cost the same however long the history is."""

from contextlib import closing

from seance.live.overview import LiveOverview
from seance.paths import Home
from seance.reports.recap import recap
from seance.sessions.discovery import Discovery
from seance.settings import Settings
from seance.store import Store
from seance.store.turns import session_logs
from tests.support.records import Claude
from tests.support.sandbox import append
from tests.support.stored import index
from tests.support.turns import edited, ends


def test_a_live_row_and_one_sessions_receipts_read_no_other_session(box):
    log = Claude(box.home)
    append(log.path, log.user("Go"), *edited(log), *ends(log))
    box.launch_claude(log)

    def instructions():
        index()
        counted = []
        with Store.open() as store, closing(LiveOverview(Discovery(Home.current(), {}), Settings(), store, 0)) as live:
            live.advance([])
            live.rows()  # A project's usual checks are read once for each turn.
            with store.connection() as database:
                database.set_progress_handler(lambda: counted.append(1), 1)
            assert len(live.rows()) == len(recap(store, session_logs(store, "claude-code", log.session))) == 1
        return len(counted)

    alone = instructions()
    for number in range(200):
        old = Claude(box.home, f"old-{number}", "/srv/old")
        records = (old.user("Go"), *old.ran("sudo ls"), *ends(old))
        append(old.path, *(record | {"timestamp": "2026-01-01T09:00:00Z"} for record in records))
    assert instructions() < alone + 200
