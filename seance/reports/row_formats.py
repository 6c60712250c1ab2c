"""Live agents as JSON, as a table, and as one line."""

import time
from collections import Counter

from seance.alerts import Interruptions
from seance.events import Ending, Limit, State
from seance.live.rows import AgentRow
from seance.live.unread_storage import NOT_UNDERSTOOD
from seance.paths import abbreviate
from seance.reports.terminal import table
from seance.text import clean, clean_name, count
from seance.text.times import format_duration, format_time

_HEADINGS = ["AGENT", "PID", "PROJECT", "STATE", "FOR", "ALERTS", "CHECKS", "CONTEXT", "DOING"]
_LINE_STATES = (State.NEEDS_INPUT, State.RUNNING, State.IDLE, NOT_UNDERSTOOD)


def row_as_json(row: AgentRow) -> dict[str, object]:
    return {
        "agent": row.agent,
        "pid": row.pid,
        "session_id": row.session_id or None,
        "cwd": row.cwd,
        "state": row.state,
        "tool": row.tool or None,
        "note": row.note or None,
        "since": format_time(row.since) if row.since else None,
        "seconds": max(0, round(time.time() - row.since)) if row.since else None,
        "critical": row.critical,
        "warnings": row.warnings,
        "log": clean_name(row.log) or None,
        "ending": row.ending,
        "message": row.message or None,
        "title": row.title or None,
        "branch": row.branch or None,
        "pane": row.pane or None,
        "terminal": row.terminal or None,
        "tests": {"verdict": row.tests, "command": row.tests_command} if row.tests else None,
        "headline": row.work or None,
        "context": row.context or None,
        "limits": list(map(_limit_as_json, row.limits)),
    }


def _limit_as_json(limit: Limit) -> dict[str, object]:
    return {
        "name": clean(limit.name, 80),
        "used_percent": limit.used,
        "window_minutes": limit.window // 60 or None,
        "resets_at": format_time(limit.resets),
    }


def rows_as_table(rows: list[AgentRow]) -> str:
    return "\n".join(table([_HEADINGS, *map(_cells, rows)])) if rows else "No agent is running."


def rows_as_line(rows: list[AgentRow], interruptions: Interruptions) -> str:
    states = Counter(NOT_UNDERSTOOD if row.is_unknown else row.state for row in rows if not row.is_gone)
    endings = Counter(row.ending for row in rows if row.state is State.IDLE)
    parts = [
        ", ".join(f"{states[s]} {s.lower()}" for s in _LINE_STATES if states[s]) or "no agents",
        ", ".join(f"{endings[e]} {e}" for e in (Ending.ASKED, Ending.FAILED, Ending.DIED) if endings[e]),
        _alert_counts(*interruptions),
    ]
    return " | ".join(filter(None, parts))


def rows_for_waybar(rows: list[AgentRow], interruptions: Interruptions) -> dict[str, str]:
    """Waybar reads the tooltip as markup."""
    from html import escape  # Nothing else needs it, and its tables are slow to load.

    classes = {
        "critical": interruptions.critical,
        "needs-input": any(row.needs_user for row in rows),
        "running": any(row.state is State.RUNNING for row in rows),
        "idle": True,
    }
    style = next(name for name, applies in classes.items() if applies)
    tooltip = "\n".join(f"{row.agent} in {abbreviate(row.cwd)}: {row.state}. {_doing(row)}".strip() for row in rows)
    return {"text": rows_as_line(rows, interruptions), "tooltip": escape(tooltip), "class": style, "alt": style}


def _cells(row: AgentRow) -> list[str]:
    duration = format_duration(time.time() - row.since) if row.since else "-"
    facts = [duration, _alert_counts(row.critical, row.warnings) or "-", row.checks or "-", row.context or "-"]
    state = "Unknown" if row.is_unknown else row.state
    return [row.agent, str(row.pid or "?"), abbreviate(row.cwd), state, *facts, _doing(row)]


def _alert_counts(critical: int, warnings: int) -> str:
    return ", ".join(
        filter(None, (f"{critical} critical" if critical else "", count(warnings, "warning") if warnings else ""))
    )


def _doing(row: AgentRow) -> str:
    if row.state is State.IDLE:
        doing = ": ".join(filter(None, (row.ending, clean(row.message, 80))))
    else:
        doing = clean(row.message, 80) or clean(row.tool, 60)
    return " ".join(filter(None, (doing, row.note and f"({row.note})")))
