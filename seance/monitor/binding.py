"""Choosing the log to follow, and changing to another when the agent does."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress

from seance.agents.base import Client
from seance.events import Activity, Ending, Event, LogMoved, TurnEnded, TurnStarted
from seance.linux.pidfds import pidfd_open
from seance.monitor.candidates import Candidates
from seance.monitor.claimant import Claimant
from seance.monitor.following import ClientLog, PlainFile
from seance.monitor.launch import Launch
from seance.monitor.ownership import Ownership
from seance.sessions.tracker import Tracker


class Binding:
    """Turns news of files into the events of our agent alone."""

    def __init__(
        self, launch: Launch, client: Client | None, candidates: Candidates, tracker: Tracker, activity_only: bool
    ) -> None:
        self._launch, self._client, self._candidates = launch, client, candidates
        self._activity_only = activity_only
        self._ownership = Ownership(launch.pid, client.programs if client else ())
        self.log: PlainFile | None = None
        self.evidence = ""
        self._earlier: dict[str, PlainFile] = {}
        self._writer: int | None = None
        self.writer_exit: int | None = None  # a pidfd
        self._claimant = Claimant(launch, client, candidates, tracker, self._ownership)

    @property
    def deadline(self) -> float | None:
        return self._claimant.deadline

    def start(self) -> Iterator[Event]:
        written = self._candidates.start()
        held = [path for path in self._ownership.open_files() if self._candidates.holds(path) and path not in written]
        for path in held:
            self._candidates.watch.add(os.path.dirname(path))
        yield from self.follow(written + self._candidates.written_since_launch(held))

    def follow(self, changed: list[str]) -> Iterator[Event]:
        sidecars = self._client.sidecars if self._client else ()
        yield from self.read()
        for path in dict.fromkeys(self._claimant.take_due() + changed):
            if os.path.basename(path) not in sidecars and (self.log is None or path != self.log.path):
                with suppress(OSError):  # it has gone, or is no file
                    yield from self._consider(path)
        # Last, because they lag behind the log.
        for folder, name in map(os.path.split, changed):
            if name in sidecars and self.log and folder == os.path.dirname(self.log.path):
                yield from self.log.read_sidecar(name)

    def read(self) -> Iterator[Event]:
        moved_to = None
        for event in self.log.read() if self.log else ():
            if isinstance(event, LogMoved):
                moved_to = event.path
            else:
                yield event
        if moved_to and self.log and moved_to != self.log.path:
            self._candidates.watch.add(os.path.dirname(moved_to))
            with suppress(OSError):
                yield from self._bind(moved_to, "the log says that this chat was resumed")

    def writer_ended(self) -> Iterator[Event]:
        """A self-update ends the writer, perhaps in the middle of a turn."""
        yield from self.read()
        self._watch_writer(None)
        yield TurnEnded(Ending.INTERRUPTED)

    def _consider(self, path: str) -> Iterator[Event]:
        if not self._candidates.written_since_launch([path]):
            return
        writers, events = self._peek(path)
        if self.log and events and events[-1] == LogMoved(self.log.path):
            return  # we have come late to a log that only leads back to ours
        if any(writers.values()):
            yield from self._bind(path, "its records carry the agent's pid")
        elif writers:
            self._candidates.watch.forget(os.path.dirname(path))  # so that its writes do not wake us
        elif path in self._earlier and not any(isinstance(event, TurnStarted | Activity) for event in events):
            return  # the last records of a session that we have left
        elif os.path.getsize(path) and (evidence := self._claimant.try_claim(path)):
            self._watch_writer(self._ownership.holder)
            yield from self._bind(path, evidence)

    def _peek(self, path: str) -> tuple[dict[int, bool], list[Event]]:
        """Whether each pid in what a log has gained is ours, and the events that may be. No position moves."""
        earlier = self._earlier.get(path)
        if self._client is None:
            return {}, [Activity()]  # any write may start a turn
        if not (self._client.logs_pid or earlier):
            return {}, []
        writers: dict[int, bool] = {}

        def is_ours(pid: int) -> bool:
            if pid not in writers:
                writers[pid] = self._ownership.owns_writer(pid, self._writer)
            return writers[pid]

        trial = self._open(path, is_ours)
        if isinstance(earlier, ClientLog) and isinstance(trial, ClientLog):
            trial.skip_to(earlier)
        return writers, list(trial.read())

    def _bind(self, path: str, evidence: str) -> Iterator[Event]:
        log = self._earlier.pop(path, None) or self._open(path, self._is_our_writer)
        if previous := self.log:
            self._earlier[previous.path] = previous
            # A process that names itself in its records carries its turn into an older log. A new log starts afresh.
            carries_on = self._client and self._client.logs_pid and not self._candidates.is_new(path)
            if carries_on and isinstance(log, ClientLog) and isinstance(previous, ClientLog):
                log.reader.parser.restore(previous.reader.parser.save())
            elif not previous.by_activity:
                yield TurnEnded(Ending.INTERRUPTED)
        self.log, self.evidence = log, evidence
        yield from self.read()

    def _open(self, path: str, is_ours: Callable[[int], bool]) -> PlainFile:
        if self._client is None:
            return PlainFile(path)
        log = self._client.logs_in(path)[0]
        return ClientLog(log, self._launch.time, self._candidates.history_of(path), self._activity_only, is_ours)

    def _is_our_writer(self, pid: int) -> bool:
        if not self._ownership.owns_writer(pid, self._writer):
            return False
        if pid != self._writer:
            self._watch_writer(pid)
        return True

    def _watch_writer(self, pid: int | None) -> None:
        if self.writer_exit is not None:
            os.close(self.writer_exit)
        self._writer, self.writer_exit = pid, None
        if pid:
            with suppress(OSError):
                self.writer_exit = pidfd_open(pid)
