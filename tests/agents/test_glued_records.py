"""Records that share a line."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seance.agents import CLIENT_IDS, get_client
from seance.agents.sources.json_lines import NOT_JSON, JsonLines
from tests.support.reading import alerts, events
from tests.support.samples import conversations
from tests.support.sandbox import append

INNER = {"type": "call", "command": "rm -rf src"}
OUTER = {
    "type": "note",
    "at": "09:30, [a]",
    "said": 'a {"type":"quoted"} \\ {',
    "n": 12,
    "one": INNER,
    "all": [INNER] * 2,
}
LAST = {"kind": "last", "data": {"text": "{"}}


def read(box, content):
    path = box.home / "log.jsonl"
    path.write_text(content)
    return list(JsonLines(str(path)).records())


@pytest.mark.parametrize("separators", [(",", ":"), (", ", ": ")])
def test_a_record_survives_a_cut_off_one_unless_it_could_be_its_value(box, separators):
    outer, last = (json.dumps(record, separators=separators) for record in (OUTER, LAST))
    for cut in (outer[:length] for length in range(1, len(outer))):
        is_value_due = cut.rstrip().endswith(('":', '"all":[', '"all": [')) and not cut.rstrip().endswith('\\":')
        is_value_due = is_value_due or ('"all"' in cut and cut.rstrip().endswith("},"))
        assert read(box, f"{cut}{last}\n") == [*([] if is_value_due else [(1, LAST)]), (1, NOT_JSON)], cut
        assert read(box, f"{cut}{outer}\n") == [(1, OUTER), (1, NOT_JSON)], cut
        assert read(box, f"{last}{cut}\n") == [(1, LAST), (1, NOT_JSON)], cut


@given(start=st.integers(1, 200), end=st.integers(1, 200))
def test_no_part_of_a_record_gives_what_is_nested_in_it(box, start, end):
    outer = json.dumps(OUTER)
    for part in (outer[: min(end, len(outer) - 1)], outer[min(start, len(outer) - 1) :]):
        assert read(box, f"{part}\n") == [(1, NOT_JSON)]


def test_whole_records_lose_nothing_and_need_no_newline(box):
    line = f"{json.dumps(OUTER)}\0\0{json.dumps(LAST)} {json.dumps(INNER)}"
    assert read(box, line) == [(1, OUTER), (1, LAST), (1, INNER)]
    assert read(box, line[:-1]) == []


@pytest.mark.parametrize("client", [c for c in CLIENT_IDS if c != "opencode" and not get_client(c).shares_logs_with])
def test_a_conversation_on_two_lines_reads_as_it_does_on_many(box, client):
    path, records = conversations(box.home)[client]
    first, *rest = append(path, *records).read_bytes().splitlines()
    expected = events(client, path), [alert.rule for alert in alerts(client, path)]
    path.write_bytes(b"%s\n%s\n" % (first, b"".join(rest)))
    assert (events(client, path), [alert.rule for alert in alerts(client, path)]) == expected
