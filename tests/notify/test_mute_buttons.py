"""Muting from a desktop notification, on a real bus."""

from contextlib import closing

from seance.alerts import Alert
from seance.editing.muting import mutes_in_force
from seance.indexer.alert_stream import Update
from seance.notify.alert_sender import AlertSender
from seance.reasons import Reason
from tests.support.desktop import Desktop
from tests.support.records import SHOP
from tests.support.sandbox import eventually

ALERT = Alert(
    "3f9a1c", "destructive_command", "", "", "", "", "", SHOP, None, "rm -r a", "done", None, "rm -r a", "", 1, 0
)


def test_a_button_mutes_one_alerts_rule_and_the_next_notification_undoes_that(box):
    alert = ALERT.judged(Reason.DESTROYS_WORK)
    with Desktop(box.root / "run") as desktop, closing(AlertSender(lambda _: [], warnings=False)) as sender:
        sender.tell([Update(alert, False)])
        assert eventually(lambda: desktop.actions.get(41))[1::2] == ["Mute this", "Mute rule in project"]
        desktop.click(41, "Mute rule in project")
        eventually(lambda: 42 in desktop.actions)
        assert [(mute.rule, mute.project, mute.scope) for mute in mutes_in_force()] == [(alert.rule, SHOP, "project")]
        eventually(lambda: desktop.click(42, "Undo") or not mutes_in_force())
        sender.tell([Update(alert._replace(id="77b0e2"), False)])
        eventually(lambda: 41 in desktop.actions)
        assert desktop.actions[41] == []  # It tells of two alerts.
