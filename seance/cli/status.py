import json
import time
from functools import partial
from itertools import groupby

import click

from seance.agents import CLIENT_IDS
from seance.cli import SERVICE_IS_SILENT
from seance.cli.common import discover, json_option, warn
from seance.live.ask_service import ask_service
from seance.live.rows import AgentRow
from seance.live.unread_storage import unread_clients
from seance.reports.row_formats import row_as_json, rows_as_line, rows_as_table, rows_for_waybar
from seance.service.queries import Overview, agent_rows, follow, work_out
from seance.settings import load_settings

_JUST_NOW = 600.0


@click.command(epilog="Example, in tmux.conf: set -g status-right '#(seance-monitor status --short)'")
@json_option
@click.option("--short", is_flag=True, help="Print one line, for a status bar.")
@click.option("--waybar", is_flag=True, help="Print one line of waybar's JSON.")
@click.option("--all", "with_dead", is_flag=True, help="In JSON, include agents that died.")
@click.option("--follow", "keep_going", is_flag=True, help="Keep running, and print a line at each change.")
@click.pass_obj
def command(known: str | None, /, as_json: bool, short: bool, waybar: bool, with_dead: bool, keep_going: bool) -> None:
    """Show each live agent: its project, state, current tool and unacknowledged alerts."""
    settings = load_settings(CLIENT_IDS)
    is_for_a_bar = waybar or (short and not as_json)
    complain = (lambda _: None) if is_for_a_bar else warn
    discovery = discover(settings, warn=complain)
    as_line = partial(_as_line, as_json=as_json, waybar=waybar, with_dead=with_dead)
    if keep_going:
        overviews = (moment.overview for moment in follow(complain))
        # A JSON row holds its age, so rows are compared and not their text.
        for _, same in groupby(overviews, key=None if as_json and not waybar else as_line):
            print(as_line(next(same)), flush=True)
    elif is_for_a_bar:
        answer = None if known == SERVICE_IS_SILENT else ask_service("waybar" if waybar else "short")
        print(answer or as_line(work_out(discovery, settings, complain)))
    else:
        rows = agent_rows(discovery, settings, warn)
        print(json.dumps(_as_json(rows, with_dead), indent=2) if as_json else rows_as_table(rows))
        # An agent whose process goes by a new name has no row, so only its storage can show it.
        for sentence in unread_clients(discovery, time.time() - _JUST_NOW, but={row.agent for row in rows}):
            warn(sentence)


def _as_line(overview: Overview, as_json: bool, waybar: bool, with_dead: bool) -> str:
    if waybar:
        return json.dumps(rows_for_waybar(*overview))
    return json.dumps(_as_json(overview.rows, with_dead)) if as_json else rows_as_line(*overview)


def _as_json(rows: list[AgentRow], with_dead: bool) -> list[dict[str, object]]:
    return [row_as_json(row) for row in rows if with_dead or not row.is_gone]
