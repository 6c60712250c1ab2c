import os
import sys
from functools import partial

import click

from seance.cli.common import discover, parse_since, warn
from seance.configuration import settings_in_force
from seance.errors import UserError
from seance.paths import abbreviate
from seance.service import forgetting
from seance.service.current import current_store
from seance.store.erasing import Holdings, last_active_before, working_in
from seance.text import clean, count

_LISTED = 20


@click.command(epilog="Example: seance-monitor forget --project ~/clients/acme")
@click.argument("pin", required=False)
@click.option("--project", type=click.Path(), help="Forget the sessions that worked in this folder or its worktrees.")
@click.option(
    "--before",
    callback=parse_since,
    metavar="DATE",
    help="Forget the sessions last active before, say, 2026-06-01 or 90d.",
)
@click.option("--yes", is_flag=True, help="Do not ask first.")
def command(pin: str | None, project: str | None, before: float | None, yes: bool) -> None:
    """Delete all that is stored of some sessions, their alerts included. The agents' own logs are not touched."""
    if [bool(pin), bool(project), before is not None].count(True) != 1:
        raise click.UsageError("Give one of PIN, --project and --before.")
    current_store(warn).close()  # A log that has not been read would otherwise be stored afterwards.
    choice: forgetting.Choice
    folder = os.path.abspath(os.path.expanduser(project)) if project else ""
    if pin:
        choice = forgetting.pinned(pin, discover(settings_in_force().settings))
    elif folder:
        choice = partial(working_in, folder=folder)
    else:
        choice = partial(last_active_before, moment=before or 0.0)
    sessions = forgetting.chosen(choice)
    stored = [held for held in sessions if held.logs or held.alerts]
    owners = [kept[1:3] for kept in forgetting.snapshots_in(folder)] if folder else []
    if totals := _totals(stored, sum(all(held[:2] != owner for held in stored) for owner in owners)):
        _ask(stored, totals, yes)
    is_clean = forgetting.forget(sessions, folder)
    print(f"Forgot {totals}." if totals else "No such session is stored.")
    for copy in forgetting.copies_left():
        warn(
            f"{abbreviate(copy)} was set aside as damaged, and may still hold the text. Delete it if you can spare it."
        )
    if not is_clean:
        raise UserError(
            "Traces may remain in the store's files, because another process is using it or its disk has no room"
            " for a copy. Run the same command again."
        )


def _ask(sessions: list[Holdings], totals: str, is_agreed: bool) -> None:
    for held in sessions[:_LISTED]:
        print(clean(f"{held.agent}:{held.session_id} {abbreviate(held.cwd)} {held.title}"))
    if len(sessions) > _LISTED:
        print(f"and {len(sessions) - _LISTED} more")
    if not (is_agreed or sys.stdin.isatty()):
        raise UserError(f"Nothing was forgotten. With no terminal to ask at, add --yes to forget {totals}.")
    if not (is_agreed or click.confirm(f"Forget {totals}? It cannot be undone")):
        raise UserError("Nothing was forgotten.")


def _totals(sessions: list[Holdings], others_snapshots: int) -> str:
    turns, alerts = sum(held.turns for held in sessions), sum(held.alerts for held in sessions)
    own = f"{count(len(sessions), 'session')}, with {count(turns, 'turn')} and {count(alerts, 'alert')}"
    others = f"{count(others_snapshots, 'snapshot')} that other sessions have of its files"
    return ", and ".join(words for words, number in ((own, len(sessions)), (others, others_snapshots)) if number)
