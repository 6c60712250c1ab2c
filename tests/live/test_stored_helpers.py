"""A row's receipt counts the sub-agents' work from the store, while that is current."""

from contextlib import closing

import pytest

from seance.indexer.catch_up import catch_up
from seance.live.overview import LiveOverview
from seance.paths import Home
from seance.sessions import past
from seance.sessions.discovery import Discovery
from seance.settings import Settings
from seance.store import Store
from tests.support.records import Claude
from tests.support.sandbox import append


def test_a_sub_agents_log_is_read_only_when_the_store_is_behind(box, monkeypatch):
    log, discovery = Claude(box.home, cwd=box.project), Discovery(Home.current(), {})
    helper = log.path.with_suffix("") / "subagents/agent-1.jsonl"
    box.launch_claude(log, status="busy")
    append(log.path, log.user("Go"), log.call("Agent", prompt="Test it"))

    def write(name):
        records = [log.user("Help"), log.call("Write", file_path=f"{box.project}/{name}", content="x"), log.result()]
        append(helper, *(record | {"isSidechain": True} for record in records))

    def changed_files(store):
        with closing(LiveOverview(discovery, Settings(), store, 0)) as overview:
            overview.advance([])
            return [file.path for file in overview.table.agents[0].session.receipt().files]

    with Store.in_memory() as store:
        write("a.py")
        catch_up(store, discovery.logs(), Settings(), pytest.fail)
        write("b.py")
        assert changed_files(store) == ["a.py", "b.py"]
        catch_up(store, discovery.logs(), Settings(), pytest.fail)
        monkeypatch.setattr(past, "turns_of", lambda *_: pytest.fail("The log was read."))
        assert changed_files(store) == ["a.py", "b.py"]
