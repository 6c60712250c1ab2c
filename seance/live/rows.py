"""A running agent as every screen shows it."""

import time
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

from seance.agents.base import Log
from seance.events import COMMAND_STILL_RUNS, PROPOSE_PLAN, Ending, Limit, Seen, State
from seance.linux.processes import read_process
from seance.live.agent import LiveAgent
from seance.live.guarding import NOT_GUARDED, escapes_guard
from seance.live.limits import limits_of
from seance.live.matching import Evidence
from seance.live.table import LiveTable
from seance.live.unread_storage import NOT_UNDERSTOOD, unread_conversations
from seance.sessions.discovery import Discovery
from seance.sessions.followed import FollowedSession, Owner
from seance.sessions.tracker import Status, needs_user
from seance.settings import AgentSettings, Settings
from seance.text import clean, clean_name, cut
from seance.text.prose import is_offer, telling_sentence
from seance.turns.headline import headline, worst_check
from seance.turns.receipt_lines import receipt_lines

_APPROVAL_DOUBT = "or waiting for approval: its log cannot tell"
PANE_TOO_LARGE = "may be waiting: the pane is too large for Séance to show us its bottom"
_NO_LOG = "no log found yet"  # It has had no prompt, or it logs where we do not look.
_AMBIGUOUS = "more than one agent in this folder could have this session"
_NO_TERMINAL = "it runs in the client's daemon, with no known terminal"


class AgentRow(NamedTuple):
    """All text here has been through `seance.text.clean`, but for the paths of logs."""

    agent: str
    pid: int | None  # None when several processes could be the one
    cwd: str
    state: State = State.IDLE
    since: float | None = None
    tool: str = ""
    note: str = ""
    session_id: str = ""
    log: str = ""
    ending: Ending | None = None
    message: str = ""
    title: str = ""
    branch: str = ""
    terminal: str = ""
    pane: str = ""
    decided_by: str = ""
    session_ids: tuple[str, ...] = ()  # every session that this launch has been seen in
    tests: str = ""  # the verdict of the open or last turn
    tests_command: str = ""
    checks: str = ""  # the worst fact about any of its checks
    context: str = ""  # how full it is
    work: str = ""  # the receipt's headline
    receipt: tuple[str, ...] = ()  # its lines
    limits: tuple[Limit, ...] = ()
    unread: str = ""  # the file in which it keeps a conversation that gives no events
    is_unguarded: bool = False  # Its hook is installed, but its calls do not come through it.
    critical: int = 0
    warnings: int = 0
    is_gone: bool = False  # Its process has ended.
    pane_variables: tuple[tuple[str, str], ...] = ()  # enough of its environment to reach its pane
    launched: float = 0.0

    @property
    def needs_user(self) -> bool:
        return needs_user(self.state, self.ending)

    @property
    def is_unknown(self) -> bool:
        """Whether it counts as idle only because nothing that it writes is understood."""
        return bool(self.unread) and self.state is State.IDLE and not self.needs_user


def survey_once(discovery: Discovery, settings: Settings) -> list[LiveAgent]:
    """The running agents, found afresh."""
    with closing(LiveTable(discovery, settings, time.time())) as table:
        table.advance(time.time())
        table.look_at_panes(time.time())
        return table.agents


def live_agents(discovery: Discovery, settings: Settings | None = None) -> list[AgentRow]:
    return rows_of(survey_once(discovery, settings or Settings()), discovery)


def rows_of(agents: list[LiveAgent], discovery: Discovery) -> list[AgentRow]:
    """A daemon's session gets a row only in mid-turn, because it holds a log long after the terminal has gone."""
    shown = [a for a in agents if a.match.evidence is not Evidence.SERVED or a.session.status.state is not State.IDLE]
    unread = unread_conversations(shown, discovery)
    return in_order([_with_blind_spots(row_of(agent, agents), agent, unread.get(agent, "")) for agent in shown])


def _with_blind_spots(row: AgentRow, agent: LiveAgent, conversation: str) -> AgentRow:
    session, launched = agent.session, agent.launch.top.started
    unread = conversation if session.is_understood else session.log.path
    is_unguarded = escapes_guard(session, launched)
    notes = (unread and NOT_UNDERSTOOD, is_unguarded and NOT_GUARDED, row.note)
    return row._replace(unread=unread, is_unguarded=is_unguarded, note="; ".join(note for note in notes if note))


def in_order(rows: list[AgentRow]) -> list[AgentRow]:
    """Open requests come first, then the others that need the user, then mere offers, then work. Longest first."""

    def rank(row: AgentRow) -> tuple[object, ...]:
        is_blocked, is_idle = row.state is State.NEEDS_INPUT, row.state is State.IDLE
        only_offers = is_idle and row.ending is Ending.ASKED and is_offer(row.message)
        return not is_blocked, not row.needs_user, only_offers, is_idle, row.since or 0, row.pid or 0

    return sorted(rows, key=rank)


def row_of(agent: LiveAgent, others: Sequence[LiveAgent] = ()) -> AgentRow:
    session, evidence, status = agent.session, agent.match.evidence, status_of(agent)
    ending, message = _ending_and_message(session, status)
    bound = f". Bound because {evidence}" if session.log.path else ""
    pane = next(iter(agent.panes), None)
    receipt = session.latest_receipt()
    tests = receipt and receipt.tests
    return AgentRow(
        agent=agent.client.id,
        pid=None if agent.is_guessed else agent.pid,
        cwd=clean_name(agent.cwd),
        state=status.state,
        since=session.since or (agent.report and agent.report.since) or agent.launch.top.started,
        launched=agent.launch.top.started,
        tool=clean(status.doing, 200),
        note=clean("; ".join(filter(None, _notes(agent, status))), 200),
        session_id=clean_name(agent.session_id),
        log=session.log.path,
        ending=ending,
        message=clean(message, 300),
        title=clean(session.described.title or agent.client.title_of(session.log), 120),
        branch=cut(clean_name(session.described.branch), 120),
        terminal=pane.terminal if pane else "",
        pane=pane.name if pane else "",
        pane_variables=tuple(agent.variables.items()) if pane else (),
        tests=tests.verdict if tests else "",
        tests_command=clean(tests.command, 300) if tests else "",
        checks=worst_check(receipt) if receipt else "",
        context=str(receipt.context) if receipt and receipt.context else "",
        work=headline(receipt) if receipt else "",
        receipt=tuple(receipt_lines(receipt, in_full=True)) if receipt else (),
        limits=limits_of(session, time.time(), (other.session for other in others)),
        decided_by=clean(f"{session.decided_by or 'the launch'}{bound}"),
        session_ids=tuple(filter(None, map(clean_name, {agent.session_id, *agent.session_ids}))),
    )


def status_of(agent: LiveAgent) -> Status:
    """When an agent waits and its log shows no open call but a delegation, the call is a sub-agent's."""
    status = agent.session.status
    if status.state is not State.NEEDS_INPUT or status.question is not None or not (agent.report or status.step):
        return status
    if status.step and status.step.name not in agent.client.delegating_tools:
        return status
    for log in sorted(agent.client.nearby_logs(agent.session.log), key=Log.modified, reverse=True)[:8]:
        child = FollowedSession(agent.client, log, AgentSettings(), Owner())
        child.read(time.time())
        if steps := child.tracker.open_steps:
            return status._replace(step=steps[0])
    return status


def _ending_and_message(session: FollowedSession, status: Status) -> tuple[Ending | None, str]:
    if status.state is State.NEEDS_INPUT:
        return Ending.ASKED if status.step and status.step.tool == PROPOSE_PLAN else None, status.request
    if status.state is State.RUNNING or not (ended := session.tracker.ending):
        return None, ""
    return ended.ending, telling_sentence(ended.message) if ended.ending is Ending.COMPLETED else ended.message


def _notes(agent: LiveAgent, status: Status) -> list[str]:
    session, tracker, evidence = agent.session, agent.session.tracker, agent.match.evidence
    is_running, is_idle = status.state is State.RUNNING, status.state is State.IDLE
    can_tell = agent.client.logs_approvals or tracker.reported.state or session.has_been_seen
    may_be_waiting = is_running and status.step and not can_tell and session.described.asks_approval is not False
    process, seen = read_process(agent.pid), tracker.seen or Seen()
    notes = {
        "suspended": process and process.is_suspended,
        tracker.reported.note: True,
        seen.note: is_running,
        "a background sub-agent still works": is_running and tracker.awaits_subagents,
        _APPROVAL_DOUBT: may_be_waiting,
        PANE_TOO_LARGE: is_running and seen.is_cut and not seen.command and not tracker.reported.state,
        COMMAND_STILL_RUNS: tracker.reported.note == COMMAND_STILL_RUNS or (is_idle and session.commands_running),
        "by activity alone": session.by_activity and session.log.path,
        "its log cannot be read": not session.is_readable,
        _NO_LOG: evidence is Evidence.NONE and not agent.report and not agent.has_monitor,
        _AMBIGUOUS: evidence is Evidence.GUESSED,
        _NO_TERMINAL: evidence is Evidence.SERVED,
    }
    return [note for note, applies in notes.items() if applies]
