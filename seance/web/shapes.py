"""The JSON that the page is given. Each field is named here, so that nothing private goes out by accident."""

import os
from collections.abc import Iterable
from math import isinf

import msgspec

from seance.agents import CLIENT_IDS, client_name
from seance.alerts import Alert
from seance.answering.request import LABELS, Kind, Request
from seance.events import State
from seance.live.limits import describe
from seance.live.rows import AgentRow
from seance.paths import abbreviate
from seance.reports.hits import from_first_match
from seance.reports.story import Story
from seance.store.browsing import Totals
from seance.store.search import Hit
from seance.text import markdown
from seance.text.projects import project_names
from seance.turns.headline import headline
from seance.turns.receipt import Receipt
from seance.turns.receipt_lines import git_in_words
from seance.web.feed import Present
from seance.web.sessions import Remark
from seance.web.timeline import Lane, Timeline

Json = dict[str, object]
_AGENT_FIELDS = ("state", "ending", "since", "needs_user", "is_gone", "message", "tool", "note", "title", "branch")


def agent_id(row: AgentRow) -> str:
    return f"{row.agent}:{row.pid or ''}:{row.session_id}"


def place(agent: str, session_id: str, cwd: str, project: str = "") -> Json:
    """Whose work something is. Without a better name, a project goes by its folder's."""
    return {
        "agent": agent,
        "client": client_name(agent),
        "pin": f"{agent}:{session_id}" if session_id and agent in CLIENT_IDS else None,
        "project": (project or os.path.basename(cwd)) if cwd else "",
        "folder": abbreviate(cwd),
    }


def present(state: Present) -> Json:
    rows = state.agents or []
    projects = project_names(row.cwd for row in rows)
    agents = None if state.agents is None else [_agent(row, projects[row.cwd]) for row in rows]
    return state._asdict() | {"agents": agents}


def _agent(row: AgentRow, project: str) -> Json:
    fields = {name: getattr(row, name) for name in (*_AGENT_FIELDS, "terminal", "pane", "work", "tests", "is_unknown")}
    # An open call's words are a command, in which a star or a backtick is no markup.
    fields["said"] = markdown.line(row.message) if row.state is State.IDLE else [row.message]
    fields["limits"] = list(map(describe, row.limits))
    return {"id": agent_id(row)} | place(row.agent, row.session_id, row.cwd, project) | fields


def request(one: Request) -> Json:
    said = markdown.blocks(one.body) if one.kind in (Kind.PLAN, Kind.REPLY) and one.body else None
    labels = LABELS[one.kind]._asdict()
    options = [option._asdict() for option in one.options]
    return one._asdict() | {"options": options, "caveat": one.caveat, "said": said, "labels": labels}


def totals(client: Totals) -> Json:
    return client._asdict() | {"client": client_name(client.agent)}


def alert(one: Alert, is_acknowledged: bool) -> Json:
    extra = {"time": one.time, "acknowledged": is_acknowledged, "muted": one.is_muted}
    return one.public_fields() | place(one.agent, one.session_id, one.cwd) | extra


def session(hit: Hit, title: str, steps: int) -> Json:
    one, passage = hit
    found = passage and {"pieces": from_first_match(hit), "log": passage.log, "line": passage.line}
    facts = {"title": title, "model": one.model, "steps": steps, "written": one.last_active or None, "passage": found}
    return place(one.agent, one.session_id, one.cwd) | facts


def turn(number: int, receipt: Receipt, alerts: Iterable[Json]) -> Json:
    fields: Json = msgspec.to_builtins(receipt)
    said = markdown.blocks(receipt.message)
    context = str(receipt.context) if receipt.context else None
    words = {"headline": headline(receipt), "git_in_words": receipt.git and git_in_words(receipt.git)}
    return fields | words | {"number": number, "context": context, "alerts": list(alerts), "said": said}


def remark(one: Remark) -> Json:
    return one._asdict() | {"said": markdown.blocks(one.text) if one.kind == "agent" else None}


def story(told: Story) -> Json:
    return told._asdict() | {"said": markdown.blocks(told.agent_said)}


def timeline(found: Timeline, now: float) -> Json:
    projects = project_names(lane.cwd for lane in found.lanes)
    totals = {"time": now, "waiting": found.waiting._asdict(), "running": found.running._asdict()}
    items = [_lane(lane, projects[lane.cwd]) for lane in found.lanes]
    return {"items": items, "has_more": found.has_more, "totals": totals}


def _lane(lane: Lane, project: str) -> Json:
    return place(lane.agent, lane.session_id, lane.cwd, project) | {
        "id": lane.id,
        "title": lane.title,
        "stretches": [one._asdict() | {"end": None if isinf(one.end) else one.end} for one in lane.stretches],
        "marks": [mark._asdict() for mark in lane.marks],
    }
