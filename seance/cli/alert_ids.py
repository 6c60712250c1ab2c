"""Finding the stored alert that the user names."""

from seance.alerts import Alert, readable_copy
from seance.errors import UserError
from seance.store import Store
from seance.text import clean_name


def find_alert(store: Store, alert_id: str) -> Alert:
    copies = store.copies(clean_name(alert_id)) if alert_id else []
    if len({copy.id for copy in copies}) != 1:
        raise UserError(
            f"{'More than one alert' if copies else 'No alert'} has the id {alert_id}. `alerts --all` lists them."
        )
    return readable_copy(copies)
