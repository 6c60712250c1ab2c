"""The `sessions/<pid>.json` files of Claude Code, which Qwen Code has copied."""

import os
from glob import escape

from seance.agents.base import Log, LogLayout, SelfReport
from seance.agents.fields import Record, mapping, parse_json, text
from seance.agents.sources.document import Document
from seance.events import Reported


def read_status_file(path: str) -> tuple[SelfReport | None, Record]:
    """Which process holds which session, and all of the file's fields. Those may hold a token: never keep them."""
    document = Document(path)
    fields = mapping(parse_json(document.read(65536)))
    if type(pid := fields.get("pid")) is not int or not 0 < pid < 2**31:
        return None, {}
    report = SelfReport(
        path=path,
        written=document.stamp().modified,
        pid=pid,
        start_ticks=str(fields.get("procStart") or "").rpartition(":")[2],  # The id of the boot may come first.
        session_id=text(fields.get("sessionId")),
        cwd=text(fields.get("cwd")),
        reported=Reported(),
        since=None,
    )
    return report, fields


def logs_named_by(report: SelfReport, client: LogLayout, folders: str) -> list[Log]:
    """The session's logs in all `folders`, a glob, since a folder's spelling varies and a session can move."""
    root, name = os.path.dirname(os.path.dirname(report.path)), os.path.basename(report.session_id)
    return client.logs_matching(f"{escape(root)}/{folders}/{escape(name)}.jsonl")
