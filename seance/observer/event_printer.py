"""A watch's events, as JSON lines or as text, and its event log."""

import os

from seance.errors import UserError
from seance.observer.rendering import MARKDOWN, Write, as_json_line, as_markdown, total_of
from seance.observer.request import DigestRequest
from seance.observer.schema import Delta, Digest, Reply, WatchEvent
from seance.observer.size_limit import render_within
from seance.paths import is_under, make_state_folder, open_private
from seance.text.times import now

_RANGE_FIELDS = ("fromIndex", "toIndex", "nextIndex", "renderedFromIndex", "renderedToIndex")


class EventPrinter:
    def __init__(self, request: DigestRequest, write: Write) -> None:
        self.write, self._request = write, request
        self._event_log = _event_log_path(request.event_log) if request.event_log else None

    def event(self, message: str, fields: WatchEvent) -> None:
        event = {"type": fields["type"], "ts": now(), "message": message, **fields}
        self.write(as_json_line(event) if self._request.as_json else f"[session-observer] {message}\n")
        if fields["type"] in ("baseline-gap", "newer-session-candidate"):
            self._log(event)

    def delta_text(self, digest: Digest) -> str:
        as_event = [lambda digest: as_json_line({**_delta(digest), "digest": digest})]
        return render_within(digest, self._request.max_bytes, as_event if self._request.as_json else MARKDOWN)

    def log_delta(self, digest: Digest) -> None:
        self._log(_delta(digest))

    def _log(self, event: Reply) -> None:
        if self._event_log:
            with open(self._event_log, "a", encoding="utf-8", errors="replace", opener=open_private) as log:
                log.write(as_json_line(event))


def _delta(digest: Digest) -> Delta:
    span = digest["range"]
    ranges = {name: span.get(name) for name in _RANGE_FIELDS} | {"totalRecords": total_of(span)}
    return {
        "type": "delta",
        "ts": now(),
        "runtime": digest["runtime"],
        "sessionId": digest["sessionId"],
        "newRecords": digest["accounting"]["raw"]["count"],
        "digestChars": len(as_markdown(digest)),
        "ranges": ranges | ({"indexBase": span["indexBase"]} if "totalFrames" in span else {}),
    }


def _event_log_path(name: str) -> str:
    folder = os.path.realpath(make_state_folder("observer"))
    path = os.path.realpath(os.path.join(folder, name))
    ours = any(is_under(path, os.path.join(folder, own)) for own in ("readers", "tallies", "watchers", "control"))
    reserved = os.path.basename(path).startswith(("state.json", "cursor-state.json", "watch.json", "watch.control."))
    if path == folder or not is_under(path, folder) or ours or reserved or path.endswith((".lock", ".tmp", ".bak")):
        raise UserError(f"--event-log must name a file of its own inside {folder}.")
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    return path
