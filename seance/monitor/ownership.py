"""Is this log our agent's? Evidence first; a matching folder only when there is none either way."""

import os
import time
from collections.abc import Iterable
from enum import Enum, auto
from itertools import pairwise

from seance.linux.processes import ancestors, arguments, bytes_written, family, files_written
from seance.linux.procfs import find_programs, own_pids, working_folder


class Verdict(Enum):
    OURS = auto()
    THEIRS = auto()
    UNPROVEN = auto()


class Ownership:
    def __init__(self, agent_pid: int, programs: Iterable[str]) -> None:
        self._agent_pid, self._programs = agent_pid, tuple(programs)
        self._writers = {agent_pid}
        self.holder: int | None = None  # the agent's own process that had the last judged log open
        self._written = bytes_written(family(agent_pid))

    def owns_writer(self, pid: int, current: int | None) -> bool:
        """A descendant of the agent is ours, unless our current writer started it: that is a nested agent."""
        if pid not in self._writers:
            chain = ancestors(pid)
            if self._agent_pid in chain and current not in chain:
                self._writers.add(pid)
        return pid in self._writers

    def open_files(self) -> list[str]:
        return [path for pid in family(self._agent_pid) for path in files_written(pid)]

    def folders(self) -> set[str]:
        return {working_folder(pid) for pid in family(self._agent_pid)}

    def judge(self, path: str, session_id: str) -> Verdict:
        """By who holds the log open, or names its session in an argument or in another open file."""
        real = os.path.realpath(path)

        def has_it(pid: int) -> bool:
            written = files_written(pid)
            named = bool(session_id) and (
                any(f"/{session_id}/" in file for file in written)
                or any(word.rpartition("=")[2] == session_id for word in arguments(pid))
            )
            return named or real in written

        ours = family(self._agent_pid)
        rivals = find_programs(self._programs)
        self.holder = next((pid for pid in reversed(ours) if pid in rivals and real in files_written(pid)), None)
        if holders := [pid for pid in ours if has_it(pid)]:
            return Verdict.THEIRS if all(self._is_nested(pid, rivals) for pid in holders) else Verdict.OURS
        folders = {working_folder(pid) for pid in ours}
        others = (pid for pid in own_pids() if pid in rivals or working_folder(pid) in folders)
        return Verdict.THEIRS if any(has_it(pid) for pid in others if pid not in ours) else Verdict.UNPROVEN

    def hosts_another_agent(self) -> bool:
        rivals = find_programs(self._programs)
        return any(self._is_nested(pid, rivals) for pid in family(self._agent_pid) if pid in rivals)

    def has_rival_in(self, folder: str) -> bool:
        """Whether the same program runs in that folder outside our agent's family."""
        ours = family(self._agent_pid)
        return any(pid not in ours and working_folder(pid) == folder for pid in find_programs(self._programs))

    def was_given(self, flags: Iterable[str]) -> bool:
        return not {word.partition("=")[0] for word in arguments(self._agent_pid)}.isdisjoint(flags)

    def has_written_nothing(self) -> bool:
        """Since this was last asked. Something outside its family may still write on its behalf."""
        before, self._written = self._written, bytes_written(family(self._agent_pid))
        return self._written == before != 0

    def keyboard_is_quiet(self) -> bool:
        """The kernel notes a terminal's last input, to the nearest 8 s."""
        stdin = f"/proc/{self._agent_pid}/fd/0"
        try:
            return os.readlink(stdin).startswith("/dev/pts/") and time.time() - os.stat(stdin).st_atime > 10
        except OSError:
            return False

    def _is_nested(self, pid: int, rivals: dict[int, str]) -> bool:
        """An agent's own server is its direct child. An agent that it started has a tool's shell above it."""
        chain = [pid, *ancestors(pid)]
        below_agent = chain[: chain.index(self._agent_pid)] if self._agent_pid in chain else []
        return any(inner in rivals and outer not in rivals for inner, outer in pairwise(below_agent))
