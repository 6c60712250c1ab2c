"""What holds for every client's parser."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seance.agents import CLIENT_IDS, get_client
from seance.agents.base import Log
from seance.alerts import AlertFilter
from seance.indexer.catch_up import catch_up
from seance.sessions.reader import Checkpoint, SessionReader
from seance.settings import Settings
from seance.store import Store
from tests.support.damage import any_json, damaged
from tests.support.reading import alerts, events, log_of
from tests.support.samples import conversations
from tests.support.sandbox import append

CLIENTS = [client for client in CLIENT_IDS if not get_client(client).shares_logs_with]


@pytest.mark.parametrize("client", CLIENTS)
@given(data=st.data())
def test_any_json_in_and_no_exception_out(box, client, data):
    path, records = conversations(box.home)[client]
    parsers = [get_client(client).parser(Log(client, str(path), "s", chat_stamp=stamp)) for stamp in ("", "a chat")]
    for record in records:
        broken = damaged(record, data)
        for parser in parsers:
            assert isinstance(parser.feed(broken if isinstance(broken, dict) else record), list)
            for name in get_client(client).sidecars:
                parser.feed_sidecar(name, json.dumps(data.draw(any_json)).encode())
            json.dumps(parser.save())


@pytest.mark.parametrize("client", [client for client in CLIENTS if client != "opencode"])  # It has rows, not bytes.
def test_a_log_that_is_resumed_after_every_byte_gives_the_same_events(box, client):
    path, records = conversations(box.home)[client]
    content, whole = append(path, *records).read_bytes(), events(client, path)
    checkpoint, found = None, []
    with path.open("wb", buffering=0) as file:
        for byte in content:
            file.write(bytes([byte]))
            reader = SessionReader(log_of(client, path), checkpoint)
            assert not reader.realign()
            found += [event for entry in reader.entries() for event in entry.events]
            checkpoint = Checkpoint(*json.loads(json.dumps(reader.checkpoint())))
    assert found == whole


@pytest.mark.parametrize("client", CLIENTS)
def test_a_log_stored_line_by_line_gives_the_same_alerts_as_read_whole(box, client):
    path, records = conversations(box.home)[client]
    with Store.in_memory() as store:
        for record in records:
            catch_up(store, [log_of(client, append(path, record))], Settings(), pytest.fail)
        stored = {alert._replace(time=0) for alert in store.alerts(AlertFilter())}
    assert stored == {alert._replace(time=0) for alert in alerts(client, path)}
    assert "destructive_command" in {alert.rule for alert in stored}
