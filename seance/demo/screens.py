"""The stand-in's sidebar: drawn on a terminal, or as plain lines."""

import time

from rich.console import Group
from rich.live import Live
from rich.panel import Panel
from rich.text import Text

from seance.demo.stand_in import StandIn
from seance.events import State

_LOOKS = {State.IDLE: ("○", "dim"), State.NEEDS_INPUT: ("◆", "bold yellow")}


class PlainLines:
    def __init__(self) -> None:
        self._shown, self._started = 0, time.monotonic()

    def __call__(self, seance: StandIn, projects: list[str]) -> None:
        for request in seance.requests[self._shown :]:
            params = request["params"]
            what = {
                "workspace.set_status": f"{params.get('display_name')}: {params.get('value')}",
                "workspace.clear_status": "the agent has exited, and its pill is cleared",
                "workspace.log": f"sidebar: {params.get('message')}",
                "notification.create": f"notification: {params.get('title')} - {params.get('body')}",
            }.get(request["method"])
            if what:
                elapsed, project = time.monotonic() - self._started, projects[params["workspace_id"]]
                print(f"{elapsed:5.1f}s  {project:<5} {what}", flush=True)
        self._shown = len(seance.requests)


class Sidebar:
    def __init__(self, live: Live) -> None:
        self._live = live

    def __call__(self, seance: StandIn, projects: list[str]) -> None:
        lines = []
        for workspace, project in enumerate(projects):
            lines.append(Text(f"~/{project}", "bold"))
            pills = [pill for pill in seance.pills.values() if pill["workspace_id"] == workspace]
            for pill in pills:
                icon, style = _LOOKS.get(pill["value"], ("●", "green"))
                lines.append(Text(f"  {icon} {pill['display_name']}  {pill['value']}", style))
            if not pills:
                lines.append(Text("  no agent", "dim"))
            alerts = [log["message"] for log in seance.sent("workspace.log") if log["workspace_id"] == workspace]
            lines.append(Text(f"  {alerts[-1]}" if alerts else "", "red"))
        notifications = [
            Text.assemble((sent["title"], "bold"), f"\n  {sent['body']}") for sent in seance.sent("notification.create")
        ]
        panels = (
            Panel(Group(*lines), title="Séance sidebar (stand-in)", title_align="left", width=76),
            Panel(Group(*notifications), title="Notifications", title_align="left", width=76),
        )
        self._live.update(Group(*panels), refresh=True)
