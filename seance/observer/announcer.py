"""A watch's events, as JSON lines or as text, and its event log."""

from seance.agents.fields import Record
from seance.observer.control import event_log_path
from seance.observer.delivery import MARKDOWN, Write
from seance.observer.fitting import within
from seance.observer.rendering import as_json_line, as_markdown
from seance.observer.request import Request
from seance.paths import open_private
from seance.text.times import now

_LOGGED = ("delta", "baseline-gap", "newer-session-candidate")
_RANGE_FIELDS = ("fromIndex", "toIndex", "nextIndex", "renderedFromIndex", "renderedToIndex")


class Announcer:
    def __init__(self, request: Request, write: Write, event_log: str | None) -> None:
        self.write = write
        self._request = request
        self._event_log = event_log_path(event_log) if event_log else None

    def event(self, kind: str, message: str, **fields: object) -> None:
        event = {"type": kind, "ts": now(), "message": message, **fields}
        self.write(as_json_line(event) if self._request.as_json else f"[session-observer] {message}\n")
        self.log(event)

    def delta_text(self, digest: Record) -> str:
        as_event = [lambda digest: as_json_line(delta_event(digest) | {"digest": digest})]
        return within(digest, self._request.max_bytes, as_event if self._request.as_json else MARKDOWN)

    def log(self, event: Record) -> None:
        if self._event_log and event["type"] in _LOGGED:
            with open(self._event_log, "a", encoding="utf-8", errors="replace", opener=open_private) as log:
                log.write(as_json_line(event))


def delta_event(digest: Record) -> Record:
    span = digest["range"]
    ranges = {name: span[name] for name in _RANGE_FIELDS} | {
        "totalRecords": span.get("totalRecords", span.get("totalFrames"))
    }
    return {
        "type": "delta",
        "ts": now(),
        "runtime": digest["runtime"],
        "sessionId": digest["sessionId"],
        "newRecords": digest["accounting"]["raw"]["count"],
        "digestChars": len(as_markdown(digest)),
        "ranges": ranges | ({"indexBase": span["indexBase"]} if "totalFrames" in span else {}),
    }
