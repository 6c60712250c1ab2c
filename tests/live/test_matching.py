"""Which process writes which log, from tables."""

import pytest

from seance.agents.base import Role
from seance.live.matching import Earlier, Evidence, LogFacts, ProcessFacts, match

REPORTED, PID, OPEN, NAMED, ONLY_ONE, SERVED, GUESSED, NONE = Evidence


def agent(pid, parent=1, started=100.0, folder="/shop", role=Role.SESSION, **facts):
    return ProcessFacts(pid, parent, role, started, folder, **facts)


def daemon(*paths, parent=1):
    return agent(90, parent, 50.0, role=Role.DAEMON, open_files=paths)


def log(name, created=200.0, folder="/shop", **facts):
    return LogFacts(name, name, folder, created, **{"prompted": created, "modified": 900.0} | facts)


CASES = {
    "a status file beats an open file": (
        [agent(10, reported_session="a"), agent(20, open_files=["a"])],
        [log("a")],
        [(10, "a", REPORTED), (20, None, NONE)],
    ),
    "a launcher and its child are one launch": (
        [agent(10), ProcessFacts(11, 10), agent(12, 11)],
        [log("a", writers=[12], needs_proof=True)],
        [(10, "a", PID)],
    ),
    "two panes in one chat both have it": (
        [agent(10), agent(20)],
        [log("a", writers=[10, 20], needs_proof=True)],
        [(10, "a", PID), (20, "a", PID)],
    ),
    "a log with a stranger's pid is nobody's": (
        [agent(10, open_files=["a"])],
        [log("a", writers=[77], needs_proof=True)],
        [(10, None, NONE)],
    ),
    "an agent that an agent runs is a launch of its own": (
        [agent(10, open_files=["a"]), ProcessFacts(11, 10), agent(12, 11), agent(13, 12, open_files=["b"])],
        [log("a"), log("b")],
        [(10, "a", OPEN), (12, "b", OPEN)],
    ),
    "a helper is no agent": ([agent(10, role=Role.HELPER)], [log("a")], []),
    "an argument names an old session": (
        [agent(10, arguments=["--resume=a"]), agent(20)],
        [log("a", created=1.0)],
        [(10, "a", NAMED), (20, None, NONE)],
    ),
    "the only one in the folder": (
        [agent(10), agent(20, folder="/api")],
        [log("a")],
        [(10, "a", ONLY_ONE), (20, None, NONE)],
    ),
    "a log that was not written since the launch": ([agent(10)], [log("a", 1.0, modified=99.0)], [(10, None, NONE)]),
    "an old log, with no sign of a resume": ([agent(10)], [log("a", 1.0)], [(10, None, NONE)]),
    "an old log, after --continue": ([agent(10, resumes=True)], [log("a", 1.0)], [(10, "a", ONLY_ONE)]),
    "one that holds its own log would hold this too": (
        [agent(10, open_files=["a"])],
        [log("a"), log("b")],
        [(10, "a", OPEN)],
    ),
    "the terminal that was typed in": (
        [agent(10, untouched_since=150.0), agent(20, untouched_since=208.0)],
        [log("a")],
        [(10, None, NONE), (20, "a", ONLY_ONE)],
    ),
    "the process that wrote something": (
        [agent(10, wrote=False), agent(20)],
        [log("a")],
        [(10, None, NONE), (20, "a", ONLY_ONE)],
    ),
    "a second session needs a keystroke": (
        [agent(10, untouched_since=208.0)],
        [log("a"), log("b", 300.0)],
        [(10, "a", ONLY_ONE)],
    ),
    "with nothing to go by it is a guess, and each gets one": (
        [agent(10), agent(20)],
        [log("a"), log("b", 300.0)],
        [(10, "a", GUESSED), (20, "b", GUESSED)],
    ),
    "a daemon's sessions go to the terminals that opened them": (
        [agent(10), daemon("a", "b", parent=10), agent(20, started=106.0)],
        [log("b", 200.0, opened=108.0), log("a", 300.0, opened=102.0)],
        [(10, "a", ONLY_ONE), (20, "b", ONLY_ONE)],
    ),
    "but not if they started together": (
        [agent(10), daemon("a"), agent(20, started=100.5)],
        [log("a", opened=102.0)],
        [(10, "a", GUESSED), (20, None, NONE)],
    ),
    "a daemon keeps a session that no terminal shows": (
        [daemon("a"), agent(10, folder="/api")],
        [log("a")],
        [(10, None, NONE), (90, "a", SERVED)],
    ),
    "a session of a database that the daemon does not run": (
        [agent(10), daemon("db")],
        [log("a", shared_file="db")],
        [(10, "a", ONLY_ONE)],
    ),
    "a terminal that joins a turn has written nothing": (
        [agent(10, started=1000.0, resumes=True), daemon("db", "a")],
        [log("a", shared_file="db")],
        [(10, "a", ONLY_ONE)],
    ),
}


def summary(matches):
    return sorted((found.launch.top.pid, found.log and found.log.path, found.evidence) for found in matches)


@pytest.mark.parametrize("case", CASES)
def test_each_case_whatever_the_order_of_the_snapshot(case):
    processes, logs, expected = CASES[case]
    assert summary(match(processes, logs, {})) == expected
    assert summary(match(processes[::-1], logs[::-1], {})) == expected


def test_a_match_is_kept_when_its_evidence_has_gone():
    found = match([agent(10), agent(20)], [log("a")], {"a": Earlier(20, OPEN)})
    assert summary(found) == [(10, None, NONE), (20, "a", OPEN)]


@pytest.mark.parametrize(("open_files", "writer", "afterwards"), [([], 90, [(90, "a", SERVED)]), (["db"], None, [])])
def test_a_daemon_runs_no_session_of_a_terminal_that_has_the_database_open(open_files, writer, afterwards):
    logs = [log("a", shared_file="db")]
    [found] = match([agent(10, open_files=open_files), daemon("db", "a")], logs, {})
    assert found.writer == writer
    assert summary(match([daemon("db", "a")], logs, {"a": Earlier(10, ONLY_ONE, 950.0, writer)})) == afterwards


def test_a_guess_gives_way_to_evidence():
    found = match([agent(10, untouched_since=150.0), agent(20)], [log("a")], {"a": Earlier(10, GUESSED)})
    assert summary(found) == [(10, None, NONE), (20, "a", ONLY_ONE)]


@pytest.mark.parametrize(("prompted", "expected"), [(400.0, (10, None, NONE)), (600.0, (10, "a", ONLY_ONE))])
def test_a_departed_agents_log_passes_on_only_with_a_new_prompt(prompted, expected):
    found = match([agent(10)], [log("a", prompted=prompted)], {"a": Earlier(20, ONLY_ONE, ended=500.0)})
    assert summary(found) == [expected]


@pytest.mark.parametrize(("command", "writer"), [("codex", 10), ("codex-native", 11)])
def test_a_fork_that_holds_the_log_for_a_moment_is_not_its_writer(command, writer):
    parent = ProcessFacts(10, 1, Role.SESSION, arguments=("codex",), open_files=("/log",))
    child = parent._replace(pid=11, parent=10, arguments=(command,))
    assert [found.writer for found in match([parent, child], [LogFacts("/log", "s")], {})] == [writer]
