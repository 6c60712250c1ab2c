"""Refusing an agent what only the user may do. The guard denies such a command, but cannot see into every script."""

import os

from seance.agents import all_clients
from seance.errors import UserError
from seance.linux.processes import own_ancestors
from seance.live.survey import is_at_home
from seance.paths import Home


def refuse_inside_agent(act: str) -> None:
    if name := enclosing_agent():
        raise UserError(f"This was run from inside {name}. Only you may {act}: use your own terminal.")


def enclosing_agent() -> str:
    """Its client's name. Some clients set no variable, and a command can clear them all, so our ancestors count too."""
    ancestors = [process for process in own_ancestors() if is_at_home(process.pid, Home.current().path)]
    for client in all_clients():
        variables = (*client.own_session_variables, *client.own_presence_variables)
        if any(map(os.environ.get, variables)) or any(client.runs(process.arguments) for process in ancestors):
            return client.name
    return ""
