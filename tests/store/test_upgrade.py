"""An upgrade masks what earlier formats stored, leaves no trace of it, and loses nothing else."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from seance.live.saved_rows import dead_rows
from seance.store import Store, remasking, schema
from seance.store.timeline import live_phases

KEPT = [
    "SELECT id, rule, severity, outcome, session_id, cwd, path, line, log_id FROM alerts ORDER BY id",
    "SELECT id FROM acknowledged",
    "SELECT * FROM news",
    "SELECT id, key, session_id, json_extract(state, '$.checkpoint') FROM logs",
]


def old_store(box, version=3):
    """An open connection, as an earlier release's would be. The password is also in free pages and in the WAL."""
    box.state.mkdir(parents=True)
    database = sqlite3.connect(box.state / "alerts.db", isolation_level=None)
    database.executescript(Path(__file__).with_name(f"format-{version}.sql").read_text())
    database.executescript("""
        PRAGMA secure_delete = OFF; PRAGMA journal_mode = WAL;
        UPDATE alerts SET command = command || '; GITHUB_PAT=huntertwo make; psql postgres://app:hunter…';
        INSERT INTO marks VALUES ('gone', replace(hex(zeroblob(9000)), '00', 'huntertwo'));
        DELETE FROM marks WHERE name = 'gone'; PRAGMA wal_checkpoint; UPDATE alerts SET time = time + 1""")
    return closing(database)


def has_trace(box):
    # Closing a file drops this process's locks on it, so another process reads the files.
    return os.system(f"grep -qs hunter {box.state}/alerts.db*") == 0


@pytest.mark.parametrize("version", [1, 3])
def test_every_row_survives_and_no_trace_does(box, version):
    with old_store(box, version) as other:
        queries = KEPT + ["SELECT * FROM rulings"] * (version == 3)
        before = [other.execute(query).fetchall() for query in queries]
        assert all(before)
        assert has_trace(box)
        with Store.open() as store:
            assert not has_trace(box)
            assert all("GITHUB_PAT=[masked] make" in alert.command for alert in store.copies(""))
            assert [row.tool for row in dead_rows(store)] == ["sudo sqlcmd -P [masked]"] * (version == 3)
            waits = [(wait.agent, wait.session_id, wait.started, wait.ended) for wait in live_phases(store, 0)]
            assert waits == [("codex", "0199", 100, 160.5)] * (version == 3)
        assert [other.execute(query).fetchall() for query in queries] == before


def test_a_reader_only_puts_the_scrub_off(box):
    with old_store(box) as other:
        other.execute("BEGIN")
        other.execute("SELECT * FROM alerts").fetchall()
        with Store.open() as store:
            assert not any("hunter" in alert.command for alert in store.copies(""))
        assert has_trace(box)
        other.execute("COMMIT")
        Store.open().close()
        assert not has_trace(box)


@pytest.mark.parametrize(("module", "name"), [(remasking, "clean_name"), (schema, "scrub_if_requested")])
def test_an_upgrade_that_was_killed_is_finished_by_the_next(box, module, name):
    with old_store(box):
        pass
    if not (child := os.fork()):
        setattr(module, name, lambda *_: os._exit(9))
        try:
            Store.open()
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
    assert has_trace(box)
    with Store.open() as store:
        assert (len(store.copies("")), has_trace(box)) == (4, False)


def test_a_piped_password_that_was_masked_only_in_the_whole_command_goes_from_its_part(box):
    with old_store(box) as other:
        other.execute("""
            UPDATE alerts SET command = 'cd /; sudo echo [masked] | chpasswd', evidence = 'sudo echo me:huntertwo',
                detail = '`sudo echo me:huntertwo` runs as another user.'""")
    with Store.open() as store:
        assert ({alert.evidence for alert in store.copies("")}, has_trace(box)) == ({"sudo echo [masked]"}, False)
