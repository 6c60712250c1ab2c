"""Claiming a log whose records name no process, so that no two monitors follow the same one."""

import os
import socket
import time

from seance.agents.base import Client
from seance.events import RUN_COMMAND, State
from seance.monitor.candidates import Candidates
from seance.monitor.launch import Launch
from seance.monitor.ownership import Ownership, Verdict
from seance.sessions.claims import claim, is_claimed
from seance.sessions.reader import read_head
from seance.sessions.tracker import Tracker
from seance.text.times import parse_time

_JUDGE_AGAIN_AFTER = 1.0
# With no evidence, the likelier owner of a new log gets a head start in claiming it.
_WAIT_IF_BOUND, _WAIT_IF_UNLIKELY = 0.2, 0.4


class Claimant:
    def __init__(
        self, launch: Launch, client: Client | None, candidates: Candidates, tracker: Tracker, ownership: Ownership
    ) -> None:
        self._launch, self._client, self._candidates = launch, client, candidates
        self._tracker, self._ownership = tracker, ownership
        self._claimed: dict[str, socket.socket] = {}
        self._due: dict[str, float] = {}  # path -> when to look at it again
        self._judged: dict[str, float] = {}
        self._waited_for: set[str] = set()
        self._never_guess: set[str] = set()
        self._once_ours: set[str] = set()
        self._sub_agents: set[str] = set()
        self._holder: int | None = None

    @property
    def deadline(self) -> float | None:
        return min(self._due.values(), default=None)

    def take_due(self) -> list[str]:
        now = time.monotonic()
        due = [path for path, moment in self._due.items() if moment <= now]
        self._due = {path: moment for path, moment in self._due.items() if moment > now}
        return due

    def try_claim(self, path: str) -> str | None:
        """Why the log is ours, once it is."""
        if path in self._claimed:
            return "it is one of the files that the agent writes"
        if path in self._sub_agents or not (evidence := self._evidence(path)):
            return None
        if not (held := claim("log", os.path.realpath(path))):
            self._never_guess.add(path)
            return None
        if self._client:  # it has one session at a time, and another pane may resume the last
            self._once_ours.update(self._claimed)
            while self._claimed:
                self._claimed.popitem()[1].close()
        self._claimed[path], self._holder = held, self._ownership.holder
        return evidence

    def _evidence(self, path: str) -> str | None:
        now = time.monotonic()
        if is_claimed("log", os.path.realpath(path)):
            self._never_guess.add(path)
            return None
        if path in self._due or now < self._judged.get(path, now):
            self._due.setdefault(path, self._judged.get(path, now))
            return None
        verdict = self._ownership.judge(path, self._client.logs_in(path)[0].session_id if self._client else "")
        if verdict is not Verdict.THEIRS and path not in self._once_ours and self._may_be_a_childs():
            self._sub_agents.add(path)
            return None
        if verdict is Verdict.OURS:
            return "the agent has it open, or names its session"
        if verdict is Verdict.THEIRS:
            self._never_guess.add(path)
        if path in self._never_guess:
            self._judged[path] = now + _JUDGE_AGAIN_AFTER
            return None
        return self._guess(path) if self._client is None or not self._client.logs_pid else None

    def _may_be_a_childs(self) -> bool:
        """A log that appears while the agent delegates, or while it runs a command that could be another agent."""
        steps, delegating = self._tracker.open_steps, self._client.delegating_tools if self._client else ()
        same_writer = self._holder is not None and self._holder == self._ownership.holder
        return any(step.name in delegating or (step.tool == RUN_COMMAND and not same_writer) for step in steps)

    def _guess(self, path: str) -> str | None:
        if self._client and path not in self._once_ours and not self._is_plausible(path, self._client):
            return None
        is_unlikely = self._ownership.has_written_nothing() or self._ownership.keyboard_is_quiet()
        wait = _WAIT_IF_BOUND * bool(self._claimed and self._client) + _WAIT_IF_UNLIKELY * is_unlikely
        if wait and path not in self._waited_for:
            self._waited_for.add(path)
            self._due[path] = time.monotonic() + wait
            return None
        return "it was written after the launch, and no other agent has it"

    def _is_plausible(self, path: str, client: Client) -> bool:
        head = read_head(client.logs_in(path)[0])
        if not head.lines:  # its first record is still being written
            return False
        folders = self._ownership.folders()
        cwd = os.path.realpath(head.parser.cwd) if head.parser.cwd else None
        is_new = self._candidates.is_new(path) or (parse_time(head.started) or 0.0) >= self._launch.time
        has_rival = any(self._ownership.has_rival_in(folder) for folder in ([cwd] if cwd else folders))
        nobody_typed = self._ownership.keyboard_is_quiet()
        is_sure_enough = cwd is not None and is_new and not nobody_typed and self._tracker.status.state is State.IDLE
        plausible = (
            (cwd is None or cwd in folders)
            and (is_new or self._ownership.was_given(client.resume_flags))
            and (is_sure_enough or not has_rival)
            and not (nobody_typed and self._claimed)  # a second session takes a command
            and not self._ownership.hosts_another_agent()
        )
        if not plausible:
            self._never_guess.add(path)
        return plausible
