"""Sessions that share one database, whose rows change in place."""

import json
import time
from contextlib import closing

import pytest

from seance.text.times import format_time
from tests.support.observing import start, texts, told
from tests.support.records import Cursor
from tests.support.sandbox import eventually

USER, ASSISTANT = 1, 2


class Chats:
    def __init__(self, database, project):
        self.database, self._project = database, str(project)

    def begin(self, chat, age=0):
        self._put(f"composerData:{chat}", {"workspaceIdentifier": {"uri": {"fsPath": self._project}}})
        self.say(chat, "a", USER, f"go {chat}", age)

    def say(self, chat, bubble, role, text, age=0):
        self._put(
            f"bubbleId:{chat}:{bubble}", {"type": role, "text": text, "createdAt": format_time(time.time() - age)}
        )

    def _put(self, key, value):
        self.database.execute("INSERT INTO cursorDiskKV VALUES (?, ?)", (key, json.dumps(value)))


@pytest.fixture
def chats(box):
    with closing(Cursor(box.home).database()) as database:
        yield Chats(database, box.project)


def news(box):
    return texts(box.json("observe", "catch-up"))


def test_each_session_has_its_own_age(box, chats):
    chats.begin("live")
    chats.begin("long", age=7200)
    for bubble in "bcde":
        chats.say("long", bubble, ASSISTANT, "words", age=7200)
    located = box.json("observe", "locate")
    assert (located["winner"]["sessionId"], located["ties"]) == ("live", [])
    assert located["fallbacks"][0]["ageSec"] >= 7199


def test_a_row_that_is_filled_in_or_replaced_is_told_once(box, chats):
    chats.begin("one")
    chats.say("one", "b", ASSISTANT, "")
    assert news(box) == ["go one"]
    chats.say("one", "b", ASSISTANT, "Done.")
    assert [news(box), news(box)] == [["Done."], []]
    chats.database.execute("DELETE FROM cursorDiskKV WHERE key = 'bubbleId:one:b'")
    chats.say("one", "c", USER, "go one")
    assert news(box) == ["go one"]


def test_a_position_that_holds_only_an_index_resumes_there(box, chats):
    chats.begin("one")
    news(box)
    (path,) = box.state.glob("observer/readers/default/*.json")
    path.write_text(json.dumps({name: value for name, value in json.loads(path.read_text()).items() if name != "told"}))
    chats.say("one", "b", ASSISTANT, "Done.")
    assert [news(box), news(box)] == [["Done."], []]


def test_a_watch_tells_its_own_session_and_names_only_a_newer_one(box, chats):
    chats.begin("old", age=7200)
    chats.begin("watched", age=30)
    watch = start(box, "--session", "cursor:watched")
    chats.begin("newer")
    watch.wait_for("newer-session-candidate")
    chats.say("watched", "b", ASSISTANT, "here")
    eventually(lambda: told(watch) == ["here"])
    assert [event["candidate"]["sessionId"] for event in watch.json("newer-session-candidate")] == ["newer"]
