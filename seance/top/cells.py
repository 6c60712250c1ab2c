"""Agents and alerts as styled text. Log text only ever goes into `Text`, which reads no markup."""

import os
import time

from rich.console import Group
from rich.table import Column, Table
from rich.text import Text

from seance.alerts import Alert
from seance.events import State
from seance.outputs.terminal import alert_facts
from seance.text import count
from seance.text.times import format_duration
from seance.top.model import Alerts
from seance.watcher.overview import Row

_STATES = {State.NEEDS_INPUT: ("◆", "bold yellow"), State.RUNNING: ("●", "green"), State.IDLE: ("○", "dim")}


def _cell(text: str, style: str = "") -> Text:
    return Text(text, style, no_wrap=True, overflow="ellipsis")


def _project(cwd: str) -> Text:
    return _cell(os.path.basename(cwd) or "-")


def strip(alerts: Alerts) -> Text:
    counts = Text.assemble(
        (count(alerts.sessions.total(), "session"), "bold"),
        "  ",
        (f"{alerts.critical} critical", "bold red" if alerts.critical else "dim"),
        "  ",
        (count(alerts.warnings, "warning"), "yellow" if alerts.warnings else "dim"),
        " ",
    )
    for client, sessions in alerts.sessions.most_common():
        counts.append(" ").append(f"\xa0{client}\xa0{sessions}\xa0", "white on #2f4560")
    return counts


def agent_cells(row: Row) -> list[Text]:
    agent = row.agent
    icon, style = _STATES[agent.state]
    alerts = Text.assemble(
        (f"{row.critical}! " if row.critical else "", "bold red"), (str(row.warnings or ""), "yellow")
    )
    duration = format_duration(time.time() - agent.since) if agent.since else "-"
    doing = " ".join(filter(None, (agent.tool, agent.note and f"({agent.note})")))
    return [
        _cell(f"{icon} {agent.state}", style),
        _cell(agent.agent),
        _project(agent.cwd),
        _cell(duration),
        alerts,
        _cell(doing),
    ]


def alert_cells(alert: Alert) -> list[Text]:
    mark, style = ("!", "bold red") if alert.critical else ("-", "yellow")
    age = format_duration(time.time() - alert.time)
    return [
        _cell(f"{mark} {alert.title}", style),
        _cell(alert.agent),
        _project(alert.cwd),
        _cell(age),
        _cell(alert.detail, "dim"),
    ]


def details(alert: Alert) -> Group:
    heading = Text.assemble((alert.title, "bold red" if alert.critical else "bold yellow"), f"\n{alert.detail}\n")
    facts = Table.grid(Column(style="dim", width=10), Column(overflow="fold"))
    for name, value in alert_facts(alert).items():
        facts.add_row(name, Text(value))
    return Group(heading, facts)
