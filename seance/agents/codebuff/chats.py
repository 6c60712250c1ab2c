"""A chat's folder: what its other files tell that its log does not."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from heapq import nsmallest

from seance.agents.fields import Record, decode_record, mapping, parse_json, text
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
        for log in nsmallest(_NEIGHBOURS_SEARCHED, logs, key=lambda log: abs(log.stamp().modified - near)):
            if _naming(run).search(log.read()):
                return os.path.dirname(log.path)
    return None


def records_in_later_chats(run: str, chat: str, pid: int) -> Iterator[Record]:
    """What a process logged of a run after it had left the run's chat. A chat is named after its time."""
    with suppress(OSError), os.scandir(os.path.dirname(chat)) as chats:
        for log in [Document(os.path.join(later.path, LOG)) for later in chats if later.path > chat]:
            if re.search(rb'"pid": ?%d\b' % pid, log.read(256)):
                yield from (
                    mapping(decode_record(line)) for line in filter(_naming(run).search, log.read().splitlines())
                )


def _naming(run: str) -> re.Pattern[bytes]:
    return re.compile(rb'"runId": ?"' + re.escape(run.encode(errors="replace")) + rb'"')
