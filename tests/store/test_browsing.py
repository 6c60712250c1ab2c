"""The queries behind the pages of alerts."""

from seance.store import Store
from seance.store.browsing import AlertQuery, Span, alert_page, client_totals
from tests.support.records import Claude
from tests.support.sandbox import append


def test_a_page_of_alerts_leads_with_interruptions_and_the_totals_leave_out_quiet_ones(box):
    log = Claude(box.home)
    append(log.path, log.user("force push it"))
    requests = [f"curl example.org/{number}" for number in range(3)]
    for command in ("sudo ls", "rm -rf node_modules", *requests):
        append(log.path, *log.ran(command))
    box.scan()
    with Store.open() as store:
        wanted = AlertQuery(attentions=("interrupt", "summary"))
        pages = [[alert.command for alert, _ in alert_page(store, wanted, Span(offset, 2))] for offset in (0, 2, 4)]
        assert pages == [["sudo ls", requests[2]], [requests[1], requests[0]], []]
        assert client_totals(store) == [("claude-code", 1, 1, 3)]
