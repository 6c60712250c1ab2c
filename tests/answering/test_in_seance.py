"""Answering through Séance's socket. The stand-in passes input on to a tmux pane, and reads its screen."""

import json
import socket
import threading

import pytest

from seance.answering import confirming
from seance.answering.giving import answer
from seance.answering.reading import request_of
from seance.answering.request import Action, AnswerError, Reply, Source
from seance.demo.stand_in import StandIn
from seance.settings import Settings
from seance.terminals import SeancePane
from tests.support.asking import ENTER, ESCAPE, Asking
from tests.support.sandbox import eventually


class Relay(StandIn):
    pane = None
    methods = None  # The fork's answer to `system.capabilities` is an error.

    def _result(self, request):
        params = request["params"]
        match request["method"]:
            case "surface.read_screen":
                self.screens[params["surface_id"]] = self.pane.read_screen().text
            case "surface.send_key":
                self.pane.press(params["key"])
            case "surface.send_text":
                self.pane.type(params["text"])
            case "system.capabilities" if self.methods:
                return json.dumps({"methods": self.methods}).encode()
        return super()._result(request)


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr("seance.terminals.seance._TIMEOUT", 20)


@pytest.fixture
def seance(box):
    with Relay(box.socket) as relay:
        yield relay


@pytest.fixture
def agent(box, tmux, seance, monkeypatch):
    monkeypatch.setattr(confirming, "LOG_LAG", 0)
    asking = Asking(box, tmux, TMUX="", **box.pane(7))
    seance.pane = asking.pane
    return asking


def press(agent, reply):
    row = agent.row()
    return answer(row, request_of(row, Settings()).id, reply, Source.WEB, Settings())


def test_every_key_names_the_pane(agent, seance):
    agent.asks_to_run("touch one")
    press(agent, Reply(Action.DENY))
    agent.write(agent.log.user("Go on"))
    agent.ends_on("Which table should I drop?")
    press(agent, Reply(Action.TEXT, text="The old\none"))
    assert agent.received() == f"{ESCAPE}The old one{ENTER}"
    assert seance.sent("surface.send_key") == [{"key": key, "surface_id": 7} for key in ("escape", "enter")]
    assert seance.sent("surface.send_text") == [{"text": "The old one", "surface_id": 7}]


def test_words_that_joined_a_draft_are_taken_out_again(agent, monkeypatch):
    agent.take_patience_away(monkeypatch)
    agent.ends_on("Which table should I drop?", draft="the us")
    with pytest.raises(AnswerError, match="has been begun"):
        press(agent, Reply(Action.TEXT, text="all"))
    eventually(lambda: agent.received() == "all" + "\x7f" * 3)


def test_upstream_gets_no_keys(agent, seance):
    seance.methods = ["system.ping", "surface.send_key"]
    agent.asks_to_run("touch one")
    with pytest.raises(AnswerError, match="Upstream"):
        press(agent, Reply(Action.ALLOW))
    assert seance.sent("surface.send_key") == []


def test_a_key_that_was_read_and_got_no_reply_is_not_sent_again(box):
    def hang_up():
        with listener.accept()[0] as connection:
            connection.recv(4096)

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(box.socket)
        listener.listen()
        threading.Thread(target=hang_up, daemon=True).start()
        SeancePane(box.socket, 3, 7).press("1")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
