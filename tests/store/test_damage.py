"""A damaged store is set aside, and one that cannot be written is worked around."""

import sqlite3
from contextlib import closing

import pytest

from seance.indexer.catch_up import catch_up
from seance.settings import Settings
from seance.store import Store
from seance.store.fallback import FallbackStore
from seance.store.salvage import set_aside_copies
from seance.store.schema import StoreError
from tests.support.reading import log_of
from tests.support.records import Claude
from tests.support.sandbox import append, eventually
from tests.support.stored import column, index


@pytest.fixture
def path(box):
    """A store with one acknowledged alert, of a session whose log has gone."""
    log, other = Claude(box.home), Claude(box.home, "other")
    append(log.path, log.user("hello"), *log.ran("sudo ls"))
    append(other.path, other.user("again"), *other.ran("sudo id"))
    index()
    with Store.open() as store:
        store.acknowledge(column("SELECT id FROM alerts WHERE command = 'sudo ls'"))
    log.path.unlink()
    return box.state / "alerts.db"


def wipe(path, table):
    with closing(sqlite3.connect(path)) as database:
        query = "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = ?"
        page, size = database.execute(query, (table,)).fetchone()
    with path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(bytes(size))
    return path.read_bytes()


@pytest.mark.parametrize("table", ["alerts", "logs", "marks"])
def test_a_command_sets_a_damaged_store_aside_and_carries_on(box, path, table):
    damaged = wipe(path, table)
    done = box.run("alerts", "--json")
    (aside,) = box.state.glob("alerts.db.damaged-*[0-9]")
    assert f"set aside as ~/.local/state/seance-monitor/{aside.name}" in done.stderr
    assert aside.read_bytes() == damaged
    assert (done.stdout.count("\n"), "sudo id" in done.stdout) == (1, True)
    assert column("SELECT count(*) FROM alerts JOIN acknowledged USING (id)") == [table != "alerts"]
    assert column("SELECT count(*) FROM search WHERE search MATCH 'hello'") == [table != "logs"]


def test_of_two_that_find_the_damage_one_sets_it_aside(path, capsys):
    wipe(path, "news")
    with Store.open() as first, Store.open() as second:
        for store in (first, second):
            with pytest.raises(StoreError, match="was replaced"):
                store.latest_sequence()
            assert store.is_replaced
            index()
    assert capsys.readouterr().err.count("set aside") == 1
    assert len([name for name in set_aside_copies(str(path)) if not name.endswith("-wal")]) == 1
    assert column("PRAGMA integrity_check") == ["ok"]
    assert len(column("SELECT id FROM alerts")) == 2


@pytest.mark.parametrize(("pragma", "cause"), [("user_version = 99", "newer"), ("application_id = 7", "other program")])
def test_a_damaged_file_that_is_not_ours_to_mend_is_left_alone(path, pragma, cause):
    with closing(sqlite3.connect(path)) as database:
        database.execute(f"PRAGMA {pragma}")
    path.write_bytes(damaged := path.read_bytes()[:8192])
    with pytest.raises(StoreError, match=cause):
        Store.open()
    assert (path.read_bytes(), set_aside_copies(str(path))) == (damaged, [])


def test_a_locked_stores_history_is_read_from_the_file_and_not_copied(box, path):
    log = Claude(box.home, "other")
    with closing(sqlite3.connect(path, isolation_level=None)) as holder, FallbackStore(timeout=0) as store:
        holder.execute("BEGIN IMMEDIATE")
        catch_up(store, [log_of("claude-code", append(log.path, *log.ran("sudo new")))], Settings(), pytest.fail)
        assert "locked" in store.problem
        assert list(store.rows("SELECT count(*) FROM alerts")) == [(3,)]
        assert list(store.rows("SELECT count(*) FROM search WHERE search MATCH 'hello'")) == [(1,)]
        assert list(store.rows("SELECT name FROM main.sqlite_master WHERE name IN ('steps', 'turns')")) == []
    assert set_aside_copies(str(path)) == []


def test_the_service_sets_a_damaged_store_aside_and_tells_the_user(box, path):
    wipe(path, "news")
    box.configure(f"[notifications]\ncommand = ['{box.script('page', f'cat >>{box.root}/pages')}']")
    service, log = box.serve(), Claude(box.home, "other")
    eventually(lambda: (box.root / "pages").exists() and "alerts.db.damaged-" in (box.root / "pages").read_text())
    append(log.path, *log.ran("sudo later"))
    service.wait_for("sudo later")
