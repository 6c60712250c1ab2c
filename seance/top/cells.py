"""Agents and alerts as styled text. Log text only ever goes into `Text`, which reads no markup."""

from collections.abc import Sequence

import rich.table
from rich.console import Group
from rich.text import Text

from seance.alerts import Alert
from seance.events import Ending, State
from seance.live.limits import NEARLY_SPENT, describe, in_brief
from seance.live.rows import AgentRow
from seance.paths import abbreviate
from seance.reports.hits import from_first_match
from seance.reports.story import Story
from seance.reports.terminal import alert_facts
from seance.store.search import Hit
from seance.text import count
from seance.text.projects import project_names
from seance.top import markdown
from seance.top.columns import Column
from seance.top.model import Alerts
from seance.top.table import Row
from seance.turns.checks import Verdict

_PROJECT = Column("Project", share=0.35, keeps_end=True)
AGENT_COLUMNS = (
    Column("State"),
    Column("Agent"),
    _PROJECT,
    Column("Branch", share=0.15, is_extra=True, keeps_end=True),
    Column("Title", share=0.2, is_extra=True),
    Column("For", is_clock=True),
    Column("Alerts"),
    Column("Checks", hides_empty=True),
    Column("Context", is_extra=True),
    Column("Limit", hides_empty=True),
    Column("Doing"),
)
ALERT_COLUMNS = (Column("Alert"), Column("Agent"), _PROJECT, Column("Age", is_clock=True), Column("Detail"))
HIT_COLUMNS = (
    Column("Title", share=0.3),
    Column("Agent"),
    Column("Project", share=0.15, keeps_end=True),
    Column("Age", is_clock=True),
    Column("Passage"),
)

_STATES = {State.NEEDS_INPUT: ("◆", "bold yellow"), State.RUNNING: ("●", "green"), State.IDLE: ("○", "dim")}
_VERDICT_STYLES: dict[str, str] = {Verdict.PASSED: "green", Verdict.FAILED: "bold red"}
_ENDINGS = {
    Ending.ASKED: ("? Asked", "bold yellow"),
    Ending.FAILED: ("✗ Failed", "bold red"),
    Ending.DIED: ("✗ Died", "bold red"),
    Ending.INTERRUPTED: ("○ Interrupted", "dim"),
}


def headline(agents: Sequence[AgentRow]) -> Text:
    waiting = sum(agent.needs_user for agent in agents)
    if not waiting:
        return Text("No agent needs you", "dim")
    return Text(f" {count(waiting, 'agent')} {'needs' if waiting == 1 else 'need'} you ", "bold black on yellow")


def totals(alerts: Alerts) -> Text:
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


def agents_title(agents: Sequence[AgentRow]) -> str:
    dead = sum(agent.is_gone for agent in agents)
    return f"Agents ({f'{dead} dead, ' if dead else ''}{len(agents) - dead} live)"


def agent_key(agent: AgentRow) -> tuple[str, int | str]:
    return agent.agent, agent.pid or agent.session_id


def agent_rows(agents: Sequence[AgentRow]) -> list[Row]:
    projects = project_names(agent.cwd for agent in agents)
    return [_agent_row(agent, projects[agent.cwd]) for agent in agents]


def _agent_row(agent: AgentRow, project: str) -> Row:
    critical, warnings = f"{agent.critical}! " if agent.critical else "", str(agent.warnings or "")
    cells = {
        "State": state(agent),
        "Agent": Text(agent.agent),
        "Project": Text(project, "bold" if agent.needs_user else ""),
        "Branch": Text(agent.branch, "dim"),
        "Title": Text(agent.title, "dim"),
        "Alerts": Text.assemble((critical, "bold red"), (warnings, "yellow")),
        "Checks": Text(agent.checks, _VERDICT_STYLES.get(agent.checks.rpartition(" ")[2], "yellow")),
        "Context": Text(agent.context, "dim"),
        "Limit": _limit(agent),
        "Doing": _doing(agent),
    }
    return Row(agent_key(agent), cells, agent.since, may_overflow=agent.needs_user)


def _limit(agent: AgentRow) -> Text:
    if not (fullest := max(agent.limits, key=lambda limit: limit.used, default=None)):
        return Text()
    return Text(in_brief(fullest), "bold yellow" if fullest.used >= NEARLY_SPENT else "dim")


def state(agent: AgentRow) -> Text:
    if agent.is_unknown:
        return Text("? Unknown", "yellow")
    if agent.state is not State.NEEDS_INPUT and agent.ending in _ENDINGS:
        return Text(*_ENDINGS[agent.ending])
    icon, style = _STATES[agent.state]
    return Text(f"{icon} {agent.state}", style)


def _doing(agent: AgentRow) -> Text:
    is_reply = agent.state is State.IDLE and agent.message  # Otherwise it may be a command, which is shown as typed.
    said = markdown.line(agent.message) if is_reply else Text(agent.message or agent.tool)
    is_at_rest = agent.state is State.IDLE and not agent.needs_user
    return Text(" ", "dim" if is_at_rest else "").join(filter(None, (said, Text(agent.note and f"({agent.note})"))))


def agent_summary(agent: AgentRow) -> Text:
    pane = f"{agent.terminal} pane {agent.pane}" if agent.pane else "no known pane"
    place = " · ".join(filter(None, (abbreviate(agent.cwd), agent.branch, pane, agent.title)))
    context = agent.context and f"context at {agent.context}"
    work = " · ".join(filter(None, (agent.work, context, *map(describe, agent.limits))))
    return Text("\n").join(filter(None, (Text(work), _doing(agent), Text(place, "dim"))))


def receipt(agent: AgentRow) -> Text:
    return Text("\n".join(agent.receipt) or "This agent has had no turn yet.")


def alert_rows(alerts: Sequence[Alert]) -> list[Row]:
    projects = project_names(alert.cwd for alert in alerts)
    return [_alert_row(alert, projects[alert.cwd]) for alert in alerts]


def _alert_row(alert: Alert, project: str) -> Row:
    mark, style = ("!", "bold red") if alert.critical else ("-", "yellow")
    cells = {
        "Alert": Text(f"{mark} {alert.title}", style),
        "Agent": Text(alert.agent),
        "Project": Text(project),
        "Detail": Text(f"Review: {alert.detail}" if alert.is_for_review else alert.detail, "dim"),
    }
    return Row(alert.id, cells, alert.time)


def hit_rows(hits: Sequence[tuple[Hit, str]]) -> list[Row]:
    projects = project_names(hit.session.cwd for hit, _ in hits)
    return [_hit_row(hit, heading, projects[hit.session.cwd]) for hit, heading in hits]


def _hit_row(hit: Hit, heading: str, project: str) -> Row:
    session = hit.session
    cells = {"Title": Text(heading), "Agent": Text(session.agent), "Project": Text(project), "Passage": _passage(hit)}
    return Row((session.agent, session.session_id), cells, session.last_active)


def _passage(hit: Hit) -> Text:
    pieces = enumerate(from_first_match(hit))
    return Text.assemble(*((piece, "bold yellow" if index % 2 else "") for index, piece in pieces))


def hit_summary(hit: Hit) -> Text:
    return Text.assemble((f"{hit.session.agent}:{hit.session.session_id}\n", "dim"), _passage(hit))


def details(alert: Alert, story: Story) -> Group:
    heading = Text.assemble((alert.title, "bold red" if alert.critical else "bold yellow"), f"\n{alert.detail}\n")
    facts = rich.table.Table.grid(rich.table.Column(style="dim", width=10), rich.table.Column(overflow="fold"))
    for name, value in (alert_facts(alert) | story.facts()).items():
        facts.add_row(name, markdown.blocks(value) if name == "It said" else Text(value))
    return Group(heading, facts)
