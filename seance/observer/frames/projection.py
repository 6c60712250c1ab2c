"""Which of a transcript's words may be shown, given how each turn stands."""

from collections.abc import Callable, Container
from zlib import crc32

from seance.events import Message, Question, Step, Voice
from seance.observer.entries import automatic_control, question_entry
from seance.observer.frames.transcript import Frame
from seance.observer.schema import Content, DigestEntry, Reply

_ACKNOWLEDGEMENTS = frozenset({"ack", "acknowledged", "got it", "noted", "ok", "okay", "received", "understood"})
_LIFECYCLES = ("success", "aborted", "error", "cancelled")
_FILTERS = (
    "toolCalls",
    "automaticControls",
    "emptyOrNoOp",
    "metadataFrames",
    "unstableContent",
    "supersededProgress",
    "withheldProse",
)


def fingerprint(entry: DigestEntry) -> str:
    """The fingerprint changes if an open turn is rewritten in place."""
    return f"{entry['entryKey'].rpartition(':frame:')[2]}:{crc32(entry['text'].encode(errors='replace')):x}"


class Projection:
    """Takes frames in order. Closed turns go to `emit`; the open turn waits in `open_entries`."""

    def __init__(
        self,
        prefix: str,
        first_frame: int,
        new_from: int,
        delivered: Container[str],
        emit: Callable[[DigestEntry], None],
    ) -> None:
        self.open_entries: list[DigestEntry] = []
        self.prompts: list[tuple[int, str]] = []  # Each is a frame's number and its entry key.
        self.lifecycle_events: list[Reply] = []
        self.filtered = dict.fromkeys(_FILTERS, 0)
        self.activity = self.lifecycle = "none"
        self.withheld = 0
        self.turn_start = first_frame
        self._prefix, self._new_from, self._delivered, self._emit = prefix, new_from, delivered, emit
        self._group = first_frame
        self._after_control = False

    @property
    def _turn_id(self) -> str:
        return f"{self._prefix}:turn:{self.turn_start}"

    def take(self, frame: Frame) -> None:
        is_new = frame.number >= self._new_from
        if ending := frame.ending:
            self._close(frame.number, ending.label if ending.label in _LIFECYCLES else "unknown")
        content = [event for event in frame.events if isinstance(event, Message | Question | Step)]
        self.filtered["metadataFrames"] += is_new and not content
        for block, event in enumerate(content):
            self.lifecycle = "pending"
            if isinstance(event, Step):
                self.activity = "tool-activity"
                self.filtered["toolCalls"] += is_new
            elif isinstance(event, Question):
                self._add(question_entry(event, descriptions=False), frame.number, block)
            elif event.voice is not Voice.ASSISTANT:
                self._prompt(event, frame.number, is_new)
            elif self._says_nothing(event.text):
                self.filtered["emptyOrNoOp"] += is_new
            else:
                self._add({"role": "assistant", "text": event.text, "kind": "message"}, frame.number, block)

    def _prompt(self, message: Message, number: int, is_new: bool) -> None:
        self._group, self._after_control = number, automatic_control(message.text) is not None
        self.filtered["automaticControls"] += is_new and self._after_control
        if message.voice is Voice.HUMAN and not self._after_control:
            self.activity = "human-input"
            if is_new:
                self.prompts.append((number, f"{self._turn_id}:frame:{number}:user"))

    def _says_nothing(self, text: str) -> bool:
        said = text.strip().lower()
        return (
            not said or said.startswith("[no-op]") or (self._after_control and said.rstrip(".!") in _ACKNOWLEDGEMENTS)
        )

    def _add(self, content: Content, number: int, block: int) -> None:
        self.activity = "assistant-progress"
        entry: DigestEntry = {
            **content,
            "entryKey": f"{self._turn_id}:frame:{number}:block:{block}",
            "turnId": self._turn_id,
            "renderTurnId": f"{self._turn_id}:render:{self._group}",
            "recordIndex": number,
            "sourceFrameIndex": number,
            "availability": "pending-lifecycle",
        }
        self.open_entries.append(entry)

    def _close(self, number: int, lifecycle: str) -> None:
        succeeded = lifecycle == "success"
        messages = [entry for entry in self.open_entries if entry["kind"] == "message"]
        last_of_group = {entry["renderTurnId"]: entry["entryKey"] for entry in messages}
        last_group = f"{self._turn_id}:render:{self._group}"
        seen = [fingerprint(entry) in self._delivered for entry in self.open_entries]
        for entry, was_delivered in zip(self.open_entries, seen, strict=True):
            if was_delivered:
                continue
            if entry["kind"] == "ask_user":
                self._emit({**entry, "availability": "completed" if succeeded else "terminal-incomplete"})
            elif succeeded and last_of_group[entry["renderTurnId"]] == entry["entryKey"]:
                self._emit({**entry, "availability": "completed", "recordIndex": number})
            elif last_of_group[entry["renderTurnId"]] == entry["entryKey"] and entry["renderTurnId"] != last_group:
                self._emit(entry)  # This answers an earlier prompt, whose own ending the client has overwritten.
            else:
                self.filtered["supersededProgress" if succeeded else "withheldProse"] += 1
        self.withheld += not succeeded
        self.lifecycle_events.append(
            {
                "turnId": self._turn_id,
                "terminalFrameIndex": number,
                "lifecycle": lifecycle,
                "finalEntryKey": messages[-1]["entryKey"] if succeeded and messages else None,
                "contentPreviouslyObservable": any(seen),
            }
        )
        self.open_entries, self.lifecycle, self._after_control = [], lifecycle, False
        self.turn_start = self._group = number + 1
