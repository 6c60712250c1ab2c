"""Gemini CLI's records. A message is written again at each change, so only what is new in a record counts."""

from collections.abc import Iterator, Sequence

from seance.agents.base import Log
from seance.agents.fields import (
    Record,
    amount,
    embedded,
    first_text,
    flatten,
    listed,
    mapping,
    mappings,
    read_asks,
    text,
    unknown_record,
)
from seance.agents.gemini.projects import project_in, project_of
from seance.agents.gemini.tools import ATTACHMENTS, NEW_FILE, TOOLS, ended, output_in
from seance.agents.hooks import SENT_BACK
from seance.agents.tools import steps_of
from seance.agents.unchecked_calls import LenientParser
from seance.bounded import remember
from seance.events import (
    WRITE_FILE,
    Answer,
    ApprovalAsked,
    Described,
    Ending,
    Event,
    Message,
    Outcome,
    Question,
    Step,
    StepEnded,
    TurnEnded,
    TurnStarted,
    Usage,
    Voice,
    WentOn,
)
from seance.text.times import parse_time

_ASK, _PLAN, _REPORT = "ask_user", "exit_plan_mode", "complete_task"
_IN_SEQUENCE = "wait_for_previous"
_FINAL = ("success", "error", "cancelled")
_CALLS_KEPT = 128
# No record ends a turn: an answer does, unless calls are added to it. Newer versions add them within milliseconds.
# Older ones add each when it has ended, so their pane is given the time to show that work goes on.
_GRACE, _GRACE_OF_OLDER_VERSIONS = 0.3, 3.0
_GRACE_AFTER_SILENCE = 10.0  # The client may ask again when a response holds neither words nor calls.
_CANCELLED = ("Request cancelled", "User cancelled the request")
_CONTEXT = ("<session_context>", "This is the Gemini CLI.", "<hook_context>")
_COPIES_APART = 2.0  # The client writes one copy after another within this many seconds.
_NUDGES = ("System: ", SENT_BACK)
_GO_ON = "Please continue."  # The client says this after a response. After Esc or an error, only the user does.


class GeminiParser(LenientParser):
    """A `$patch` or `$rewindTo` edits what the model will remember, not what happened, so neither is applied."""

    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.messages: dict[str, bool] = {}  # the ids of the model's latest messages
        self.calls: dict[str, bool] = {}  # call -> whether it has ended
        self.logs_calls_early = False  # Newer versions log a call before it runs, and older ones only afterwards.
        self.has_restarted = False  # Until the next update, a prompt may be a copy of an earlier one.
        self.holds_prompt = False  # Such a prompt waits for the next record, which tells which it is.
        self.last_copied = 0.0  # the time of the latest copy, while the client writes its whole history again
        self.was_stopped = False  # by Esc or an error, with no response since
        self.lacks_prompt = False  # When an older version compresses its history in mid-turn, it goes on in a new file.
        self._held_prompt: list[Event] = [TurnStarted()]  # A reader that resumes here has lost the text.
        self._has_sought_project = False

    def time_of(self, record: Record) -> str:
        """A revision keeps its message's time, while a call has the time of its latest change."""
        calls = [text(call.get("timestamp")) for call in mappings(record.get("toolCalls"))]
        own = record.get("timestamp") or record.get("startTime") or mapping(record.get("$set")).get("lastUpdated")
        return max([text(own), *calls])

    def usage_of(self, record: Record) -> Usage | None:
        counts = {name: amount(count) for name, count in mapping(record.get("tokens")).items()}
        total = sum(counts.get(name, 0) for name in ("input", "output", "thoughts", "tool"))
        is_latest = record.get("id") == next(reversed(self.messages), None)
        return Usage(text(record.get("id")), total - counts.get("cached", 0), total) if total and is_latest else None

    def _events_in(self, record: Record) -> Sequence[Event]:
        if not (self.cwd or self._has_sought_project):
            self._has_sought_project = True
            self._work_in(project_of(self._log.path))
        if "$set" in record or "$patch" in record or "$rewindTo" in record:
            return self._update(mapping(record.get("$set")))
        if "type" not in record and "sessionId" in record:
            return self._header(record)
        self.holds_prompt = False
        if self._is_a_copy(record):
            return []
        match record.get("type"):
            case "user":
                self.lacks_prompt = False
                return self._unless_doubtful(self._user(record))
            case "gemini" | "qwen":
                return list(self._response(record))
            case "info" if flatten(record.get("content")).startswith(_CANCELLED):
                self.was_stopped = True
                return [TurnEnded(Ending.INTERRUPTED)]
            case "error":
                self.was_stopped = True
                return [TurnEnded(Ending.FAILED, _said(record.get("content")), grace=_GRACE)]
            case "info" | "warning":
                return []
        return [*unknown_record(record.get("type"))]

    def _is_a_copy(self, record: Record) -> bool:
        """When the client trims its history, it logs all that it keeps again under new ids, the prompts included."""
        content, time = record.get("content"), parse_time(text(record.get("timestamp"))) or 0.0
        if not isinstance(content, list) or record.get("model") or record.get("toolCalls"):
            return False
        said, is_the_users = flatten(content), record.get("type") == "user"
        opens_history = is_the_users and (said.startswith("<session_context>") or "<state_snapshot>" in said)
        if (opens_history and self.messages) or (self.last_copied and abs(time - self.last_copied) < _COPIES_APART):
            self.last_copied = time
            return True
        return record.get("type") == "gemini"  # A response that names no model is the client's own filler.

    def _header(self, header: Record) -> list[Event]:
        if not self._log.subagent:
            self.session_id = text(header.get("sessionId")) or self.session_id
        self.lacks_prompt = self._log.path.endswith(".json")
        self.subagent = self.subagent or header.get("kind") == "subagent"
        return [Described(opened=text(header.get("startTime"))), *self._describe(header)]

    def _describe(self, facts: Record) -> list[Event]:
        if "directories" in facts:
            self._grant(listed(facts["directories"]))
        title = "" if self.subagent else text(facts.get("summary"))
        return [Described(title=title)] if title else []

    def _update(self, changes: Record) -> list[Event]:
        """A resume and a compression both set the id again. After a compression, copies of old messages follow.

        A prompt is followed at once by the time of the change, and a copy is not.
        """
        is_only_the_time = changes.keys() == {"lastUpdated"}
        prompt = self._held_prompt if self.holds_prompt and is_only_the_time else []
        self.last_copied = self.last_copied if is_only_the_time else 0.0
        self.has_restarted, self.holds_prompt = "sessionId" in changes, False
        return [*prompt, *self._describe(changes)]

    def _user(self, record: Record) -> list[Event]:
        content = record.get("content")
        said = _said(record.get("displayContent") or content).partition(ATTACHMENTS)[0].strip()
        if any("functionResponse" in part for part in mappings(content)) or not said or "<state_snapshot>" in said:
            return []
        if said.startswith("I ran the following shell command:"):
            return [Message(Voice.COMMAND, said)]
        if said.startswith(_NUDGES) or (said == _GO_ON and not self.was_stopped):
            return [WentOn(), Message(Voice.INJECTED, said)]
        return [TurnStarted(), Message(Voice.INJECTED if self.subagent else Voice.HUMAN, said)]

    def _unless_doubtful(self, events: list[Event]) -> list[Event]:
        """Just after a restart, only the next record tells a prompt from a copy."""
        if not self.has_restarted:
            return events
        self._held_prompt, self.holds_prompt = events, TurnStarted() in events
        return []

    def _response(self, record: Record) -> Iterator[Event]:
        calls, message = mappings(record.get("toolCalls")), text(record.get("id"))
        self.has_restarted, self.model = False, text(record.get("model")) or self.model
        if self.lacks_prompt:
            yield TurnStarted()
        self.was_stopped = self.lacks_prompt = False
        if "directories" in record:
            self._grant(listed(record["directories"]))
        is_new = not message or message not in self.messages
        said = _said(record.get("content")).strip() if is_new else ""
        if is_new:
            remember(self.messages, message, True, 16)
        if is_new or any(text(call.get("id")) not in self.calls for call in calls):
            yield WentOn()
        if said:
            yield Message(Voice.ASSISTANT, said)
        if said and not calls:
            yield TurnEnded(Ending.COMPLETED, grace=_GRACE if self.logs_calls_early else _GRACE_OF_OLDER_VERSIONS)
        elif is_new and not calls and self.logs_calls_early:
            yield TurnEnded(Ending.COMPLETED, grace=_GRACE_AFTER_SILENCE)
        if calls and not self.cwd:
            self._work_in(project_in(self._log.path, repr(calls)))
        yield from self._calls(calls)

    def _calls(self, calls: list[Record]) -> Iterator[Event]:
        """A refusal or Esc also cancels the calls that were queued, in the same words as it does a running one."""
        cancelled: set[Outcome] = set()  # how the earlier calls that were cancelled had ended
        for call in calls:
            key, status = text(call.get("id")), call.get("status")
            if key and self.calls.get(key):
                continue
            if not key or key not in self.calls:
                self.logs_calls_early = self.logs_calls_early or status not in _FINAL
                yield from self._call(key, text(call.get("name")), embedded(call.get("args")))
            # An older version adds calls to one message for as long as the model says nothing.
            remember(self.calls, key, status in _FINAL, _CALLS_KEPT + len(calls))
            if status not in _FINAL:
                continue
            result = _result(key, call)
            if status == "cancelled" and isinstance(result, StepEnded):
                if cancelled and result.outcome is not Outcome.NOT_RUN:
                    had_to_wait = Outcome.NOT_RUN in cancelled or embedded(call.get("args")).get(_IN_SEQUENCE)
                    result = result._replace(outcome=Outcome.NOT_RUN if had_to_wait else Outcome.UNKNOWN)
                cancelled.add(result.outcome)
            yield from self._finish(result) if isinstance(result, StepEnded) else [result]
            if call.get("name") == _REPORT and status == "success":
                yield TurnEnded(Ending.COMPLETED)

    def _call(self, call: str, name: str, arguments: Record) -> Sequence[Event]:
        if name == _ASK:
            return [Question(call, name, read_asks(arguments))]
        steps = self._begin(call, name, arguments, steps_of(TOOLS, call, name, arguments))
        return [*steps, ApprovalAsked(call)] if name == _PLAN else steps


def _said(content: object) -> str:
    """The text of a message, without the model's thoughts and the context that the client adds."""
    parts = [{"text": part} if isinstance(part, str) else mapping(part) for part in listed(content) or [content]]
    return flatten([part for part in parts if not (part.get("thought") or text(part.get("text")).startswith(_CONTEXT))])


def _result(key: str, call: Record) -> StepEnded | Answer:
    name, output = text(call.get("name")), output_in(call.get("result"), key)
    arguments = embedded(call.get("args"))
    if name == _ASK:
        replies = mapping(embedded(output).get("answers"))
        pairs = ((ask.prompt, text(replies.get(str(index)))) for index, ask in enumerate(read_asks(arguments)))
        return Answer(key, name, tuple(pair for pair in pairs if pair[1]))
    result = ended(key, TOOLS.get(name), call["status"], output, call.get("resultDisplay"))
    if result.changes or not (output.startswith(NEW_FILE) and (path := text(arguments.get("file_path")))):
        return result
    content = first_text(arguments, "content", "new_string")  # Older versions log no diff.
    return result._replace(changes=(Step(key, WRITE_FILE, path=path, new=content, existed=False),))
