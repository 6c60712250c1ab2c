"""The buttons that mute an alert from its notification. A second one says what was done, and offers to undo it."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from seance.alerts import Alert
from seance.errors import UserError
from seance.notify import desktop
from seance.notify.desktop.notification import Buttons
from seance.store import Store

_SEE = "alerts mutes"


def mute_buttons(alert: Alert) -> Buttons:
    """To mute a rule everywhere is too much for one stray click."""
    from seance.editing.muting import Scope, mute_for  # It is slow to load, and most runs show no alert.

    buttons: dict[str, Callable[[], None]] = {}
    for scope, label in {Scope.TARGET: "Mute this", Scope.PROJECT: "Mute rule in project"}.items():
        with suppress(UserError):
            mute_for(alert, scope)
            buttons[label] = partial(_mute, alert, scope)
    return buttons


def _mute(alert: Alert, scope: str) -> None:
    from seance.editing.muting import Scope, mute

    try:
        with Store.open() as store:
            added = mute(alert, store, Scope(scope))
    except UserError as error:
        desktop.show("Not muted", str(error), False, see=_SEE)
    else:
        desktop.show("Muted", added.as_toml(), False, see=_SEE, buttons={"Undo": partial(_unmute, added.id)})


def _unmute(mute_id: str) -> None:
    from seance.editing.muting import unmute

    try:
        with Store.open() as store:
            unmute(mute_id, store)
    except UserError as error:
        desktop.show("Still muted", str(error), False, see=_SEE)
