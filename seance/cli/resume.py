import click

from seance.cli.common import discover, warn
from seance.configuration import checked_settings
from seance.errors import UserError
from seance.indexer.pinned import resumable_log
from seance.live.rows import live_agents
from seance.service.current import current_store
from seance.sessions.resuming import resumption_of


@click.command(epilog="Example: seance-monitor resume claude-code:3f2a9c1e")
@click.argument("pin")
@click.option("--print", "only_print", is_flag=True, help="Print the command instead of running it.")
def command(pin: str, only_print: bool) -> None:
    """Start a session's client on it again, in its folder.

    PIN is as `search` and `recap` print it. A sub-agent's pin resumes the session that it worked for.
    """
    settings = checked_settings()
    discovery = discover(settings)
    with current_store(warn, logs=()) as store:
        session, log = resumable_log(pin, store, discovery)
    resumption = resumption_of(session.agent, log, discovery.home)
    if only_print:
        print(resumption.command_line())
        return
    for row in live_agents(discovery, settings):
        if row.pid and (row.agent, row.session_id) == (session.agent, session.session_id):
            place = f"{row.terminal} pane {row.pane}" if row.pane else f"process {row.pid}"
            raise UserError(f"This session is already open in {place}. To open it twice, run what --print shows.")
    resumption.start()
