"""A saved position outlives the parser that was saved with it."""

import json

import pytest

from seance.agents import CLIENT_IDS, get_client
from seance.observer.engagement import CountingReader
from tests.support.reading import log_of
from tests.support.records import Claude
from tests.support.samples import QUESTIONS, conversations
from tests.support.sandbox import append


def read_on(log, saved):
    counting = CountingReader(log, saved and json.loads(saved))
    news = [(index, entry.line, list(entry.events)) for index, entry in counting.entries()]
    assert not counting.restarted
    return news, json.dumps(counting.progress())


def of_another_version(saved):
    progress = json.loads(saved)
    progress["checkpoint"][1] = {f"old_{name}": value for name, value in progress["checkpoint"][1].items()}
    return json.dumps(progress)


@pytest.mark.parametrize("client", [client for client in CLIENT_IDS if not get_client(client).shares_logs_with])
def test_after_any_record_a_rebuilt_parser_tells_what_the_saved_one_would(box, client):
    path, (first, *records) = conversations(box.home)[client]
    append(path, first)
    _, saved = read_on(log_of(client, path), None)
    for record in records:
        log = log_of(client, append(path, record))
        rebuilt_news, rebuilt = read_on(log, of_another_version(saved))
        news, saved = read_on(log, saved)
        assert rebuilt_news == news
        assert json.loads(rebuilt) == json.loads(saved)


def test_a_last_line_that_was_replaced_is_told_and_the_earlier_ones_are_not(box):
    claude = Claude(box.home)
    kept = [claude.user("go"), claude.call("AskUserQuestion", questions=QUESTIONS)]
    log = log_of("claude-code", append(claude.path, *kept, claude.says("A draft.")))
    _, saved = read_on(log, None)
    claude.path.write_text("")
    append(claude.path, *kept, claude.result(toolUseResult={"answers": {"Which store?": "disk"}}))
    news, _ = read_on(log, of_another_version(saved))
    assert [index for index, _, _ in news] == [2]
    assert news == read_on(log, None)[0][2:]
