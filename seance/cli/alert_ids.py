"""Finding the stored alert that the user names."""

import os

from seance.alerts import Alert, readable_copy
from seance.errors import UserError
from seance.store import Store
from seance.store.schema import READERS_TIMEOUT, other_homes_path
from seance.text import clean_name


def store_with(alert_id: str, timeout: float = READERS_TIMEOUT) -> Store:
    """The user's own store, unless the alert was found only under another `--home`. The caller closes it."""
    own = Store.existing(timeout)
    if not os.path.exists(other_homes_path()) or own.copies(clean_name(alert_id)):
        return own
    own.close()
    return Store(other_homes_path(), timeout)


def find_alert(store: Store, alert_id: str) -> Alert:
    copies = store.copies(clean_name(alert_id)) if alert_id else []
    if len({copy.id for copy in copies}) != 1:
        raise UserError(
            f"{'More than one alert' if copies else 'No alert'} has the id {alert_id}. `alerts --all` lists them."
        )
    return readable_copy(copies)
