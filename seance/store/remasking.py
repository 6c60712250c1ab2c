"""Masking again what formats 1 to 3 stored, since their masking let many secrets through.

The waits and dead agents that they kept in `marks` move to their own tables on the way.
"""

import json
import re
import sqlite3
from contextlib import suppress

from seance.text import clean, clean_name
from seance.text.masking import mask_part
from seance.text.places import MASK
from seance.text.secret_files import hide_lines, names_secret_file

_ROW_TEXTS = ("tool", "note", "message", "title", "tests_command", "work")
# Reading starts afresh, since the rules have changed. So the parts of its state that quote a log can go.
_DROP_QUOTES = """
    UPDATE logs SET fingerprint = '', state = CASE WHEN json_valid(state)
        THEN json_remove(state, '$.judge.open', '$.judge.commands', '$.turns', '$.not_understood') ELSE '' END"""
# A wait was a list of the client, the session's id, the start and the end.
_MOVE_WAITS = """
    INSERT OR REPLACE INTO live_phases
    SELECT agent, id, coalesce((SELECT max(cwd) FROM logs WHERE session_id = wait.id), ''), 0, 'waiting',
        start, until, until
    FROM (
        SELECT json_extract(value, '$[0]') AS agent, json_extract(value, '$[1]') AS id,
            json_extract(value, '$[2]') AS start, json_extract(value, '$[3]') AS until
        FROM marks WHERE name LIKE 'wait %' AND json_valid(value)
    ) wait"""


def mask_stored_text(database: sqlite3.Connection) -> None:
    """It needs no log, since a row's log may have gone. The caller holds a transaction open."""
    for rowid, rule, *texts in database.execute(
        "SELECT rowid, rule, path, command, detail, evidence FROM alerts"
    ).fetchall():
        if (masked := _masked_alert(rule, *texts)) != texts:
            update = "UPDATE alerts SET path = ?, command = ?, detail = ?, evidence = ? WHERE rowid = ?"
            database.execute(update, (*masked, rowid))
    database.execute(_DROP_QUOTES)
    for log_id, counts in database.execute("SELECT id, not_understood FROM logs WHERE not_understood != ''").fetchall():
        with suppress(ValueError):
            gaps = json.dumps({clean(what): times for what, times in json.loads(counts).items()})
            database.execute("UPDATE logs SET not_understood = ? WHERE id = ?", (gaps, log_id))
    _move_dead_agents(database)
    database.execute(_MOVE_WAITS)
    database.execute("DELETE FROM marks WHERE name LIKE 'dead agent %' OR name LIKE 'wait %'")


def _move_dead_agents(database: sqlite3.Connection) -> None:
    for (saved,) in database.execute("SELECT value FROM marks WHERE name LIKE 'dead agent %'").fetchall():
        with suppress(ValueError):
            (row,) = json.loads(saved)
            row.update({field: _masked(row[field]) for field in _ROW_TEXTS if field in row})
            row.update(cwd=clean_name(row["cwd"]), receipt=list(map(_masked, row.get("receipt", ()))))
            session_id = row.get("session_id", "")
            pid = 0 if session_id else row["pid"] or 0
            fields = (row["agent"], session_id, row["cwd"], pid, row.get("since") or 0, json.dumps(row))
            database.execute("INSERT OR REPLACE INTO dead_agents VALUES (?, ?, ?, ?, ?, ?)", fields)


def _masked_alert(rule: str, path: str | None, command: str | None, detail: str, evidence: str) -> list[str | None]:
    # These two rules quote a file's line or a command's output.
    if rule == "potential_secret_exposure" and names_secret_file(path or ""):
        evidence = hide_lines(evidence)
        detail = re.sub("`.*`", MASK, detail)
    elif rule == "stuck_in_loop" and names_secret_file(command or detail):
        evidence = hide_lines(evidence)
    elif (part := _masked_part(evidence, command or "")) != evidence:
        detail, evidence = detail.replace(evidence, part), part
    return [path and clean_name(path), command and _masked(command), _masked(detail), _masked(evidence)]


def _masked_part(part: str, command: str) -> str:
    """The value in `echo … | sudo -S` was stored masked in the command, but not in the part that an alert quotes."""
    for piece in map(str.strip, re.split(r"[|;&\n]", "" if part in command else command)):
        lead, is_masked, _ = piece.partition(MASK)
        if is_masked and re.search("echo|printf", lead) and part.startswith(lead):
            return piece
    return mask_part(part, command)


def _masked(text: str) -> str:
    """The last word before a cut goes too, since too little of it may be left to tell that it is a secret."""
    return clean(re.sub(r"(?<![^\s`])[^\s`…]++…", f"{MASK}…", text), lines=True)
