"""`allow`: the user's permission for one call that the guard stopped."""

import os

from seance.agents import all_clients
from seance.alerts import Alert
from seance.errors import UserError
from seance.store import Store


def allow(store: Store, alert: Alert) -> None:
    """The guard refuses an agent that types this command, but cannot see it inside a script."""
    for client in all_clients():
        if any(map(os.environ.get, (*client.own_session_variables, *client.own_presence_variables))):
            raise UserError(
                f"This was run from inside {client.name}. Only you may allow a call: use your own terminal."
            )
    if not (attempts := store.allow(alert.id)):
        raise UserError(f"The guard did not stop the call of alert {alert.id}, so there is nothing to allow.")
    store.acknowledge(attempts)
