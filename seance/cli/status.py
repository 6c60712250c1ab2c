import json
import time

import click

from seance.agents import CLIENT_IDS
from seance.cli.common import discover, json_option, warn
from seance.cli.status_line import status_line
from seance.outputs.terminal import table
from seance.paths import abbreviate
from seance.settings import load_settings
from seance.text import clean, clean_name, count
from seance.text.times import format_duration, format_time
from seance.watcher.overview import Row, overview


@click.command(epilog="Example, in tmux.conf: set -g status-right '#(seance-monitor status --short)'")
@json_option
@click.option("--short", is_flag=True, help="Print one line, for a status bar.")
def command(as_json: bool, short: bool) -> None:
    """Show each live agent: its project, state, current tool and unacknowledged alerts."""
    if short and not as_json:
        print(status_line())
        return
    settings = load_settings(CLIENT_IDS)
    rows = overview(discover(settings), settings, warn)
    if as_json:
        print(json.dumps([_as_json(row) for row in rows], indent=2))
    elif rows:
        print(*table([["AGENT", "PID", "PROJECT", "STATE", "FOR", "ALERTS", "DOING"], *map(_cells, rows)]), sep="\n")
    else:
        print("No agent is running.")


def _as_json(row: Row) -> dict[str, object]:
    agent = row.agent
    return {
        "agent": agent.agent,
        "pid": agent.pid,
        "session_id": agent.session_id or None,
        "cwd": agent.cwd,
        "state": agent.state,
        "tool": agent.tool or None,
        "note": agent.note or None,
        "since": format_time(agent.since) if agent.since else None,
        "seconds": max(0, round(time.time() - agent.since)) if agent.since else None,
        "critical": row.critical,
        "warnings": row.warnings,
        "log": clean_name(agent.log) or None,
    }


def _cells(row: Row) -> list[str]:
    agent = row.agent
    alerts = [f"{row.critical} critical"] if row.critical else []
    if row.warnings:
        alerts.append(count(row.warnings, "warning"))
    duration = format_duration(time.time() - agent.since) if agent.since else "-"
    doing = " ".join(filter(None, (clean(agent.tool, 60), agent.note and f"({agent.note})")))
    return [
        agent.agent,
        str(agent.pid or "?"),
        abbreviate(agent.cwd),
        agent.state,
        duration,
        ", ".join(alerts) or "-",
        doing,
    ]
