"""A chat's folder: what its other files tell that its log does not."""

import os
import re
from contextlib import suppress
from heapq import nsmallest

from seance.agents.fields import parse_json, text
from seance.agents.sources.document import Document

LOG, TRANSCRIPT, RUN_STATE = "log.jsonl", "chat-messages.json", "run-state.json"
_PROJECT_ROOT = re.compile(rb'"(?:projectRoot|cwd)":\s{0,4}("(?:[^"\\]|\\.){1,4096}")')
_NEIGHBOURS_SEARCHED = 20


def project_of(chat: str) -> str:
    """The log names no folder. The saved state beside it does, near its start."""
    found = _PROJECT_ROOT.search(Document(os.path.join(chat, RUN_STATE)).read(256 * 1024))
    return text(parse_json(found[1])) if found else ""


def chat_that_started(run: str, beside: str, near: float) -> str | None:
    """The folder of the other chat whose log has this run, among those last written near a time."""
    with suppress(OSError), os.scandir(os.path.dirname(beside)) as chats:
        logs = [Document(os.path.join(chat.path, LOG)) for chat in chats if chat.path != beside]
        started = re.compile(rb'"runId": ?"' + re.escape(run.encode(errors="replace")) + rb'"')
        for log in nsmallest(_NEIGHBOURS_SEARCHED, logs, key=lambda log: abs(log.stamp().modified - near)):
            if started.search(log.read()):
                return os.path.dirname(log.path)
    return None
