"""`doctor` names a tmux or an SQLite that is too old."""

import sqlite3

import pytest

from seance.setup.doctor.versions import check_sqlite, check_tmux


@pytest.mark.parametrize(
    ("version", "inside", "verdict"),
    [
        ("3.2a", "", "ok"),
        ("next-3.10", "", "ok"),
        ("3.1c", "", "note"),
        ("2.9", "/tmp/socket,1,0", "problem"),
        ("master", "", "note"),
    ],
)
def test_tmux(box, monkeypatch, version, inside, verdict):
    box.script("tmux", f"echo tmux {version}")
    monkeypatch.setenv("TMUX", inside)
    assert [check.verdict for check in check_tmux()] == [verdict]


def test_no_tmux_is_no_finding(box, monkeypatch):
    monkeypatch.setenv("PATH", str(box.bin))
    assert list(check_tmux()) == []


@pytest.mark.parametrize(("version", "verdict"), [((3, 34, 1), "problem"), ((3, 35, 0), "ok")])
def test_sqlite(monkeypatch, version, verdict):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", version)
    assert check_sqlite().verdict == verdict


def test_sqlite_without_fts5(monkeypatch):
    class Plain(sqlite3.Connection):
        def execute(self, statement):
            return super().execute(statement.replace("fts5", "absent"))

    monkeypatch.setattr(sqlite3, "connect", Plain)
    assert "without FTS5" in check_sqlite().finding
