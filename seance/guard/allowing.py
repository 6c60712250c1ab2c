"""`allow`: the user's permission for one call that the guard stopped."""

from seance.alerts import Alert
from seance.errors import UserError
from seance.live.inside_agent import refuse_inside_agent
from seance.store import Store


def allow(store: Store, alert: Alert) -> None:
    refuse_inside_agent("allow a call")
    if not (attempts := store.allow(alert.id)):
        raise UserError(f"The guard did not stop the call of alert {alert.id}, so there is nothing to allow.")
    store.acknowledge(attempts)
