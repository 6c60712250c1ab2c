"""The time of day is set while agents are being followed."""

import json
import sys
import time
from contextlib import closing

import pytest

from seance.events import Ending
from seance.live.ask_service import ask_service
from seance.live.table import LiveTable
from seance.paths import Home
from seance.sessions.discovery import Discovery
from seance.settings import Settings
from tests.support.records import Pool
from tests.support.sandbox import eventually


def test_a_table_repeats_and_loses_no_ending_when_the_clock_is_set(box, monkeypatch):
    log, agent = Pool(box.home, cwd=box.project), box.launch("pool", wrapped=False)
    agent.log(log.path, log.start())
    real_time = time.time
    with closing(LiveTable(Discovery(Home.current(), {}), Settings(), time.time())) as table:

        def endings():
            table.files_changed([str(log.path)])
            return [change for _, change in table.advance(time.time()) if change.status.ended]

        assert endings() == []
        for offset in (3600, -3600, 0):
            agent.log(log.path, log.prompt())
            assert endings() == []
            monkeypatch.setattr(time, "time", lambda offset=offset: real_time() + offset)
            assert endings() == []
            agent.log(log.path, log.exit())
            (change,) = eventually(endings)
            assert change.status.ended.ending is Ending.COMPLETED
            assert 0 <= change.worked_for < 60


@pytest.mark.parametrize("step", [-3600, 3600])
def test_the_service_sends_a_notice_that_was_due_when_the_clock_was_set(box, step):
    offset, sent = box.root / "offset", box.root / "sent"
    offset.write_text("0")
    box.configure(f'[notifications]\ncommand = ["sh", "-c", "cat >> {sent}"]')
    start = f"""if True:
        import runpy, time, seance.notify.agent_policy
        seance.notify.agent_policy.NEEDS_INPUT_DELAY, real = 1, time.time
        time.time = lambda: real() + float(open({str(offset)!r}).read() or 0)
        runpy.run_module("seance", run_name="__main__")"""
    box.spawn([sys.executable, "-c", start, "serve"]).wait_for("Watching")
    log, agent = Pool(box.home, cwd=box.project), box.launch("pool", wrapped=False, surface=None)
    agent.log(log.path, log.start(), log.prompt(), log.call("question", question="Which one?"))
    eventually(lambda: "Which one?" in ask_service("rows"))
    offset.write_text(str(step))
    assert json.loads(eventually(lambda: sent.exists() and sent.read_text()))["kind"] == "needs_input"
