"""The story behind an alert. All but its diff and the words relied on comes from the store, and so outlives the log."""

from itertools import takewhile
from typing import NamedTuple

from seance.agents.base import APPROVED_AT_A_PROMPT, Log
from seance.alerts import Alert
from seance.configuration import settings_in_force
from seance.errors import UserError, reason
from seance.events import Outcome
from seance.indexer.catch_up import in_memory
from seance.reports.call_diff import CallPlace, LoggedCall, diff_of, read_call
from seance.reports.story.old_text import OldText, offer_old_texts, old_texts, paths_at_stake
from seance.reports.story.recovery import recovery_for
from seance.reports.story.relied_on import words_relied_on
from seance.reports.story.snapshots import copies_in_snapshots, offer_undo
from seance.rules.turn_rules import UNBACKED_CLAIM, UNSUPPORTED_CLAIM
from seance.sessions.ids import stored_log
from seance.store import Store
from seance.store.answers import ASKED_BYTES, answers_in
from seance.store.rows import Approval, StepKind, StepRow
from seance.store.turns import StoredLog, alerts_in, call_numbered, last_prompt_line, logs_with_keys, steps_in
from seance.text import clean, cut

_MESSAGE_BYTES = 1200
_COPIES_WITHIN = 2000  # lines before a call, in which a file's old text is sought
_GONE, _CHANGED = "The log is gone.", "The log has changed since this alert."
_NOT_LOGGED = "The call has not been logged yet, or the log has changed since this alert."
_APPROVALS: dict[str, str] = {
    Approval.AT_A_PROMPT: APPROVED_AT_A_PROMPT,
    Approval.TURNED_OFF: "Nobody was asked: the session ran with approvals off.",
}


class Story(NamedTuple):
    """All text here is clean. A part is empty where the log does not tell."""

    prompt: str = ""
    relied_on: str = ""  # the user's words that asked for the act or forbade it, from whichever prompt
    agent_said: str = ""
    diff: str = ""
    approval: str = ""
    recovery: str = ""
    note: str = ""  # why the log could not be used

    def facts(self) -> dict[str, str]:
        labels = ("You said", "Relied on", "It said", "Diff", "Approval", "Recovery", "Note")
        return {label: part for label, part in zip(labels, self, strict=True) if part}


def story_of(alert: Alert) -> Story:
    """This may read the log, so a screen calls it in the background."""
    story, call = _from_store_and_log(alert)
    approval = _answer_to(alert, call) or story.approval
    return story._replace(diff=diff_of(alert, call) if call else "", approval=approval, recovery=_way_back(alert, call))


def _answer_to(alert: Alert, call: LoggedCall | None) -> str:
    """Where the call's id is missing on either side, the nearest answer to the same command stands for it."""
    with Store.existing() as store:
        answers = answers_in(store, alert.agent, alert.session_id)
    ids = {alert.id, *(step.id for step in call.steps)} if call else {alert.id}
    command = clean(alert.command or "", ASKED_BYTES)
    alike = [one for one in answers if command and one.asked == command and not (call and one.call)]
    own = [one for one in answers if one.call in ids] or sorted(alike, key=lambda one: abs(one.seen - alert.time))[:1]
    return " ".join(one.sentence for one in own)


def old_texts_of(alert: Alert) -> list[OldText]:
    story, call = _from_store_and_log(alert)
    with Store.existing() as store:
        if texts := old_texts(alert, call, copies_in_snapshots(store, alert)):
            return texts
    raise UserError(f"No snapshot or log holds text that this call replaced or deleted. {story.note}")


def _way_back(alert: Alert, call: LoggedCall | None) -> str:
    """After a loss, a copy of ours takes the place of general advice. After anything else, `undo` only adds to it."""
    output = call.result.output if call and call.result else ""
    with Store.existing() as store:
        undo = offer_undo(store, alert)
        if not paths_at_stake(alert):
            return f"{recovery_for(alert, output)} {undo}".strip()
        return (
            undo
            or offer_old_texts(alert, old_texts(alert, call, copies_in_snapshots(store, alert)))
            or recovery_for(alert, output)
        )


def _from_store_and_log(alert: Alert) -> tuple[Story, LoggedCall | None]:
    with Store.existing() as store:
        story, place = _stored_story(alert, store)
        try:
            if not (log := stored_log(alert.agent, alert.session_id, alert.log)):
                return story._replace(note=_GONE), None
            if not _holds(store, log):
                story, place = _unstored_story(alert, log)
            story = story._replace(relied_on=words_relied_on(alert, log) if place else "")
            call = place and read_call(alert, log, place, _COPIES_WITHIN if paths_at_stake(alert) else 0)
        except OSError as error:
            return story._replace(note=f"The log cannot be read: {clean(reason(error))}."), None
    return story._replace(note=_CHANGED) if place and not call else story, call


def _holds(store: Store, log: Log) -> bool:
    """A log that an older release stored has no steps until it is read again."""
    return store.holds_history(log) and any(stored.written for stored in logs_with_keys(store, [log.key]))


def _unstored_story(alert: Alert, log: Log) -> tuple[Story, CallPlace | None]:
    with in_memory([log], settings_in_force().settings, warn=lambda _: None) as store:
        return _stored_story(alert, store)


def _stored_story(alert: Alert, store: Store) -> tuple[Story, CallPlace | None]:
    """The story without its diff, and the call that the alert is about."""
    for log in logs_with_keys(store, [alert.log]):
        # Another store may know the alert by another id, and an older one did not number its step.
        twins = [one for one in alerts_in(store, log) if _place(one) == _place(alert)]
        if logged := next((one for one in twins if one.id == alert.id), twins[0] if twins else None):
            is_of_words = alert.rule in (UNSUPPORTED_CLAIM.id, UNBACKED_CLAIM.id)
            call = None if is_of_words else call_numbered(store, log, logged.step, alert.line)
            return _told_by_steps(store, log, alert, call)
    # The guard can see a call before the log has it.
    return Story(note=_NOT_LOGGED if alert.outcome in (Outcome.PENDING, Outcome.NOT_RUN) else _CHANGED), None


def _told_by_steps(store: Store, log: StoredLog, alert: Alert, call: StepRow | None) -> tuple[Story, CallPlace | None]:
    """The last prompt before the call, or else up to the alert's line, and the agent's last words since."""
    line, prompt, said = call.line if call else alert.line, "", ""
    steps = iter(steps_in(store, log, range(last_prompt_line(store, log, before=line), line + 1)))
    for step in takewhile(lambda step: step != call, steps):
        if step.kind == StepKind.PROMPT:
            prompt, said = step.text, ""
        elif step.kind == StepKind.REPLY:
            said = step.text
    approval = _APPROVALS.get(call.approval, call.approval) if call and alert.ran else ""
    story = Story(cut(prompt, _MESSAGE_BYTES), agent_said=cut(said, _MESSAGE_BYTES), approval=approval)
    return story, CallPlace(line, sum(step.number is not None for step in steps)) if call else None


def _place(alert: Alert) -> tuple[object, ...]:
    return alert.line, alert.timestamp, alert.rule
