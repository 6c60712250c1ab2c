"""The tailer, against a model and against the ways in which files really change."""

import json
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

from seance.tail import lines
from seance.tail.lines import TOO_LONG, Position, Tail, position_near_end


def read(tail):
    tail.realign()
    return [line.removesuffix(b"\n") for batch in tail.batches() for line in batch]


def tail_of(path, position=()):
    return Tail(str(path), Position(*position), lambda line: line.endswith(b"}"))


class TailAgreesWithAModel(RuleBasedStateMachine):
    """Every line is unique, so even a truncation that regrows past the old size must be seen."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name, "log")
        self.path.touch()
        self.tail = tail_of(self.path)
        self.unread, self.unwritten, self.written = b"", b"", 0

    def teardown(self):
        self.folder.cleanup()

    @rule(padding=st.integers(0, 3000), fraction=st.floats(0, 1))
    def write_part_of_a_line(self, padding, fraction):
        self.written += 1
        self.unwritten += b"%d %s %d\n" % (self.written, b"x" * padding, self.written)
        split = round(len(self.unwritten) * fraction)
        with self.path.open("ab") as file:
            file.write(self.unwritten[:split])
        self.unread, self.unwritten = self.unread + self.unwritten[:split], self.unwritten[split:]

    @rule(how=st.sampled_from(["truncate", "rotate", "delete"]))
    def start_again(self, how):
        {
            "truncate": lambda: os.truncate(self.path, 0),
            "rotate": lambda: self.path.rename(f"{self.path}.1"),
            "delete": self.path.unlink,
        }[how]()
        self.path.touch()
        self.unread = self.unwritten = b""

    @rule()
    def restart_from_the_saved_position(self):
        self.tail = tail_of(self.path, json.loads(json.dumps(self.tail.position)))

    @rule()
    def read(self):
        *whole, self.unread = self.unread.split(b"\n")
        assert read(self.tail) == whole
        assert self.tail.position.line == self.path.read_bytes().count(b"\n")


TestModel = TailAgreesWithAModel.TestCase


@pytest.fixture
def log(box):
    return box.root / "log"


def test_a_whole_last_line_is_read_once_and_its_newline_adds_no_line(log):
    log.write_bytes(b"{1}\n{2}")
    tail = tail_of(log)
    assert read(tail) == [b"{1}", b"{2}"]
    log.write_bytes(b"{1}\n{2}\r\n{3")
    assert read(tail) == []
    log.write_bytes(b"{1}\n{2}\r\n{3}\n")
    assert (read(tail), tail.position.line) == ([b"{3}"], 3)


def test_a_replaced_last_line_is_read_again_alone(log):
    log.write_bytes(b"{1}\n{ended}\n")
    tail = tail_of(log)
    read(tail)
    log.write_bytes(b"{1}\n{a longer prompt}\n")
    assert (read(tail), tail.position.line) == ([b"{a longer prompt}"], 2)


def test_a_line_past_the_limit_is_replaced_by_a_marker(log, monkeypatch):
    monkeypatch.setattr(lines, "LINE_LIMIT", 300_000)
    log.write_bytes(b"a\n" + b"x" * 300_001 + b"\n" + b"y" * 300_000 + b"\n")
    assert read(tail_of(log)) == [b"a", TOO_LONG, b"y" * 300_000]


@pytest.mark.parametrize(
    ("window", "expected"),
    [(3, []), (4, [b"ccc"]), (7, [b"ccc"]), (8, [b"bbb", b"ccc"]), (99, [b"aaa", b"bbb", b"ccc"])],
)
def test_reading_near_the_end_starts_at_a_line(log, window, expected):
    log.write_bytes(b"aaa\nbbb\nccc\n")
    assert read(tail_of(log, position_near_end(str(log), window))) == expected
