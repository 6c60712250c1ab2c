"""The line that Séance shows under a workspace's pills: an alert until it is acknowledged, or else a receipt."""

from collections.abc import Callable
from functools import partial

from seance.alerts import Alert
from seance.notify.channels import Channels
from seance.terminals import SeancePane


class SidebarLines:
    def __init__(self, channels: Channels) -> None:
        self._channels = channels
        self._shown: dict[tuple[str, int], tuple[SeancePane, Alert | None]] = {}  # None stands for a receipt

    def show_alert(self, pane: SeancePane, alert: Alert) -> bool:
        """This waits for Séance, so it is called on the pane's route."""
        self._shown[_workspace(pane)] = pane, alert
        return pane.log(f"{alert.title}: {alert.detail}", "error" if alert.critical else "warning")

    def show_receipt(self, pane: SeancePane, text: str, is_bad_news: bool) -> None:
        _, alert = self._shown.get(_workspace(pane), (pane, None))
        if not (alert and alert.interrupts):
            self._shown[_workspace(pane)] = pane, None
            self._channels.to_pane(pane, partial(pane.log, text, "warning" if is_bad_news else "info"))

    def clear_receipt(self, pane: SeancePane) -> None:
        if self._shown.get(_workspace(pane)) == (pane, None):
            self._clear(pane)

    def clear_acknowledged(self, is_acknowledged: Callable[[str], bool]) -> None:
        for pane, alert in self._shown.copy().values():
            if alert and is_acknowledged(alert.id):
                self._clear(pane)

    def _clear(self, pane: SeancePane) -> None:
        del self._shown[_workspace(pane)]
        self._channels.to_pane(pane, pane.clear_log)


def _workspace(pane: SeancePane) -> tuple[str, int]:
    return pane.server, pane.workspace
