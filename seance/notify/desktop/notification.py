"""One notification, and the names and rules of the freedesktop.org specification."""

import html
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple, Self

from seance.text import clean

APPLICATION = "seance-monitor"
SERVER = "org.freedesktop.Notifications"  # the name on the bus, and also the interface
SERVER_PATH = "/org/freedesktop/Notifications"
CLICK, CLICK_LABEL = "default", "Open"
TIMEOUT = 2.0  # seconds for each answer
IDS_KEPT = 256
Buttons = Mapping[str, Callable[[], None]]  # by label


class Notification(NamedTuple):
    summary: str
    body: str
    urgent: bool
    replaces: int
    actions: Buttons  # `CLICK` is for the notification itself.

    @classmethod
    def cleaned(cls, summary: str, body: str, urgent: bool, replaces: int, actions: Buttons) -> Self:
        # The summary is plain text by the specification, yet some servers read markup in it.
        summary = clean(summary, 200).replace("<", "\u2039").replace(">", "\u203a")
        return cls(summary or APPLICATION, clean(body, 800, lines=True), urgent, replaces, actions)

    def body_for(self, capabilities: Collection[str]) -> str:
        """The body is escaped, unless the server has listed what it can do and markup is not on the list."""
        is_plain = capabilities and "body-markup" not in capabilities
        return self.body if is_plain else html.escape(self.body, quote=False)

    def actions_for(self, capabilities: Collection[str]) -> list[str]:
        """Each one's key, and then its label."""
        keys = self.actions if not capabilities or "actions" in capabilities else ()
        return [word for key in keys for word in (key, CLICK_LABEL if key == CLICK else key)]
